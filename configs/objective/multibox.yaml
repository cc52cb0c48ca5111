# @package _global_
defaults:
  - override /matcher: iou
  - override /loss: multibox
