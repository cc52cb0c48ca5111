# @package _global_
# Adapt the bundled model to a few labelled images of a new field.
init: bundled
teacher: ${init} # or it forgets what weeds are; only for a bundled model at its own scale
epochs: null
minutes: 3
data: {val_share: 0.2, crops_per_image: 64}
augment: {zoom: [0.75, 1.35], colour: 0.6, degrade_share: 0.1, wide_zoom_share: 0.05}
optimizer: {lr: 1.0e-3, warmup_steps: 20}
# A handful of images cannot choose a checkpoint and then judge it fairly.
validation: {keep: last, calibrate_on_train: true}
