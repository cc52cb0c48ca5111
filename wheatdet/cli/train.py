"""wheatdet train"""

import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from wheatdet.errors import UserError
from wheatdet.settings.files import config_groups

_HELP = """\
Usage: wheatdet train [-m] [--cfg job] [key=value ...]      (or: python train.py ...)

Train a detector. The run's folder gets model.safetensors, checkpoints, metrics.csv and
TensorBoard logs.

Examples:
  wheatdet train experiment=demo
  wheatdet train data.root=my_labels minutes=10 run_dir=runs/first
  wheatdet train experiment=finetune data.root=corrected minutes=3
  wheatdet train resume=runs/first
  wheatdet train -m data.root=my_labels optimizer.lr=1e-3,4e-3 run_dir=runs/sweep

Common overrides:
  data.root=PATH         a data set's folder or label file, in any supported format
  data.head_class=NAME   the class that means a head, if the labels have several
  minutes=N, epochs=N    the schedule; given both, the first one reached ends it
  run_dir=DIR            where to write; overwrite=true replaces an earlier run
  init=bundled|fast|PATH start from a trained model
  resume=RUN_DIR         continue an interrupted run with its own settings
  seed=N
  data.folds=K data.fold=I   cross-validate by domain; -m data.fold=0,1,2 runs each
  model.backbone=NAME    any timm backbone
  trainer.NAME=VALUE     an argument of Lightning's Trainer, such as trainer.devices=2
  +callbacks.NAME={_target_:CLASS,...}   add a Lightning callback

Options:
  --cfg job              print every setting, with the overrides applied, and stop
  -m, --multirun         train once for each combination of comma-separated values

Config groups:"""


def train(*arguments: str) -> int:
    """Train or fine-tune a detector."""
    words = [word for word in arguments if word not in ("-m", "--multirun")]
    if {"-h", "--help"} & set(words):
        groups = (f"  {group}={'|'.join(names)}" for group, names in config_groups().items())
        print(_HELP, *groups, sep="\n")
        return 0
    show = next((i for i, word in enumerate(words) if word in ("--cfg", "-c", "--cfg=job")), None)
    if show is not None:
        del words[show : show + 1 + (words[show + 1 : show + 2] == ["job"])]
    if unknown := [word for word in words if word.startswith("-")]:
        raise UserError(f"Unknown option {unknown[0]}. Training takes key=value; see --help.")

    from wheatdet.training.config import compose_config

    if show is not None:
        from wheatdet.results.run_folder import as_yaml

        print(as_yaml(compose_config(words)), end="")
        return 0
    if len(words) < len(arguments):
        return _sweep(words)
    compose_config(words)  # report a wrong override before the slow imports
    from wheatdet.training.train import train as run_training

    run_training(words)
    return 0


def _sweep(overrides: list[str]) -> int:
    """Each run gets a process of its own, so that it can start DDP ranks and fail alone."""
    from wheatdet.jobs.evaluation.sweep_summary import summarise, summary_folder
    from wheatdet.training import sweeps
    from wheatdet.training.config import compose_config

    runs = sweeps.plan(overrides, default_dir=Path(f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}"))
    # A checkout that was never installed must be importable from there too.
    search = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    failed = False
    with summary_folder(runs, compose_config(runs[0].overrides)["overwrite"]) as folder:
        for run in runs:
            print(f"\nRun {run.folder.name} of the sweep: {' '.join(run.varied)}", flush=True)
            command = [sys.executable, "-m", "wheatdet", "train", *run.overrides]
            done = subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(search)})
            if done.returncode in (130, 143):
                return done.returncode
            failed |= done.returncode != 0
        print(f"\n{summarise(runs, folder)}", *folder.notes, sep="\n")
    return int(failed)
