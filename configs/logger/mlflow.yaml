# Needs mlflow. Give a server's address as logger.mlflow.tracking_uri.
mlflow:
  _target_: lightning.pytorch.loggers.MLFlowLogger
  experiment_name: wheatdet
  tracking_uri: sqlite:///mlflow.db # in the working folder
