# @package _global_
# A larger model at a higher resolution, for a GPU. Not yet run to the end.
defaults:
  - override /optimizer: adamw

epochs: 150
data: {scale: 0.75, cache_gb: 12}
model:
  backbone: convnext_tiny.fb_in22k_ft_in1k
  backbone_stride: 32
  channels: 192
  head_depth: 3
  levels:
    - {stride: 8, min_sizes: [56], max_sizes: [], aspect_ratios: []}
augment: {size: 512}
optimizer: {lr: 3.0e-4, weight_decay: 0.05, warmup_steps: 500, average_decay: 0.9995}
validation: {every_epochs: 2}
