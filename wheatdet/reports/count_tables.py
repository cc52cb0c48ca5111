"""counts.csv, detections.csv and plots.csv."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wheatdet.counting.results import ImageRow, PlotRow, Row
from wheatdet.data.boxes import Detections
from wheatdet.data.cells import safe_path, safe_text
from wheatdet.files import replacing

_COUNTS = ("image", "heads", "area_m2", "heads_per_m2", "scale", "status", "note")
_PLOTS = ("heads", "area_m2", "heads_per_m2", "coverage", "status")
_INTERVAL = ("heads_low", "heads_high")


@contextmanager
def table(path: Path, header: Sequence[str]) -> Iterator[Any]:
    """A CSV writer whose file appears only once it is whole."""
    with replacing(path) as partial, _writer(partial, "w") as writer:
        writer.writerow(header)
        yield writer


@contextmanager
def detections_table(path: Path) -> Iterator[Callable[[str, Detections], None]]:
    with table(path, ("image", "x1", "y1", "x2", "y2", "score")) as writer:

        def add(image: str, found: Detections) -> None:
            name = safe_path(image)
            rows = zip(found.boxes.tolist(), found.scores, strict=True)
            # Scores in full, so that a threshold picks the same rows from the file.
            writer.writerows((name, *(f"{x:.2f}" for x in box), str(score)) for box, score in rows)

        yield add


def write_counts(rows: Sequence[ImageRow], path: Path, intervals: bool) -> None:
    with table(path, _COUNTS + _INTERVAL * intervals) as writer:
        writer.writerows(_count_cells(row, intervals) for row in rows)


def append_count(row: ImageRow, path: Path, intervals: bool) -> None:
    with _writer(path, "a") as writer:
        writer.writerow(_count_cells(row, intervals))


def write_plots(rows: Sequence[PlotRow], path: Path, intervals: bool) -> None:
    own = [safe_text(own_column(name)) for name in rows[0].attributes] if rows else []
    with table(path, [*own, *_PLOTS, *_INTERVAL * intervals, "note"]) as writer:
        for row in rows:
            figures = map(_figure, (row.heads, row.area_m2, row.heads_per_m2, row.coverage))
            ends = (*_interval_cells(row, intervals), safe_text(row.note))
            writer.writerow([*map(safe_text, row.attributes.values()), *figures, row.status, *ends])


def own_column(name: str) -> str:
    """A plot file's column keeps its name unless a result has it, or GeoPackage reserves it."""
    return f"plot_{name}" if name.lower() in (*_PLOTS, *_INTERVAL, "note", "fid", "geom") else name


@contextmanager
def _writer(path: Path, mode: str) -> Iterator[Any]:
    with path.open(mode, newline="", encoding="utf-8", errors="backslashreplace") as file:
        yield csv.writer(file)


def _count_cells(row: ImageRow, intervals: bool) -> list[object]:
    figures = map(_figure, (row.heads, row.area_m2, row.heads_per_m2, row.scale))
    ends = (safe_text(row.note), *_interval_cells(row, intervals))
    return [safe_path(row.name), *figures, row.status, *ends]


def _interval_cells(row: Row, intervals: bool) -> Sequence[object]:
    return (row.interval or ("", "")) if intervals else ()


def _figure(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.6g}"
