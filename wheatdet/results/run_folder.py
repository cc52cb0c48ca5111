"""A training run's folder, and the record of what ran in it."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from wheatdet import __version__
from wheatdet.data.tables.cells import as_csv, safe_text
from wheatdet.data.tables.text import read_yaml
from wheatdet.errors import UserError
from wheatdet.models.model_file import locate_model
from wheatdet.outputs.folder import OutputFolder
from wheatdet.results.migrations.unrecorded import recognise
from wheatdet.settings.paths import TEACHER, data_path_keys
from wheatdet.settings.rules import Config, set_value, value_at

_REPLACED = ["last.ckpt", "best.ckpt", "model.safetensors"]
_WRITTEN_ONCE = ["config.yaml", "run.json", "split.csv", "metrics.csv"]
_LIBRARIES = ("torch", "torchvision", "timm", "lightning", "albumentations", "numpy", "pillow")


def run_folder(config: Config) -> OutputFolder:
    root = Path(config["run_dir"])
    earlier = recognise(root, "train")
    if config["resume"]:
        return OutputFolder(root, "train", _REPLACED, continued=["last.ckpt"], unrecorded=earlier)
    advice = f"Continue it with resume={root}, choose another run_dir, or add overwrite=true."
    names = [
        *_REPLACED,
        *_WRITTEN_ONCE,
        *["init.safetensors", "comparison.txt"] * bool(config["init"]),
        *[TEACHER] * bool(config["teacher"]),
    ]
    inputs = [locate_model(config[x]) for x in ("init", "teacher") if config[x]]
    refusal = None if config["overwrite"] else advice
    return OutputFolder(root, "train", names, inputs, refusal, unrecorded=earlier)


def as_yaml(config: Config) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def restore_paths(config: Config, root: Path) -> None:
    """The data's paths are in `config.yaml` alone."""
    written = read_yaml(root / "config.yaml") if (root / "config.yaml").is_file() else {}
    for key in data_path_keys(config):
        if value_at(config, key) is None:
            set_value(config, key, value_at(written, key, [] if not key.endswith("root") else None))
        if value_at(config, key) is None:
            raise UserError(f"{root} has no config.yaml to say where the data is. Add {key}=PATH.")


def write_record(
    folder: OutputFolder, config: Config, facts: dict[str, Any], split: list[dict[str, str]]
) -> None:
    """A resumed run adds only what is missing, or what has moved."""
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    versions |= {"wheatdet": __version__, "python": platform.python_version()}
    records = {
        "config.yaml": as_yaml(config),
        "run.json": json.dumps(facts | {"versions": versions}, indent=2),
        "split.csv": as_csv([split[0], *(map(safe_text, row.values()) for row in split)]),
    }
    for name, content in records.items():
        if not (folder.root / name).exists() or (
            name == "config.yaml" and _moved(folder.root, config)
        ):
            folder.write(name, content)  # type: ignore[arg-type]


@contextmanager
def owning_new_logs(folder: OutputFolder) -> Iterator[None]:
    """TensorBoard names and writes its files itself."""
    before = set(folder.root.glob("tensorboard/*"))
    try:
        yield
    finally:
        for path in set(folder.root.glob("tensorboard/*")) - before:
            folder.record(f"tensorboard/{path.name}")


def _moved(root: Path, config: Config) -> bool:
    with suppress(UserError):
        written = read_yaml(root / "config.yaml")
        return any(value_at(written, x, []) != value_at(config, x) for x in data_path_keys(config))
    return False
