# @package hydra
# The files called default.yaml in this folder stand in for Hydra's own. run_dir sets both dirs.
run:
  dir: runs/${now:%Y-%m-%d_%H-%M-%S}
sweep:
  dir: runs/${now:%Y-%m-%d_%H-%M-%S}
  subdir: ${hydra.job.num}
