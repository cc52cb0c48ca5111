# Needs wandb. logger.wandb.offline=true keeps the run on this computer.
wandb:
  _target_: lightning.pytorch.loggers.WandbLogger
  project: wheatdet
