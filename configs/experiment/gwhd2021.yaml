# @package _global_
# The full GPU recipe on the official splits. Not yet run.
defaults:
  - large
  - override /data: gwhd2021

epochs: 60
