"""wheatdet train"""

import json
from argparse import ArgumentParser
from pathlib import Path

from wheatdet.settings.files import config_groups

_HELP = """\
Usage: wheatdet train [options] [key=value ...]      (or: python train.py ...)

Train a detector. The run's folder gets model.safetensors, checkpoints, metrics.csv and
TensorBoard logs.

Examples:
  wheatdet train experiment=demo
  wheatdet train data.root=my_labels minutes=10 run_dir=runs/first
  wheatdet train experiment=finetune data.root=corrected minutes=3
  wheatdet train resume=runs/first
  wheatdet train -m data.root=my_labels optimizer.lr=1e-3,4e-3 run_dir=runs/sweep
  wheatdet train --config-dir my_configs experiment=mine

Common overrides:
  data.root=PATH         a data set's folder or label file, in any supported format
  data.head_class=NAME   the class that means a head, if the labels have several
  data.classes=[A,B]     give each head one of these classes
  minutes=N, epochs=N    the schedule; given both, the first one reached ends it
  run_dir=DIR            where to write; overwrite=true replaces an earlier run
  init=bundled|fast|PATH start from a trained model
  teacher=MODEL          also imitate this model (distillation)
  resume=RUN_DIR         continue an interrupted run with its own settings
  seed=N
  data.folds=K data.fold=I   cross-validate by domain; -m data.fold=0,1,2 runs each
  model.backbone=NAME    any timm backbone
  trainer.NAME=VALUE     an argument of Lightning's Trainer, such as trainer.devices=2
  +callbacks.NAME={_target_:CLASS,...}   add a Lightning callback

Options, which are Hydra's:
  --cfg job              print every setting, with the overrides applied, and stop
  -m, --multirun         train once for each combination of comma-separated values;
                         hydra/sweeper=NAME and hydra/launcher=NAME choose Hydra's plugins
  --config-dir DIR       a folder with experiments and groups of your own
  --config-name NAME     start from that config, in place of train
  --info                 show where each config came from
  --hydra-help           list all of Hydra's options

Config groups:"""


def train(*arguments: str) -> int:
    """Train or fine-tune a detector."""
    if {"-h", "--help"} & set(arguments):
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        folder_flags = ("--config-dir", "-cd", "--config-path", "-cp")
        parser.add_argument(*folder_flags, action="append", default=[], type=Path)
        groups = config_groups(*parser.parse_known_args(arguments)[0].config_dir)
        print(_HELP, *(f"  {x}={'|'.join(names)}" for x, names in groups.items()), sep="\n")
        return 0
    if arguments[:1] == ("--composed",):  # how a sweep starts each of its runs
        from wheatdet.training.config import Request
        from wheatdet.training.train import train as run_training

        run_training(Request(**json.loads(arguments[1])))
        return 0
    from wheatdet.training.hydra_app import main

    return main(arguments)
