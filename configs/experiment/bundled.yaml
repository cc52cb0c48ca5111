# @package _global_
# What the stages of the bundled models share. The scripts in recipes/ add the rest.
epochs: null
minutes: 90
trainer: {accelerator: cpu}
data: {balance: 0.5, batch_size: 16}
model: {nms_iou: 0.55}
augment: {zoom: [0.55, 1.45], degrade_share: 0.25, clutter_share: 0} # it has real negatives
optimizer:
  lr: 2.0e-3
  weight_decay: 0.05
  warmup_steps: 30
  frozen: [backbone.body.conv1, backbone.body.bn1]
validation: {every_epochs: 6, keep: last}
