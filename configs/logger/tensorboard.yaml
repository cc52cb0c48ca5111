# metrics.csv is always written. A logger's save_dir is by default the run's folder.
tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  name: tensorboard
  version: ""
  default_hp_metric: false
