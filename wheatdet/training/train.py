"""One training run, from a request to `model.safetensors`: configure, build, fit, finish."""

import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ProgressBar, TQDMProgressBar
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException

from wheatdet.errors import UserError
from wheatdet.jobs.finish_run import finish
from wheatdet.models.model_file import METADATA_KEY, read_model
from wheatdet.outputs.folder import OutputFolder
from wheatdet.plugins import using_plugins
from wheatdet.quiet import hushed
from wheatdet.results.run_folder import owning_new_logs, restore_paths, run_folder, write_record
from wheatdet.settings.paths import TEACHER, make_paths_absolute, without_paths
from wheatdet.settings.rules import Config, flatten
from wheatdet.training import callbacks, hardware
from wheatdet.training.callbacks.validation import NEVER
from wheatdet.training.components import build
from wheatdet.training.config import Request, compose_request, defaults
from wheatdet.training.datamodule import DetectorDataModule
from wheatdet.training.io import AppendingCsvLogger, AtomicCheckpointIO, load_checkpoint
from wheatdet.training.module import DetectorModule

_CHATTY = (
    "timm",
    *(f"lightning.{x}.utilities" for x in ("pytorch", "fabric")),
    "lightning.pytorch.accelerators",
)
# Lightning's advice on things that are settled here.
_SETTLED = (
    ".*does not have many workers|.*in eval mode|.*ended before the epoch ended|.*LeafSpec"
    "|.*smaller than the logging interval|.*Grad strides do not match|.*`srun` command"
)


def train(asked: Request | list[str]) -> Path:
    """Train as the request or the overrides say, and return the run's folder."""
    started = time.monotonic()
    request = asked if isinstance(asked, Request) else compose_request(asked)
    config, finished = _configure(request)
    folder = run_folder(config)
    last = folder.root / "last.ckpt" if config["resume"] else None
    with using_plugins(config["plugins"]), hushed(*_CHATTY, messages=_SETTLED), ExitStack() as held:
        trainer = _build_trainer(config, folder, started)
        if trainer.is_global_zero:
            folder.check()
        hardware.tune_process(trainer)
        module, data = _build_modules(config, last, trainer)
        given = config["data"]["hold_out"] or data.data.validated[-1].split == "val"
        unusual = config["data"]["val_share"] != defaults()["data"]["val_share"]
        if given and unusual and "data.val_share" in request.keys:
            raise UserError("data.val_share has no effect: the validation images are given.")
        if trainer.is_global_zero:
            folder.protect(data.data.files)
            held.enter_context(folder)
            _begin(config, request.overrides, folder, trainer, module, data)
        if not finished:
            _fit(trainer, module, data, last)
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        if trainer.is_global_zero:
            finish(config, data.data, folder)
    return folder.root


def _configure(request: Request) -> tuple[Config, bool]:
    """The config, and whether it is that of a run which has already reached its end."""
    config, finished = request.settled(), False
    if config["resume"]:
        if not (last := Path(config["resume"]).expanduser() / "last.ckpt").is_file():
            raise UserError(f"There is nothing to resume: {last} does not exist.")
        if "config" not in (saved := load_checkpoint(last)[METADATA_KEY]):
            raise UserError(f"{last} is from a script of its own. Start from it with init={last}.")
        config = request.resuming(saved["config"])
        finished = saved["progress"]["fraction"] >= 1
        restore_paths(config, last.parent)
    run_dir = config["run_dir"] or f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}"
    return config | {"run_dir": str(Path(run_dir).expanduser())}, finished


def _build_trainer(config: Config, folder: OutputFolder, started: float) -> Trainer:
    arguments = hardware.trainer_arguments(config["trainer"])
    arguments["plugins"].append(AtomicCheckpointIO(folder))
    chosen, loggers = (
        [build(f"{group}.{x}", y, save_dir=folder.root) for x, y in config[group].items() if y]
        for group in ("callbacks", "logger")
    )
    if config.get("teacher"):  # older runs have no such setting
        teacher = read_model(folder.root / TEACHER if config["resume"] else config["teacher"])
        chosen.append(callbacks.Distillation(teacher, **config["distillation"]))
    has_bar = any(isinstance(x, ProgressBar) for x in chosen)
    if arguments.get("enable_progress_bar", True) and not has_bar:
        chosen.append(TQDMProgressBar(5))
    clock = callbacks.TimeBudget(config["minutes"], started)
    schedule = callbacks.ValidationSchedule(config["validation"]["every_epochs"], clock)
    checkpoint = callbacks.RunCheckpoint(config, clock)
    arguments = {"enable_model_summary": False, "num_sanity_val_steps": 0} | arguments
    try:
        return Trainer(
            default_root_dir=folder.root,
            max_epochs=config["epochs"] or -1,
            check_val_every_n_epoch=NEVER,  # until the schedule says so
            callbacks=[*chosen, clock, schedule, callbacks.Interrupt(checkpoint), checkpoint],
            logger=[*loggers, AppendingCsvLogger(folder)],
            **arguments,
        )
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"Wrong trainer setting: {error}") from error


def _build_modules(
    config: Config, last: Path | None, trainer: Trainer
) -> tuple[DetectorModule, DetectorDataModule]:
    names = ("model", "objective", "optimizer", "scheduler", "init", "seed", "compile")
    module = (
        DetectorModule.load_from_checkpoint(last)
        if last
        else DetectorModule(**{x: config[x] for x in names}, classes=config["data"]["classes"])
    )
    config["data"]["batch_size"], _ = hardware.loader_settings(config["data"], trainer)
    data = DetectorDataModule(**config["data"], augment=config["augment"], seed=config["seed"])
    data.read(module.info)
    if last and data.data.fingerprint != module.info.provenance["data_fingerprint"]:
        raise UserError(
            f"The data in {config['data']['root']} is not what this run was training on. "
            f"If it has moved, add data.root=PATH. If it has changed, start a run with init={last}."
        )
    module.info, module.trainer = data.describe(module.info), trainer
    module.configure_optimizers()  # a wrong setting is refused before an earlier run is replaced
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, callbacks.Distillation):
            callback.check(module.info)
    if config["init"]:
        config["model"] = module.hparams["model"]
    make_paths_absolute(config)
    return module, data


def _begin(
    config: Config,
    overrides: list[str],
    folder: OutputFolder,
    trainer: Trainer,
    module: DetectorModule,
    data: DetectorDataModule,
) -> None:
    if not config["resume"]:
        folder.clear()
        if config["init"]:  # the closing comparison needs it, after a resume too
            folder.write("init.safetensors", read_model(config["init"]).to_bytes())
        if config["teacher"]:
            folder.write(TEACHER, read_model(config["teacher"]).to_bytes())
    facts = {x: y for x, y in module.info.provenance.items() if x not in ("split", "started_from")}
    facts |= {"overrides": overrides, "precision": trainer.precision}
    write_record(folder, config, facts, data.data.split_rows)
    with owning_new_logs(folder):
        for logger in trainer.loggers:
            logger.log_hyperparams(flatten(without_paths(config)))
            logger.save()
    print(
        *data.data.notes,
        f"Training on {len(data.data.train)} images and validating on {len(data.data.val)} "
        f"({trainer.strategy.root_device.type} x {trainer.world_size}, {trainer.precision}, "
        f"batches of {config['data']['batch_size']}) in {folder.root}",
        sep="\n",
        flush=True,
    )


def _fit(
    trainer: Trainer, module: DetectorModule, data: DetectorDataModule, last: Path | None
) -> None:
    try:
        trainer.fit(module, datamodule=data, ckpt_path=last, weights_only=True)
    except callbacks.Interrupted:
        if not trainer.is_global_zero:  # or its launcher would kill rank 0 for the failure
            raise SystemExit(0) from None
        print(f"\nSaved. Continue with: wheatdet train resume={trainer.default_root_dir}")
        raise
    except SIGTERMException:  # before our handler was listening; Lightning would exit with 0
        raise SystemExit(143) from None
    except MisconfigurationException as error:
        raise UserError(f"Wrong trainer setting: {error}") from error
