"""The tables of a count."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from wheatdet.counting.rows import ImageRow, PlotRow, Row
from wheatdet.data.boxes import Detections
from wheatdet.data.tables.cells import as_csv, safe_path, safe_text

_COUNTS = ("image", "heads", "area_m2", "heads_per_m2", "scale", "status", "note")
_PLOTS = ("heads", "area_m2", "heads_per_m2", "coverage", "status")
_INTERVAL = ("heads_low", "heads_high")


@contextmanager
def detections_table(
    path: Path, images: Iterable[Path]
) -> Iterator[Callable[[str, Detections], None]]:
    with path.open("wb") as file:
        file.write(BOM_UTF8 * any(not str(image).isascii() for image in images))
        file.write(as_csv([("image", "x1", "y1", "x2", "y2", "score")]))

        def add(image: str, found: Detections) -> None:
            name = safe_path(image)
            rows = zip(found.boxes.tolist(), found.scores, strict=True)
            # Scores in full, so that a threshold picks the same rows from the file.
            lines = ((name, *(f"{x:.2f}" for x in box), str(score)) for box, score in rows)
            file.write(as_csv(lines, is_start=False))

        yield add


def count_lines(rows: Sequence[ImageRow], intervals: bool, header: bool = False) -> bytes:
    titles = [_COUNTS + _INTERVAL * intervals] * header
    return as_csv([*titles, *(_count_cells(row, intervals) for row in rows)], header)


def plot_lines(rows: Sequence[PlotRow], intervals: bool) -> bytes:
    own = [safe_text(own_column(name)) for name in rows[0].attributes] if rows else []
    lines: list[list[object]] = [[*own, *_PLOTS, *_INTERVAL * intervals, "note"]]
    for row in rows:
        figures = map(_figure, (row.heads, row.area_m2, row.heads_per_m2, row.coverage))
        ends = (*_interval_cells(row, intervals), safe_text(row.note))
        lines.append([*map(safe_text, row.attributes.values()), *figures, row.status, *ends])
    return as_csv(lines)


def skipped_lines(skipped: Mapping[Path, str]) -> bytes:
    return as_csv([("file", "reason"), *((safe_path(x.as_posix()), skipped[x]) for x in skipped)])


def own_column(name: str) -> str:
    """A plot file's column keeps its name unless a result has it, or GeoPackage reserves it."""
    return f"plot_{name}" if name.lower() in (*_PLOTS, *_INTERVAL, "note", "fid", "geom") else name


def _count_cells(row: ImageRow, intervals: bool) -> list[object]:
    figures = map(_figure, (row.heads, row.area_m2, row.heads_per_m2, row.scale))
    ends = (safe_text(row.note), *_interval_cells(row, intervals))
    return [safe_path(row.name), *figures, row.status, *ends]


def _interval_cells(row: Row, intervals: bool) -> Sequence[object]:
    return (row.interval or ("", "")) if intervals else ()


def _figure(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.6g}"
