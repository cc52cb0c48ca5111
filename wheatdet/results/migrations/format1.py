"""Reading a count of 0.1.0, which left only its tables. Its figures stay as they were."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.data.boxes import Detections, areas, as_boxes
from wheatdet.data.tables.cells import plain_text
from wheatdet.data.tables.reading import Table, read_table
from wheatdet.results.journal import Journal, StoredDetections, saved_settings
from wheatdet.results.state import CountState, SavedJob

_RESULTS = "heads area_m2 heads_per_m2 coverage status heads_low heads_high note".split()
_GROUND = ("gsd_mm", "area_m2", "height_m")


def is_format1(root: Path) -> bool:
    """And finished: the report was written last."""
    tables = ("counts.csv", "detections.csv", "report.html")
    return all((root / x).is_file() for x in tables) and has_old_columns(root)


def has_old_columns(root: Path) -> bool:
    with (root / "counts.csv").open("rb") as file:
        return b"model_heads" not in file.readline()


def migrate(root: Path, journal: Journal) -> tuple[CountState, SavedJob]:
    """Adds each image's heads to the journal."""
    found = read_table(root / "detections.csv", {"image": (), "score": ()})
    boxes = as_boxes(np.transpose([found.numbers(x) for x in ("x1", "y1", "x2", "y2")]))
    scores, rows_of = found.numbers("score").astype(np.float32), defaultdict(list)
    for row, name in enumerate(found.text("image")):
        rows_of[name].append(row)
    side = float(np.median(np.sqrt(areas(boxes)))) if len(boxes) else 75.0
    counts, images = read_table(root / "counts.csv", {"image": (), "heads": ()}), []
    scales = counts.numbers("scale", required=False)
    for name, scale, figures in zip(counts.text("image"), scales, _figures(counts), strict=True):
        if figures["heads"] is not None:
            heads = Detections(boxes, scores)[np.array(rows_of[name], int)]
            journal.add(
                key := f"format 1 {name}", StoredDetections(heads, 0, None, side).as_record()
            )
            figures |= {"record": key, "scale": float(scale)}
        images.append(ImageRow(path=Path(name), **figures))

    plots, notes, settings = [], [], saved_settings(root) or {}
    if (root / "plots.csv").is_file() and "coverage" in (root / "plots.csv").read_text(
        "utf-8", "replace"
    ):
        table = read_table(root / "plots.csv", {"heads": (), "coverage": ()})
        own = [x for x in table.cells if x not in _RESULTS]
        for row, (share, figures) in enumerate(
            zip(table.numbers("coverage", False), _figures(table), strict=True)
        ):
            attributes = {plain_text(x): plain_text(table.cells[x][row]) for x in own}
            label, date = attributes[next(iter(attributes))], attributes.pop("date", "")
            coverage = None if np.isnan(share) else float(share)
            plots.append(
                PlotRow(attributes=attributes, label=label, date=date, coverage=coverage, **figures)
            )
        notes.append(
            "The plots are as 0.1.0 left them. Give --plots again for corrections to reach them."
        )
    options = {"paths": [x.path.as_posix() for x in images]} | {x: settings.get(x) for x in _GROUND}
    method = {"Counted by": "wheatdet 0.1.0", "Settings": json.dumps(settings)}
    return CountState(
        images, plots, None, settings.get("threshold"), method=method, notes=notes
    ), SavedJob(options, "..")


def _figures(table: Table) -> list[dict[str, Any]]:
    columns = (
        table.numbers(x, required=False) for x in ("heads", "area_m2", "heads_low", "heads_high")
    )
    return [
        dict.fromkeys(("heads", "model_heads"), None if np.isnan(heads) else int(heads))
        | {
            "heads_inside": float(np.nan_to_num(heads)),
            "area_m2": None if np.isnan(area) else float(area),
            "interval": None if np.isnan(low) else (int(low), int(high)),
            "note": plain_text(note),
        }
        for heads, area, low, high, note in zip(*columns, table.text("note"), strict=True)
    ]
