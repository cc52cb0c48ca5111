"""Each column of the results, once: for the CSV files, the workbook and the GeoPackage."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

from wheatdet.results.summary import Summary
from wheatdet.trials.rows import ImageRow, PlotRow, Row

Cell = str | float | bool | None
AnyRow = TypeVar("AnyRow", bound=Row, contravariant=True)


@dataclass(frozen=True)
class Column(Generic[AnyRow]):
    name: str
    kind: type[Cell]
    value: Callable[[AnyRow], Cell]
    meaning: str  # with its unit
    needs: Callable[[Summary], bool] = lambda _: True


def _own(name: str, kind: type[Cell], meaning: str) -> Column[Row]:
    return Column(name, kind, attrgetter(name), meaning)


def _figure(name: str, kind: type[Cell], meaning: str) -> Column[Row]:
    """A field of `Figures`, which also says how it adds up over a plot."""
    return Column(name, kind, lambda x: getattr(x.figures, name, None), meaning)


def _end(name: str, end: int, meaning: str) -> Column[Row]:
    def value(row: Row) -> int | None:
        return row.figures.interval[end] if row.figures and row.figures.interval else None

    return Column(name, int, value, meaning, lambda x: x.has_intervals)


def _ears(name: str, part: int, meaning: str) -> Column[PlotRow]:
    def value(row: PlotRow) -> float | None:
        return row.ears[part] if row.ears else None

    return Column(name, float, value, meaning)


def _of_class(name: str) -> Column[Row]:
    def value(row: Row) -> int | None:
        return row.figures.classes.get(name, 0) if row.figures else None

    return Column(f"class_{name}", int, value, f"The heads of the class {name}.")


def _codes(row: Row) -> str:
    return " ".join(dict.fromkeys(x.code for x in row.reasons))


_FIGURES = (
    _figure("heads", int, "Visible heads, with a person's corrections."),
    _own("area_m2", float, "The ground that they stand on, in square metres."),
    _figure("heads_per_m2", float, "Over that area. A head that is cut adds only its share."),
)
_STATUS = _own("status", str, "ok, review, failed or excluded.")
_NOTE = _own("note", str, "Why it is not ok.")
_INTERVAL = (
    _end("heads_low", 0, "The low end of a 90% interval."),
    _end("heads_high", 1, "Its high end."),
)
_CORRECTED = (
    _figure("model_heads", int, "The heads before a person's corrections."),
    _own("checked", bool, "Whether a person has checked the heads."),
)
_LAST: tuple[Column[Row], ...] = (  # a new column goes here, so that the others keep their places
    Column("reasons", str, _codes, "The codes behind note."),
    _own("usable", bool, "Whether the figure may be analysed, also where it is to review."),
)

OF_IMAGES: tuple[Column[ImageRow], ...] = (
    Column("image", str, attrgetter("name"), "The photo, the video or the mosaic."),
    *_FIGURES,
    _own("scale", float, "The factor by which it was resized for the network."),
    *(_STATUS, _NOTE, *_INTERVAL, *_CORRECTED),
    Column("plot", str, attrgetter("plot"), "The plot that it is of.", lambda x: x.is_placed),
    Column("date", str, attrgetter("date"), "The day it was taken.", lambda x: x.is_placed),
    *_LAST,
)
OF_PLOTS: tuple[Column[PlotRow], ...] = (
    _own("date", str, "The day it was taken."),
    Column("photos", int, attrgetter("photo_count"), "How many photos and videos it is from."),
    *_FIGURES,
    _own("coverage", float, "The share of the plot, or of its photos, that was counted."),
    *(_STATUS, *_INTERVAL, _NOTE, *_CORRECTED, *_LAST),
)
_OF_EARS = (
    _ears("ears_per_m2", 0, "All ears, hidden ones too, as the ground counts suggest."),
    _ears("ears_low", 1, "The low end of its 90% interval."),
    _ears("ears_high", 2, "Its high end."),
)


def image_columns(summary: Summary) -> list[Column[ImageRow]]:
    return [*(x for x in OF_IMAGES if x.needs(summary)), *map(_of_class, summary.classes)]


def plot_columns(summary: Summary) -> list[Column[PlotRow]]:
    return [*layout_columns(summary), *(x for x in _results(summary) if x.needs(summary))]


def _results(summary: Summary) -> list[Column[PlotRow]]:
    ears = () if summary.ear_lines is None else _OF_EARS
    return [*OF_PLOTS, *ears, *map(_of_class, summary.classes)]


def layout_columns(summary: Summary) -> list[Column[PlotRow]]:
    """Each keeps its name, unless a result has it or a GeoPackage reserves it."""

    def column(title: str) -> Column[PlotRow]:
        name = f"plot_{title}" if title.lower() in taken else title
        return Column(name, str, lambda row: row.attributes[title], "")

    taken = {*(x.name.lower() for x in _results(summary)), "fid", "geom"}
    return list(map(column, summary.plots[0].attributes))


def cells(columns: Sequence[Column[AnyRow]], rows: Sequence[AnyRow]) -> Iterator[list[Cell]]:
    """As a table shows them."""
    for row in rows:
        values = (column.value(row) for column in columns)
        yield ["yes" if x is True else "no" if x is False else x for x in values]
