"""Checkpoints and `metrics.csv`. Lightning's own writers are not atomic, and erase on resume."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import CheckpointIO
from lightning.pytorch.utilities import rank_zero_only

from wheatdet.data.tables.cells import as_csv
from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.models.model_file import METADATA_KEY, read_checkpoint
from wheatdet.outputs.folder import OutputFolder
from wheatdet.settings.upgrade import upgrade_checkpoint

_COLUMNS = "step epoch lr loss val_wda val_ap50 val_count_rrmse val_threshold".split()
_ARGUMENTS = ("model", "objective", "optimizer", "scheduler", "seed", "compile")


def progress_in(checkpoint: dict[str, Any]) -> dict[str, Any]:
    return checkpoint.setdefault(METADATA_KEY, {}).setdefault("progress", {})


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Of the module's arguments only the plain ones: a file never names a plugin or a model."""
    checkpoint = upgrade_checkpoint(read_checkpoint(path))
    return checkpoint | {
        "hyper_parameters": {x: checkpoint["hyper_parameters"][x] for x in _ARGUMENTS}
    }


class AtomicCheckpointIO(CheckpointIO):
    def __init__(self, folder: OutputFolder) -> None:
        self.folder = folder

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        if not all(value.isfinite().all() for value in checkpoint["state_dict"].values()):
            raise UserError(f"The weights are no longer finite, so {path} was left as it was.")
        data = io.BytesIO()  # torch's own file writer turns a full disk into an obscure error
        torch.save(checkpoint, data)
        path, root = Path(path).resolve(), self.folder.root.resolve()
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else None
        try:
            with self.folder.writing(name, or_beside=False) if name else replacing(path) as partial:
                partial.write_bytes(data.getbuffer())
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}. The previous checkpoint is whole."
            raise UserError(message) from error

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: Any = None) -> Any:
        return load_checkpoint(Path(path))

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


class AppendingCsvLogger(Logger):
    name = "csv"
    version = ""

    def __init__(self, folder: OutputFolder) -> None:
        super().__init__()
        self.folder, self._columns = folder, list[str]()

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = {"step": step} | {name: f"{value:.6g}" for name, value in metrics.items()}
        if not row.keys() <= set(self._columns):  # the first row, or a new metric
            path = self.folder.root / "metrics.csv"
            old = csv.DictReader(
                path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
            )
            self._columns = list(dict.fromkeys([*(old.fieldnames or _COLUMNS), *row]))
            if self._columns != old.fieldnames:
                rows = (map(x.get, self._columns) for x in old)
                self.folder.write(path.name, as_csv([self._columns, *rows]))
        self.folder.append("metrics.csv", as_csv([map(row.get, self._columns)], is_start=False))

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """`config.yaml` holds them."""
