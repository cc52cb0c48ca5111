# @package _global_
defaults:
  - override /matcher: task_aligned
  - override /loss: task_aligned
