"""Comparing a sweep's runs. Only those that were scored on the same images are ranked."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from os.path import relpath
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.data.tables.cells import as_csv, safe_text
from wheatdet.models.model_file import read_model
from wheatdet.outputs.folder import OutputFolder
from wheatdet.results.migrations.unrecorded import recognise

_METRICS = ("wda", "ap50", "count_rrmse")
_REPEATS = ("seed", "data.fold")


@dataclass(frozen=True)
class SweepRun:
    folder: Path
    varied: list[str]

    def setting(self, without: Iterable[str] = ()) -> str:
        return " ".join(x for x in self.varied if x.partition("=")[0] not in without)


def summary_folder(root: Path, overwrite: bool, beside: Iterable[str] = ()) -> OutputFolder:
    advice = None if overwrite else "Choose another run_dir, or replace it with overwrite=true."
    names = ["sweep.csv", "summary.csv", *beside]
    earlier = recognise(root, "sweep")
    return OutputFolder(root, "sweep", names, advice=advice, unrecorded=earlier).check()


def summarise(runs: list[SweepRun], folder: OutputFolder) -> str:
    """Write each run to `sweep.csv`, and each setting to `summary.csv` and the returned text."""
    if not runs:
        return "No run finished."
    settings = defaultdict(list)
    each_run = []
    for run in runs:
        record, name = read_model(run.folder).info.provenance, relpath(run.folder, folder.root)
        settings[run.setting(_REPEATS)].append(record)
        figures = [f"{_score(record, x):.3f}" for x in _METRICS]
        each_run.append((_images(record), _score(record, "wda"), [name, *figures, run.setting()]))
    titles = ["run", *(f"val_{x}" for x in _METRICS), "overrides", "images", "rank"]
    folder.write("sweep.csv", as_csv([titles, *_ranked(each_run)]))

    spreads = [f"val_{x}{y}" for x in _METRICS for y in ("", "_sd")]
    rows = _ranked([_setting_row(name, own) for name, own in settings.items()])
    table = [["overrides", "runs", *spreads, "val_wda_sd_of_seeds", "images", "rank"], *rows]
    folder.write("summary.csv", as_csv(table))
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    lines = ["".join(map(str.ljust, row, widths)).rstrip() for row in table]
    if len({row[-2] for row in rows}) > 1:
        lines.append(
            "Settings with different letters were scored on other images, and are not compared."
        )
    return "\n".join([*lines, f"Wrote summary.csv and sweep.csv in {folder.root}"])


def _setting_row(name: str, records: list[dict[str, Any]]) -> tuple[Hashable, float, list[str]]:
    scores = {metric: [_score(x, metric) for x in records] for metric in _METRICS}
    by_seed = defaultdict(list)
    for record in records:
        by_seed[record["seed"]].append(_score(record, "wda"))
    figures = [text for own in scores.values() for text in (f"{np.mean(own):.3f}", _deviation(own))]
    noise = _deviation([float(np.mean(own)) for own in by_seed.values()])
    row = [name or "(all)", str(len(records)), *figures, noise]
    return tuple(sorted(map(_images, records))), float(np.mean(scores["wda"])), row


def _ranked(rows: list[tuple[Any, float, list[str]]]) -> list[list[str]]:
    """Best first within each set of scored images, which gets a letter."""
    groups = defaultdict(list)
    for images, score, cells in rows:
        groups[images].append((-score, cells))
    return [
        [
            *map(safe_text, cells),
            chr(ord("A") + group % 26) * (group // 26 + 1),
            str(rank) if len(own) > 1 else "",
        ]
        for group, own in enumerate(groups.values())
        for rank, (_, cells) in enumerate(sorted(own), 1)
    ]


def _images(record: dict[str, Any]) -> str:
    return " ".join(sorted(record["split"]["val"].split()))


def _score(record: dict[str, Any], metric: str) -> float:
    return record["validation"].get(metric, math.nan)


def _deviation(values: list[float]) -> str:
    return f"{np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
