"""`metrics.csv`. Lightning's CSV logger would erase it when a run resumes."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

VALIDATION_METRICS = ("wda", "ap50", "count_rrmse", "threshold")
_COLUMNS = ("step", "epoch", "lr", "loss", *(f"val_{name}" for name in VALIDATION_METRICS))


class AppendingCsvLogger(Logger):
    name = "csv"
    version = ""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        with self.path.open("a", newline="") as file:
            writer = csv.DictWriter(file, _COLUMNS, extrasaction="ignore")
            if file.tell() == 0:
                writer.writeheader()
            writer.writerow({"step": step} | {k: f"{v:.6g}" for k, v in metrics.items()})

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """`config.yaml` holds them."""
