"""Bringing a checkpoint of 0.1.0, and the config in it, to today's form."""

import os
from typing import Any

from wheatdet.settings.rules import Config

_COSINE = {"_target_": "wheatdet.models.schedules.Cosine", "final": 0.01}
_EMA = "wheatdet.training.callbacks.EMA"
# What a run did before it had these settings.
_AS_BEFORE: dict[str, Config] = {
    "data": {
        "balance": 0.0,
        "extra": {},
        "negatives": [],
        "negative_share": 0.06,
        "unlabelled": [],
        "unlabelled_share": 0.5,
        "folds": None,
        "fold": None,
    },
    "optimizer": {"name": "adamw", "frozen": []},
    "augment": {"dense_share": 0.0, "poor_share": 0.0},
}


def upgrade_checkpoint(checkpoint: dict[str, Any]) -> dict[str, Any]:
    if "hyper_parameters" in checkpoint:
        return checkpoint
    own, step = checkpoint["wheatdet"], checkpoint["global_step"]
    config = own["config"] = _upgrade_config(own["config"])
    devices = config["trainer"]["devices"]
    # torchrun and devices=-1 left no record, so the number is then taken to be unchanged.
    known = isinstance(devices, int) and devices > 0 and "TORCHELASTIC_RUN_ID" not in os.environ
    own["progress"]["ranks"] = devices * config["trainer"]["num_nodes"] if known else None

    def weights(prefix: str) -> dict[str, Any]:
        pairs = (x for x in checkpoint["state_dict"].items() if x[0].startswith(prefix))
        return {f"detector.{name.removeprefix(prefix)}": value for name, value in pairs}

    rates = [config["optimizer"]["lr"]] * len(checkpoint["optimizer_states"][0]["param_groups"])
    some_tensor = next(iter(checkpoint["state_dict"].values()))
    return checkpoint | {
        "state_dict": weights("average."),
        "current_model_state": weights("detector."),
        "averaging_state": {"n_averaged": some_tensor.new_tensor(step).long()},
        "callbacks": {"EMA": {"latest_update_step": step}},
        "lr_schedulers": [
            {"last_epoch": step, "base_lrs": rates, "lr_lambdas": [None] * len(rates)}
        ],
        "hyper_parameters": config | {"model": config["model"] | {"pretrained": False}},
    }


def _upgrade_config(config: Config) -> Config:
    for section, values in _AS_BEFORE.items():
        if section != "augment" or config[section]["_target_"].startswith("wheatdet."):
            config[section] = values | config[section]
    config["optimizer"].pop("freeze_norm", None)
    config["epochs"] = config["trainer"].pop("max_epochs", config["epochs"])
    return config | {
        "pack": True,
        "scheduler": _COSINE,
        "callbacks": {"ema": {"_target_": _EMA, "decay": config["optimizer"]["average_decay"]}},
        "logger": {
            "tensorboard": {
                "_target_": "lightning.pytorch.loggers.TensorBoardLogger",
                "name": "tensorboard",
                "version": "",
            }
        },
    }
