"""Composing a run's configuration, or reading it back to resume, as plain values."""

import re
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from wheatdet.config_files import config_folder
from wheatdet.errors import UserError
from wheatdet.training.overrides import for_hydra, key_of

Config = dict[str, Any]

# What may differ when a job comes back on other hardware.
_RESUMABLE = ("resume", "plugins", "data.root", "data.workers", "data.cache_gb", "trainer")
_POSITIVE_INTEGERS = [
    "epochs",
    "data.crops_per_image",
    "data.batch_size",
    "validation.every_epochs",
    "model.channels",
    "model.backbone_stride",
    "model.neck_stride",
    "trainer.accumulate_grad_batches",
]
_POSITIVE = [
    "minutes",
    "checkpoint_minutes",
    "optimizer.lr",
    "data.scale",
    "data.gsd_mm",
    "data.val_share",
]
_COUNTS = ["seed", "data.workers", "optimizer.warmup_steps", "model.head_depth"]
_NOT_NEGATIVE = [
    "optimizer.weight_decay",
    "optimizer.average_decay",
    "data.cache_gb",
    "data.balance",
    "model.nms_iou",
]
_CHOICES = {"validation.keep": ("best", "last"), "optimizer.name": ("muon", "adamw")}
_MAY_BE = {
    "epochs": None,
    "minutes": None,
    "data.gsd_mm": None,
    "data.batch_size": "auto",
    "data.workers": "auto",
}


def compose_config(overrides: list[str]) -> Config:
    try:
        with initialize_config_dir(str(config_folder()), version_base="1.3"):
            composed = compose("train", [for_hydra(override) for override in overrides])
        config = cast(Config, OmegaConf.to_container(composed, resolve=True))
    except (HydraException, OmegaConfBaseException) as error:
        reason = re.split(r"\n+(?:Config search path|See https|To append)", str(error))[0]
        reason = reason.replace("--multirun", "-m")
        raise UserError(f"Wrong override: {reason}\n`wheatdet train --help` lists them.") from error
    if typed := {"minutes", "epochs"} & set(map(key_of, overrides)):
        config |= dict.fromkeys({"minutes", "epochs"} - typed)
    _validate(config)
    return config


def resumed_config(saved: Config, overrides: list[str]) -> Config:
    """The run's own config. Plugins are never taken from the file: importing runs their code."""
    given = compose_config(overrides)
    config: Config = saved | {"plugins": [], "init": None}
    for key in map(key_of, overrides):
        if not key.startswith(_RESUMABLE) and value_at(given, key) != value_at(saved, key):
            raise UserError(
                f"A resumed run keeps its own {key}. To train on with other settings, "
                "start a new run with init=RUN_DIR."
            )
        parent, _, name = key.rpartition(".")
        (value_at(config, parent) if parent else config)[name] = value_at(given, key)
    return config | {"run_dir": given["resume"]}


def as_yaml(config: Config) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def value_at(config: Config, dotted: str) -> Any:
    value: Any = config
    for name in dotted.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _validate(config: Config) -> None:
    for keys, kinds, positive, wanted in (
        (_POSITIVE_INTEGERS, (int,), True, "a whole number above 0"),
        (_POSITIVE, (int, float), True, "a number above 0"),
        (_COUNTS, (int,), False, "a whole number, 0 or more"),
        (_NOT_NEGATIVE, (int, float), False, "a number, 0 or more"),
    ):
        for key in keys:
            value = value_at(config, key)
            if key in _MAY_BE and value == _MAY_BE[key]:
                continue
            if type(value) not in kinds or not 0 <= value < 2**32 or (positive and value == 0):
                raise UserError(f"{key} must be {wanted}, not {value!r}.")
    if config["epochs"] is None and config["minutes"] is None:
        raise UserError("Give epochs= or minutes=.")
    for key, choices in _CHOICES.items():
        if value_at(config, key) not in choices:
            raise UserError(f"{key} must be {' or '.join(choices)}.")
    for key in ("plugins", "data.hold_out", "optimizer.frozen"):
        if not isinstance(value_at(config, key), list):
            raise UserError(f"{key} must be a list, as in {key}=[first,second].")
