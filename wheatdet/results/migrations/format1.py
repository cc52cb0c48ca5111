"""From format 1 to 2. A count of 0.1.0 left only its tables, and its figures stay as they were."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from wheatdet.data.boxes import areas, as_boxes
from wheatdet.data.tables.cells import plain_text
from wheatdet.data.tables.reading import Table, read_table
from wheatdet.results.migrations.format2_files import Job, Piece, Row, State, Stored, read_settings
from wheatdet.results.options import Options

_RESULTS = "heads area_m2 heads_per_m2 coverage status heads_low heads_high note".split()
_COUNTED_BY = {"Counted by": "wheatdet 0.1.0"}


def is_format1(root: Path) -> bool:
    return read_settings(root).overlays is not None and not (root / ".journal/job.json").exists()


def read(root: Path) -> Stored:
    settings = read_settings(root)
    options = Options(gsd_mm=settings.gsd_mm, area_m2=settings.area_m2, height_m=settings.height_m)
    options = options.replace(
        scale=settings.scale, tta=settings.tta, overlays=settings.overlays or None
    )
    if not all((root / x).is_file() for x in ("counts.csv", "detections.csv", "report.html")):
        return Stored(settings, Job([], options, ".."), None, {})

    found = read_table(root / "detections.csv", {"image": (), "score": ()})
    boxes = as_boxes(np.transpose([found.numbers(x) for x in ("x1", "y1", "x2", "y2")]))
    scores, rows_of = found.numbers("score").astype(np.float32), defaultdict(list)
    for index, name in enumerate(found.text("image")):
        rows_of[name].append(index)
    side = float(np.median(np.sqrt(areas(boxes)))) if len(boxes) else 75.0
    counts = read_table(root / "counts.csv", {"image": (), "heads": ()})
    images, pieces = [], {}
    scales = np.nan_to_num(counts.numbers("scale", required=False), nan=1).tolist()
    for name, scale, row in zip(counts.text("image"), scales, _rows(counts), strict=True):
        if row.heads is not None:
            heads = np.c_[boxes, scores][np.array(rows_of[name], int)].astype("<f4")
            pieces[name] = Piece(name, candidates=heads.tobytes(), side=side)
        record = "" if row.heads is None else name
        images.append(msgspec.structs.replace(row, path=name, scale=scale, record=record))
    state = State(images, list(_plots(root)), threshold=settings.threshold, method=_COUNTED_BY)
    return Stored(settings, Job([x.path for x in images], options, ".."), state, pieces)


def _plots(root: Path) -> Iterator[Row]:
    path = root / "plots.csv"
    if not (path.is_file() and b"coverage" in path.read_bytes()):
        return
    table = read_table(path, {"heads": (), "coverage": ()})
    own, shares = [x for x in table.cells if x not in _RESULTS], table.numbers("coverage", False)
    for index, row in enumerate(_rows(table)):
        attributes = {plain_text(x): plain_text(table.cells[x][index]) for x in own}
        coverage = None if np.isnan(shares[index]) else float(shares[index])
        date = attributes.pop("date", "")
        yield msgspec.structs.replace(row, attributes=attributes, date=date, coverage=coverage)


def _rows(table: Table) -> Iterator[Row]:
    titles = ("heads", "area_m2", "heads_per_m2", "heads_low", "heads_high")
    columns = (table.numbers(x, required=False).tolist() for x in titles)
    for heads, area, density, low, high, note in zip(*columns, table.text("note"), strict=True):
        yield Row(
            heads=None if np.isnan(heads) else int(heads),
            heads_inside=density * area if density > 0 else float(np.nan_to_num(heads)),
            area_m2=None if np.isnan(area) else area,
            interval=None if np.isnan(low) else (int(low), int(high)),
            note=plain_text(note),
        )
