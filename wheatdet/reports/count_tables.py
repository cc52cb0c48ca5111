"""The tables of a count."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from wheatdet.counting.rows import ImageRow, PlotRow, Row
from wheatdet.data.boxes import Detections
from wheatdet.data.tables.cells import as_csv, safe_path, safe_text
from wheatdet.trials.quadrat_files import CORNERS

_COUNTS = ("image", "heads", "area_m2", "heads_per_m2", "scale", "status", "note")
_PLOTS = ("date", "photos", "heads", "area_m2", "heads_per_m2", "coverage", "status")
_INTERVAL = ("heads_low", "heads_high")
_CORRECTED = ("model_heads", "checked")

Cells = Sequence[str | float | None]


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


def count_table(rows: Sequence[ImageRow], intervals: bool, placed: bool) -> Iterator[Cells]:
    """The titles, then the rows. `placed` adds each photo's plot and date."""
    yield [*_COUNTS, *_INTERVAL * intervals, *_CORRECTED, *("plot", "date") * placed]
    for row in rows:
        figures = (row.heads, row.area_m2, row.heads_per_m2, row.scale, row.status, row.note)
        yield [
            row.name,
            *figures,
            *_interval(row, intervals),
            *_corrected(row),
            *(row.plot, row.date) * placed,
        ]


def plot_table(rows: Sequence[PlotRow], intervals: bool) -> Iterator[Cells]:
    own = list(map(own_column, rows[0].attributes))
    yield [*own, *_PLOTS, *_INTERVAL * intervals, "note", *_CORRECTED]
    for row in rows:
        figures = (
            row.date,
            row.photo_count,
            row.heads,
            row.area_m2,
            row.heads_per_m2,
            row.coverage,
        )
        ends = (*_interval(row, intervals), row.note, *_corrected(row))
        yield [*row.attributes.values(), *figures, row.status, *ends]


def count_lines(
    rows: Sequence[ImageRow], intervals: bool, header: bool = False, placed: bool = False
) -> bytes:
    table = islice(count_table(rows, intervals, placed), not header, None)
    return as_csv(([safe_path(str(x[0])), *map(_text, x[1:])] for x in table), header)


def plot_lines(rows: Sequence[PlotRow], intervals: bool) -> bytes:
    return as_csv(map(_text, row) for row in plot_table(rows, intervals))


def quadrat_lines(rows: Sequence[ImageRow]) -> bytes:
    lines = ([safe_path(x.name), *chain(*x.frame.corners), x.frame.source] for x in rows if x.frame)
    return as_csv([["image", *CORNERS, "source"], *lines])


def skipped_lines(skipped: Mapping[Path, str]) -> bytes:
    return as_csv([("file", "reason"), *((safe_path(x.as_posix()), skipped[x]) for x in skipped)])


def own_column(name: str) -> str:
    """A plot file's column keeps its name unless a result has it, or GeoPackage reserves it."""
    taken = (*_PLOTS, *_INTERVAL, *_CORRECTED, "note", "fid", "geom")
    return f"plot_{name}" if name.lower() in taken else name


def _interval(row: Row, intervals: bool) -> Sequence[int | None]:
    return (row.interval or (None, None)) if intervals else ()


def _corrected(row: Row) -> Cells:
    return [row.model_heads, "yes" if row.checked else "no"]


def _text(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return safe_text(value) if isinstance(value, str) else "" if value is None else str(value)
