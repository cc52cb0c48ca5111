# @package _global_
# Between the bundled model and `large`, for a small GPU. Not yet run to the end.
epochs: 120
data: {scale: 0.625, cache_gb: 4}
model:
  backbone: resnet50.a1_in1k
  channels: 128
  levels:
    - {stride: 8, min_sizes: [47], max_sizes: [], aspect_ratios: []}
augment: {size: 384}
optimizer: {lr: 2.0e-3, warmup_steps: 300}
validation: {every_epochs: 2}
