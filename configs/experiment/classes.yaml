# @package _global_
# Teach the bundled model to give each head one of data.classes. It finds the same heads as before.
init: bundled
epochs: null
minutes: 3
data: {val_share: 0.2, crops_per_image: 64}
# A class often shows in the colour, so little of that may change.
augment:
  zoom: [0.8, 1.3]
  wide_zoom_share: 0.03
  colour: 0.3
  degrade_share: 0.1
  poor_share: 0
  clutter_share: 0
optimizer: {warmup_steps: 20, frozen: [backbone, neck, heads]}
validation: {every_epochs: 3, keep: last}
