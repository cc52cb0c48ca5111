defaults: [default]

early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: val_wda
  mode: max
  patience: 5 # validations
