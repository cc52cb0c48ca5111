# @package _global_
# A small model on the synthetic field. It downloads nothing.
defaults:
  - override /data: demo

epochs: 12
model: {backbone: resnet10t, pretrained: false, channels: 48, head_depth: 1}
augment:
  size: 160
  colour: 0.3
  degrade_share: 0
  zoom: [0.8, 1.25]
  # Only these crops reach past the image. A model that never saw padding takes its edge for heads.
  wide_zoom: [0.5, 0.6]
  wide_zoom_share: 0.15
data: {crops_per_image: 4, gsd_mm: 0.3}
optimizer: {warmup_steps: 20}
validation: {every_epochs: 4}
