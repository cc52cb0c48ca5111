"""A run's configuration as plain values: what was asked for, and what follows from it."""

import copy
import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, cast

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from wheatdet.errors import UserError
from wheatdet.models.model_file import names_a_bundled_model
from wheatdet.settings.rules import Config, flatten, set_value, validate, value_at
from wheatdet.training.loader import Loader, refusing
from wheatdet.training.overrides import for_hydra

_LIMITS = {"minutes", "epochs"}
# A class may show in the colour, or in the part of a head that another one would hide.
_GENTLE_ON_CLASSES = {"colour": 0.5, "dense_share": 0}
# What may differ when a job comes back on other hardware.
_RESUMABLE = re.compile(
    r"resume|plugins|pack|checkpoint_minutes|(trainer|logger)\b.*"
    r"|data\.(workers|cache_gb|negatives|unlabelled|(extra\.\w+\.)?root)"
)


@dataclass(frozen=True)
class Request:
    """What Hydra composed. `given` has the keys of each of the user's files, then those typed."""

    composed: Config
    given: list[list[str]]
    overrides: list[str]

    @classmethod
    def of(cls, job: DictConfig, hydra: Any, complete: bool = True) -> Self:
        """`job` is the config without Hydra's own node."""
        with refusing():
            composed = OmegaConf.to_container(job, resolve=True, throw_on_missing=complete)
        lists: list[Any] = [
            OmegaConf.to_container(x) for x in (hydra.runtime.given, hydra.overrides.task)
        ]
        return cls(cast(Config, composed), *lists)

    @property
    def keys(self) -> set[str]:
        return set().union(*self.given)

    def consequences(self) -> Config:
        """The values that the user's settings change, by dotted key. Wrong ones are refused."""
        config, keys, usual = self.composed, self.keys, defaults()
        validate(config, usual, keys)
        changes: Config = {}
        limits = ({x for x in _LIMITS & set(own) if config[x]} for own in reversed(self.given))
        if last := next(filter(None, limits), None):
            changes |= dict.fromkeys(_LIMITS - last)
        if "data.scale" in keys and not self._given_since("data.rescale", "data.scale"):
            changes["data.rescale"] = False
        if config["data"]["folds"] and "validation.keep" not in keys:
            changes["validation.keep"] = "last"  # or the scored images would choose the weights
        for name, most in _GENTLE_ON_CLASSES.items() if config["data"]["classes"] else ():
            if name in config["augment"] and f"augment.{name}" not in keys:
                changes[f"augment.{name}"] = min(config["augment"][name], most)
        if config["init"]:  # that model sets these, unless the user does
            model = config["model"]
            asked = {key.split(".")[1] for key in keys if key.startswith("model.")}
            if "model" in keys:
                asked |= {"second_stage", *(x for x in model if model[x] != usual["model"][x])}
            changes["model"] = {name: model[name] for name in sorted(asked)}
            if "data.scale" not in keys:
                changes["data.scale"] = None
            if config["teacher"] and "teacher" not in keys:  # another model may be unfit to teach
                rescaled = changes.get("data.rescale", config["data"]["rescale"])
                if not (rescaled and names_a_bundled_model(str(config["teacher"]))):
                    changes["teacher"] = None
        return changes

    def settled(self) -> Config:
        config = copy.deepcopy(self.composed)
        for key, value in copy.deepcopy(self.consequences()).items():
            set_value(config, key, value)
        return config

    def resuming(self, saved: Config) -> Config:
        """The run's own config. Plugins are never taken from it: importing runs their code."""
        asked, config = self.composed, saved | {"plugins": [], "overwrite": False}
        usual = flatten(defaults())
        groups = {"matcher": "objective.matcher", "loss": "objective.loss", "experiment": "resume"}
        keys = [groups.get(key, key) for key in sorted(self.keys)]
        changed = [key for key, value in flatten(asked).items() if usual.get(key) != value]
        config["run_dir"] = asked["resume"]
        for key in (*keys, *changed):
            if _RESUMABLE.fullmatch(key):
                set_value(config, key, copy.deepcopy(value_at(asked, key)))
            elif value_at(asked, key) != value_at(config, key):
                raise UserError(
                    f"A resumed run keeps its own {key}. To train on with other settings, "
                    "start a new run with init=RUN_DIR."
                )
        return config

    def _given_since(self, key: str, other: str) -> bool:
        return key in next(own for own in reversed(self.given) if {key, other} & set(own))


def defaults() -> Config:
    return copy.deepcopy(_compose(()).composed)


def compose_request(overrides: list[str]) -> Request:
    """For Python callers: wheatdet's configs and these overrides, without a Hydra job."""
    return copy.deepcopy(_compose(tuple(overrides)))


def compose_config(overrides: list[str]) -> Config:
    return compose_request(overrides).settled()


def without_hydra(composed: DictConfig) -> DictConfig:
    return OmegaConf.masked_copy(composed, [str(x) for x in composed if x != "hydra"])


@cache
def _compose(overrides: tuple[str, ...]) -> Request:
    with refusing():
        composed = Loader().load_configuration("train", [*map(for_hydra, overrides)], RunMode.RUN)
    return Request.of(without_hydra(composed), composed.hydra)
