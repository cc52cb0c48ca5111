# The time budget, signals and checkpoints are always there.
ema:
  _target_: wheatdet.training.callbacks.EMA
  decay: ${optimizer.average_decay}
pictures:
  _target_: wheatdet.training.callbacks.LogPictures
  images: 4 # of the validation images
