"""The CSV files of a count."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from wheatdet.data.boxes import Detections
from wheatdet.data.tables.cells import as_csv, safe_path, safe_text
from wheatdet.reports.columns import Cell, Column, cells, plot_columns
from wheatdet.results.summary import Summary
from wheatdet.trials.quadrat_files import CORNERS
from wheatdet.trials.rows import ImageRow


def write_detections(
    path: Path, names: Sequence[str], heads: Iterable[Detections], classes: Sequence[str] = ()
) -> None:
    """`classes` are the model's."""
    titles = ["image", "x1", "y1", "x2", "y2", "score", *(["class"] if classes else [])]
    with path.open("wb") as file:
        file.write(b"" if all(map(str.isascii, [*names, *classes])) else BOM_UTF8)
        file.write(as_csv([titles]))
        for name, found in zip(map(safe_path, names), heads, strict=True):
            # Scores in full, so that a threshold picks the same rows from the file.
            own = [
                map(str, found.scores),
                *([map(safe_text, found.class_names())] if classes else []),
            ]
            rows = zip(found.boxes.tolist(), *own, strict=True)
            lines = ((name, *(f"{x:.2f}" for x in box), *rest) for box, *rest in rows)
            file.write(as_csv(lines, is_start=False))


def count_lines(
    columns: Sequence[Column[ImageRow]], rows: Sequence[ImageRow], header: bool = True
) -> bytes:
    lines = ([safe_path(str(x[0])), *map(_text, x[1:])] for x in cells(columns, rows))
    return as_csv(chain([[x.name for x in columns]] if header else [], lines), header)


def plot_lines(summary: Summary) -> bytes:
    titles: list[Cell] = [x.name for x in plot_columns(summary)]
    return table_lines(chain([titles], cells(plot_columns(summary), summary.plots)))


def table_lines(rows: Iterable[Iterable[Cell]]) -> bytes:
    return as_csv(map(_text, x) for x in rows)


def quadrat_lines(rows: Sequence[ImageRow]) -> bytes:
    own = ((x.name, x.quadrat) for x in rows if x.quadrat)
    lines = ([safe_path(name), *chain(*x.corners), x.source] for name, x in own)
    return as_csv([["image", *CORNERS, "source"], *lines])


def skipped_lines(skipped: Mapping[str, str]) -> bytes:
    return as_csv([("file", "reason"), *((safe_path(x), why) for x, why in skipped.items())])


def _text(value: Cell) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return safe_text(value) if isinstance(value, str) else "" if value is None else str(value)
