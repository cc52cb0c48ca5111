"""What the Python calls return: results that draw themselves, and go into pandas."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from PIL import Image

from wheatdet.counting.counter import Count
from wheatdet.counting.sources import ImageSource
from wheatdet.errors import UserError
from wheatdet.reports import overlays
from wheatdet.reports.columns import image_columns, plot_columns
from wheatdet.results.summary import Summary
from wheatdet.trials.rows import ImageRow

if TYPE_CHECKING:
    from pandas import DataFrame

_IN_A_NOTEBOOK = 1024  # pixels
_TYPES = {int: "Int64", float: "float64", bool: "bool"}  # a missing count is not 0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImageCount(Count):
    model_classes: tuple[str, ...]
    source: Callable[[], ImageSource] = field(repr=False)  # a file is not kept in memory

    @classmethod
    def of(cls, count: Count, source: Callable[[], ImageSource], classes: list[str]) -> Self:
        return cls(**_values(count), model_classes=tuple(classes), source=source)

    def row(self, name: str = "") -> ImageRow:
        own = {x: getattr(self, x) for x in ("figures", "reasons", "scale", "quadrat")}
        return ImageRow(name=name, **own)

    def plot(self) -> Image.Image:
        """The picture with its heads drawn, as `--overlays` writes it."""
        heads = self.heads.moved(factor=1 / (source := self.source()).to_stored)
        return overlays.overlay(source, heads, self.row(), self.model_classes)

    def to_pandas(self) -> "DataFrame":
        """A row for each head, as in `detections.csv`."""
        own = dict(zip(("x1", "y1", "x2", "y2"), self.boxes.T, strict=True)) | {
            "score": self.scores
        }
        return _pandas().DataFrame(own | ({"class": self.classes} if self.model_classes else {}))

    def _repr_html_(self) -> str:
        (picture := self.plot()).thumbnail((_IN_A_NOTEBOOK, _IN_A_NOTEBOOK))
        words = f"{self.count} heads" + (f"; to review: {self.note}" if self.note else "")
        return f'<p>{html.escape(words)}</p><img src="{overlays.as_data_url(picture)}" alt="">'


class ImageCounts(dict[Path, ImageCount]):
    def to_pandas(self) -> "DataFrame":
        """A row for each file, as in `counts.csv`."""
        first, rows = next(iter(self.values())), [y.row(x.as_posix()) for x, y in self.items()]
        has = {"has_intervals": bool(first.interval), "classes": first.model_classes}
        return _frame(image_columns(Summary({}, {}, [], [], [], **has)), rows)  # type: ignore[arg-type]


@dataclass(frozen=True)
class JobSummary(Summary):
    @classmethod
    def of(cls, summary: Summary) -> Self:
        return cls(**_values(summary))

    def to_pandas(self, table: Literal["images", "plots"] = "images") -> "DataFrame":
        """The rows of `counts.csv`, or of `plots.csv`."""
        if table == "images":
            return _frame(image_columns(self), self.images)
        if table != "plots":
            raise UserError(f"The table must be images or plots, not {table!r}.")
        if not self.plots:
            raise UserError("This count has no plots. Give it a layout, as plots=.")
        return _frame(plot_columns(self), self.plots)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _values(instance: Any) -> dict[str, Any]:
    return {x.name: getattr(instance, x.name) for x in fields(instance)}


def _frame(columns: list[Any], rows: list[Any]) -> "DataFrame":
    series = _pandas().Series
    return _pandas().DataFrame(
        {x.name: series(list(map(x.value, rows)), dtype=_TYPES.get(x.kind)) for x in columns}
    )


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise UserError("This needs pandas: pip install pandas") from None
    return pandas
