"""A run's folder: claiming it without harming an earlier run, and recording what ran."""

import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import filelock

from wheatdet import __version__
from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.training.config import Config, as_yaml

_RESULTS = ("last.ckpt", "best.ckpt", "model.safetensors", "metrics.csv")
_EXTRAS = ("init.safetensors", "comparison.txt")
_LIBRARIES = ("torch", "torchvision", "timm", "lightning", "albumentations", "numpy", "pillow")


def refuse_used(run_dir: Path, overwrite: bool) -> None:
    if run_dir.is_file():
        raise UserError(f"run_dir {run_dir} is a file.")
    if not overwrite and any((run_dir / name).exists() for name in _RESULTS):
        raise UserError(
            f"{run_dir} holds an earlier run. Continue it with resume={run_dir}, "
            "choose another run_dir, or replace it with overwrite=true."
        )


@contextmanager
def claimed(config: Config, record: dict[str, object]) -> Iterator[None]:
    """Hold the folder for this run alone; a new run starts it afresh."""
    run_dir = Path(config["run_dir"])
    run_dir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(run_dir / ".lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"Another run is using {run_dir}.") from None
    try:
        if not config["resume"]:
            refuse_used(run_dir, config["overwrite"])
            for name in (*_RESULTS, *_EXTRAS):
                (run_dir / name).unlink(missing_ok=True)
            shutil.rmtree(run_dir / "tensorboard", ignore_errors=True)
            for name, text in (
                ("config.yaml", as_yaml(config)),
                ("run.json", json.dumps(record | {"versions": versions()}, indent=2)),
            ):
                with replacing(run_dir / name) as partial:
                    partial.write_text(text, encoding="utf-8")
        yield
    finally:
        lock.release()


def versions() -> dict[str, str]:
    found = {name: metadata.version(name) for name in _LIBRARIES}
    return {"wheatdet": __version__, "python": platform.python_version(), **found}
