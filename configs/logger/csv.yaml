# Only metrics.csv.
tensorboard: null
