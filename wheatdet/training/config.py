"""Composing a run's configuration, or reading it back to resume, as plain values."""

import copy
import re
from functools import cache
from typing import cast

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from wheatdet.errors import UserError
from wheatdet.settings.files import config_folder, config_groups
from wheatdet.settings.rules import Config, flatten, set_value, validate, value_at

# Free text, which Hydra's grammar would refuse (Données, a=b) or change (2024_06).
TEXT_KEY = re.compile(r"data\.(extra\.\w+\.)?(root|head_class)|run_dir|resume|init")
# What may differ when a job comes back on other hardware.
_RESUMABLE = re.compile(
    r"resume|plugins|pack|checkpoint_minutes|(trainer|logger)\b.*"
    r"|data\.(workers|cache_gb|negatives|unlabelled|(extra\.\w+\.)?root)"
)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def defaults() -> Config:
    return copy.deepcopy(_compose(()))


def compose_config(overrides: list[str]) -> Config:
    config, typed = copy.deepcopy(_compose(tuple(overrides))), set(map(key_of, overrides))
    validate(config, defaults(), typed)
    if limits := {"minutes", "epochs"} & typed:
        config |= dict.fromkeys({"minutes", "epochs"} - limits)
    if "data.scale" in typed and "data.rescale" not in typed:
        config["data"]["rescale"] = False
    if config["data"]["folds"] and "validation.keep" not in typed:
        config["validation"]["keep"] = "last"  # or the scored images would choose the weights
    if config["init"]:  # that model sets these, unless they are typed
        asked = {key.split(".")[1] for key in typed if key.startswith("model.")}
        if "model" in typed:
            changed = (x for x, value in config["model"].items() if value != defaults()["model"][x])
            asked |= {"second_stage", *changed}
        config["model"] = {name: config["model"][name] for name in sorted(asked)}
        config["data"]["scale"] = config["data"]["scale"] if "data.scale" in typed else None
    return config


def resumed_config(saved: Config, overrides: list[str]) -> Config:
    """The run's own config. Plugins are never taken from the file: importing runs their code."""
    given, config = _compose(tuple(overrides)), saved | {"plugins": [], "overwrite": False}
    usual = flatten(defaults())
    groups = {"matcher": "objective.matcher", "loss": "objective.loss", "experiment": "resume"}
    keys = [groups.get(key, key) for key in map(key_of, overrides)]
    changed = [key for key, value in flatten(given).items() if usual.get(key) != value]
    config["run_dir"] = given["resume"]
    for key in (*keys, *changed):
        if _RESUMABLE.fullmatch(key):
            set_value(config, key, value_at(given, key))
        elif value_at(given, key) != value_at(config, key):
            raise UserError(
                f"A resumed run keeps its own {key}. To train on with other settings, "
                "start a new run with init=RUN_DIR."
            )
    return config


@cache
def _compose(overrides: tuple[str, ...]) -> Config:
    try:
        with initialize_config_dir(str(config_folder()), version_base="1.3"):
            composed = compose("train", list(map(_for_hydra, overrides)))
        return cast(Config, OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    except (HydraException, OmegaConfBaseException) as error:
        reason = re.split(r"\n+(?:Config search path|See https|To append)", str(error))[0]
        reason = reason.replace("--multirun", "-m")
        raise UserError(f"Wrong override: {reason}\n`wheatdet train --help` lists them.") from error


def _for_hydra(override: str) -> str:
    """Any key may be added, because `validate` gives a better refusal than Hydra does."""
    key, (_, equals, value) = key_of(override), override.partition("=")
    if override.startswith("~") or (equals and key in config_groups() and value[:1] != "{"):
        return override.lstrip("+")
    if not equals:
        raise UserError(f"{override!r} is not an override. Write key=value, as in data.root=PATH.")
    if TEXT_KEY.fullmatch(key) and value != "null":
        if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
            value = value[1:-1]
        value = QuotedString(re.sub(r"(\\*)\$\{", r"\1\1\\${", value), Quote.single).with_quotes()
    return f"++{key}={value}"
