"""Which settings exist and what they may be. A setting takes effect or is refused."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

from wheatdet.errors import UserError

Config = dict[str, Any]

# These hold the arguments of a class, and are checked against it when it is built.
_OPEN = (
    "objective.matcher objective.loss augment optimizer scheduler trainer callbacks logger".split()
)
_EXTRA_KEYS = ("root", "share", "split", "format", "head_class")
_NUMBERS = (  # keys, types, whether 0 is allowed, and how to say so
    (
        "epochs data.crops_per_image data.batch_size validation.every_epochs model.channels "
        "model.backbone_stride model.neck_stride trainer.accumulate_grad_batches",
        (int,),
        False,
        "a whole number above 0",
    ),
    (
        "minutes checkpoint_minutes optimizer.lr data.scale data.gsd_mm data.val_share "
        "data.negative_share data.unlabelled_share",
        (int, float),
        False,
        "a number above 0",
    ),
    (
        "seed data.workers optimizer.warmup_steps model.head_depth",
        (int,),
        True,
        "a whole number, 0 or more",
    ),
    (
        "optimizer.weight_decay optimizer.average_decay data.cache_gb data.balance model.nms_iou "
        "distillation.weight distillation.feature_weight distillation.views",
        (int, float),
        True,
        "a number, 0 or more",
    ),
)
_MAY_BE = {"data.batch_size": "auto", "data.workers": "auto"}
_MAY_BE_NULL = ("epochs", "minutes", "data.gsd_mm")
_INSTEAD = {
    "trainer.callbacks": "+callbacks.NAME={_target_:CLASS}",
    "trainer.logger": "logger=NAME",
    "trainer.max_time": "minutes=N",
    "trainer.max_epochs": "epochs=N",
    "trainer.check_val_every_n_epoch": "validation.every_epochs=N",
    "trainer.default_root_dir": "run_dir=DIR",
    "trainer.enable_checkpointing": "checkpoint_minutes=N",
    "trainer.overfit_batches": "a small data.root",
    **dict.fromkeys(
        (
            "trainer.plugins",
            "trainer.barebones",
            "trainer.use_distributed_sampler",
            "trainer.model_registry",
        ),
        "a Trainer of your own, as the manual's page on extending shows",
    ),
}


def validate(config: Config, usual: Config, given: Collection[str] = ()) -> None:
    """`usual` is the default config, and `given` the keys that the user typed or put in a file."""
    for key, instead in _INSTEAD.items():
        if value_at(config, key, ...) is not ...:
            raise UserError(f"{key} cannot be set here. Use {instead}.")
    _check_keys(config, usual, "", known=[*flatten(usual), "experiment", "matcher", "loss"])
    for keys, kinds, may_be_zero, wanted in _NUMBERS:
        for key in keys.split():
            value = value_at(config, key)
            if (value is None and key in _MAY_BE_NULL) or value == _MAY_BE.get(key, ...):
                continue
            if type(value) not in kinds or not 0 <= value < 2**32 or not (may_be_zero or value):
                raise UserError(f"{key} must be {wanted}, not {value!r}.")
    for key, value in flatten(usual).items():
        if isinstance(value, bool | list) and type(value_at(config, key, value)) is not type(value):
            wanted = "true or false" if isinstance(value, bool) else f"a list, as in {key}=[a,b]"
            raise UserError(f"{key} must be {wanted}.")
    if config["epochs"] is None and config["minutes"] is None:
        raise UserError("Give epochs= or minutes=.")
    if config["validation"]["keep"] not in ("best", "last"):
        raise UserError("validation.keep must be best or last.")
    _check_extra(config["data"]["extra"])
    _check_folds(config["data"])
    for key, needed in (
        ("data.negative_share", "data.negatives"),
        ("data.unlabelled_share", "data.unlabelled"),
        ("data.unlabelled", "init"),
        *((f"distillation.{x}", "teacher") for x in usual["distillation"]),
        ("optimizer.average_decay", "callbacks.ema"),
    ):
        changed = key in given and value_at(config, key) != value_at(usual, key)
        if changed and not value_at(config, needed) and not config["resume"]:
            raise UserError(f"{key} has no effect without {needed}.")


def refuse_unknown(names: Iterable[str], known: Collection[str], prefix: str = "") -> None:
    for name in sorted(set(names) - set(known)):
        # A right name in the wrong section is as likely as a misspelt one.
        moved = [x for x in known if x.rpartition(".")[2] == name.rpartition(".")[2]]
        nearest = moved or get_close_matches(name, known, 1, cutoff=0)
        hint = f" Did you mean {prefix}{nearest[0]}?" if nearest else ""
        raise UserError(f"Wrong override: there is no setting {prefix}{name}.{hint}")


def flatten(config: Config, prefix: str = "") -> Config:
    flat: Config = {}
    for name, value in config.items():
        key = f"{prefix}{name}"
        flat |= flatten(value, f"{key}.") if isinstance(value, dict) and value else {key: value}
    return flat


def value_at(config: Config, dotted: str, absent: Any = None) -> Any:
    value: Any = config
    for name in dotted.split("."):
        value = value.get(name, absent) if isinstance(value, dict) else absent
    return value


def set_value(config: Config, dotted: str, value: Any) -> None:
    *parents, name = dotted.split(".")
    for parent in parents:
        config = config.setdefault(parent, {})
    config[name] = value


def _check_keys(node: Any, usual: Config, prefix: str, known: list[str]) -> None:
    if not isinstance(node, dict):
        raise UserError(f"{prefix[:-1]} holds several settings, so it cannot be {node!r}.")
    if prefix[:-1] in (*_OPEN, "data.extra"):
        return
    refuse_unknown(flatten({x: node[x] for x in node.keys() - usual.keys()}, prefix), known)
    for name, value in usual.items():
        if name not in node:
            raise UserError(
                f"{prefix}{name} cannot be removed. A config of your own starts from one of "
                "wheatdet's, as in `defaults: [train]`, or `defaults: [folder]` in the group data."
            )
        if isinstance(value, dict):
            _check_keys(node[name], value, f"{prefix}{name}.", known)


def _check_folds(data: Config) -> None:
    folds, fold = data["folds"], data["fold"]
    if folds is None and fold is None:
        return
    if not (type(folds) is type(fold) is int and folds > 1 and 0 <= fold < folds):
        raise UserError(
            "Give data.folds, 2 or more, and data.fold, from 0 to one less. To run them all: "
            "-m data.folds=3 data.fold=0,1,2."
        )
    if data["hold_out"]:
        raise UserError("data.folds chooses the held-out domains, so leave out data.hold_out.")


def _check_extra(extra: Config) -> None:
    for name, settings in extra.items():
        if name in ("negatives", "unlabelled"):
            raise UserError(f"data.extra.{name} has the name of data.{name}. Choose another.")
        given = settings if isinstance(settings, dict) else {}
        refuse_unknown(given, _EXTRA_KEYS, f"data.extra.{name}.")
        share = given.get("share")
        if not (isinstance(given.get("root"), str) and isinstance(share, float) and 0 < share < 1):
            raise UserError(
                f"Write data.extra.{name}={{root:PATH,share:0.15}}, with a share below 1."
            )
