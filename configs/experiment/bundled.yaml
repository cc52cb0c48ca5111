# @package _global_
# The model that ships with wheatdet. docs/model-card.md has the commands.
epochs: null
minutes: 106
trainer: {accelerator: cpu, devices: 2}
data: {balance: 0.5}
model: {nms_iou: 0.55}
augment: {zoom: [0.55, 1.45], degrade_share: 0.25, clutter_share: 0.03}
optimizer:
  lr: 5.0e-3
  weight_decay: 0.05
  frozen: [backbone.body.conv1, backbone.body.bn1]
validation: {every_epochs: 6, keep: last}
