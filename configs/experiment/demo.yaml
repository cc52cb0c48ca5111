# @package _global_
# A small model on the synthetic field. It downloads nothing.
defaults:
  - override /data: demo

epochs: 12
model: {backbone: resnet10t, pretrained: false, channels: 48, head_depth: 1}
augment: {size: 160, colour: 0.3, degrade_share: 0, wide_zoom_share: 0, zoom: [0.8, 1.25]}
data: {crops_per_image: 4}
optimizer: {warmup_steps: 20}
validation: {every_epochs: 4}
