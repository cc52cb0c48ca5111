"""The settings that name folders of this machine. Checkpoints are shared, so they hold none."""

import copy
from pathlib import Path

from wheatdet.settings.rules import Config, set_value, value_at

TEACHER = "teacher.safetensors"  # a run keeps a copy, to resume with


def data_path_keys(config: Config) -> list[str]:
    return [
        "data.root",
        "data.negatives",
        "data.unlabelled",
        *(f"data.extra.{x}.root" for x in config["data"]["extra"]),
    ]


def without_paths(config: Config) -> Config:
    shared = copy.deepcopy(config)
    for key in ("run_dir", "resume", "init", *data_path_keys(config)):
        set_value(shared, key, None)
    return shared | ({"teacher": TEACHER} if config.get("teacher") else {})


def make_paths_absolute(config: Config) -> None:
    """So that the run resumes from any working folder."""

    def absolute(path: object) -> str:
        return str(Path(str(path)).expanduser().resolve())

    for key in data_path_keys(config):
        value = value_at(config, key)
        set_value(
            config, key, list(map(absolute, value)) if isinstance(value, list) else absolute(value)
        )
