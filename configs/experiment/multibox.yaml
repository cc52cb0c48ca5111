# @package _global_
# The original SSD's recipe: many priors, IoU matching, hard-negative mining.
defaults:
  - override /model: ssd_multibox
  - override /matcher: iou
  - override /loss: multibox
