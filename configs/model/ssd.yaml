backbone: resnet18.a1_in1k # any timm model with feature maps
pretrained: true
backbone_stride: 16 # the backbone is cut here
neck_stride: 32
channels: 96
head_depth: 2
levels: # prior sizes are in network pixels
  - {stride: 8, min_sizes: [37.5], max_sizes: [], aspect_ratios: []}
nms_iou: 0.45
second_stage: null
detector: null # a plugin's own, as model.detector={_target_:CLASS}
