# Needs mlflow. It logs to MLFLOW_TRACKING_URI if that is set.
mlflow:
  _target_: lightning.pytorch.loggers.MLFlowLogger
  experiment_name: wheatdet
  save_dir: mlruns
