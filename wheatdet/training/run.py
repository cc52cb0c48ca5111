"""One training run, from overrides to `model.safetensors`."""

import logging
import time
import warnings
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException

from wheatdet.errors import UserError
from wheatdet.models.model_file import METADATA_KEY, read_checkpoint, read_model
from wheatdet.models.structures import Objective
from wheatdet.plugins import add_plugins
from wheatdet.training import hardware, run_folder, start
from wheatdet.training.checkpoints import AtomicCheckpointIO
from wheatdet.training.components import build_component
from wheatdet.training.config import Config, compose_config, resumed_config
from wheatdet.training.datamodule import CropDataModule, Crops
from wheatdet.training.finish import finish
from wheatdet.training.logs import AppendingCsvLogger
from wheatdet.training.module import DetectorModule
from wheatdet.training.progress import Progress
from wheatdet.training.supervisor import Interrupted, Supervisor

# Lightning's advice on things that are settled here.
_SETTLED = (
    ".*does not have many workers|.*in eval mode|.*ended before the epoch ended|.*LeafSpec"
    "|.*smaller than the logging interval|.*infer the `batch_size`|.*Grad strides do not match"
)


def train(overrides: list[str]) -> Path:
    """Train as the overrides say, and return the run's folder."""
    started = time.monotonic()
    warnings.filterwarnings("ignore", _SETTLED)
    for library in ("lightning.pytorch", "lightning.fabric", "timm"):
        logging.getLogger(library).setLevel(logging.ERROR)

    config, progress = _config_and_progress(overrides)
    run_dir = Path(config["run_dir"])
    trainer = _make_trainer(config)
    leader = trainer.is_global_zero
    if leader and not config["resume"]:
        run_folder.refuse_used(run_dir, config["overwrite"])
    hardware.tune_process(trainer)
    add_plugins(config["plugins"])
    augment, matcher, loss = (
        build_component(part, config["plugins"])
        for part in (config["augment"], config["objective"]["matcher"], config["objective"]["loss"])
    )

    torch.manual_seed(config["seed"])
    initial = read_model(config["init"]) if config["init"] else None
    if config["resume"]:
        detector, info, data = start.start_again(config)
    elif initial:
        detector, info, data = start.start_from(initial, config)
    else:
        detector, info, data = start.start_new(config)
    batch_size, workers = hardware.loader_settings(config["data"], trainer)
    root = str(Path(config["data"]["root"]).expanduser().resolve())
    config["data"] |= {"root": root, "batch_size": batch_size}
    cache_bytes = config["data"]["cache_gb"] * 2**30 / max(workers, 1)
    crops = Crops(data, augment, batch_size, config["seed"], cache_bytes, config["data"]["balance"])
    datamodule = CropDataModule(crops, config["data"]["crops_per_image"], workers, progress)
    module = DetectorModule(detector, Objective(matcher, loss), info, config, progress)
    trainer.callbacks.append(Supervisor(module, data, started))  # type: ignore[attr-defined]

    record = info.provenance | {"overrides": overrides, "precision": trainer.precision}
    with run_folder.claimed(config, record) if leader else nullcontext():
        if leader and initial:  # the closing comparison needs it, after a resume too
            initial.save(run_dir / "init.safetensors")
        if leader:
            print(*data.notes, sep="\n", end="\n" if data.notes else "")
            print(
                f"Training on {len(data.train)} images and validating on {len(data.val)} "
                f"({trainer.strategy.root_device.type} x {trainer.world_size}, "
                f"{trainer.precision}, batches of {batch_size}) in {run_dir}",
                flush=True,
            )
        if progress.fraction < 1:
            _fit(trainer, module, datamodule, run_dir / "last.ckpt" if config["resume"] else None)
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        if leader:
            finish(config, data)
    return run_dir


def _config_and_progress(overrides: list[str]) -> tuple[Config, Progress]:
    config = compose_config(overrides)
    if config["resume"]:
        last = Path(config["resume"]).expanduser() / "last.ckpt"
        if not last.is_file():
            raise UserError(f"There is nothing to resume: {last} does not exist.")
        saved = read_checkpoint(last)[METADATA_KEY]
        config, progress = resumed_config(saved["config"], overrides), Progress(**saved["progress"])
    else:
        config["run_dir"] = config["run_dir"] or f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}"
        progress = Progress()
    return config | {"run_dir": str(Path(config["run_dir"]).expanduser())}, progress


def _make_trainer(config: Config) -> Trainer:
    run_dir = Path(config["run_dir"])
    arguments = {
        "max_epochs": config["epochs"] or -1,
        "enable_checkpointing": False,  # the supervisor saves
        "enable_model_summary": False,
        "use_distributed_sampler": False,
        **hardware.trainer_arguments(config["trainer"]),
    }
    bars: list[Callback] = (
        [TQDMProgressBar(5)] if arguments.get("enable_progress_bar", True) else []
    )
    try:
        return Trainer(
            default_root_dir=run_dir,
            callbacks=bars,
            logger=[
                AppendingCsvLogger(run_dir / "metrics.csv"),
                TensorBoardLogger(run_dir, "tensorboard", version="", default_hp_metric=False),
            ],
            plugins=[AtomicCheckpointIO()],
            **arguments,
        )
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"Wrong trainer setting: {error}") from error


def _fit(
    trainer: Trainer, module: DetectorModule, datamodule: CropDataModule, checkpoint: Path | None
) -> None:
    try:
        trainer.fit(module, datamodule=datamodule, ckpt_path=checkpoint, weights_only=True)
    except Interrupted:
        if not trainer.is_global_zero:  # or its launcher would kill rank 0 for the failure
            raise SystemExit(0) from None
        print(f"\nSaved. Continue with: wheatdet train resume={module.config['run_dir']}")
        raise
    except SIGTERMException:  # before the supervisor was listening; Lightning would exit with 0
        raise SystemExit(143) from None
