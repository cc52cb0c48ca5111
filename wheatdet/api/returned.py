"""What the Python calls return: results that draw themselves, and go into pandas."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import numpy as np
from PIL import Image

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.figures import Figures
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import open_frame, video_scale
from wheatdet.counting.review.crosschecks import PhotoStats, scale_doubts
from wheatdet.counting.review.reasons import Reason
from wheatdet.counting.sources import ImageSource
from wheatdet.errors import UserError
from wheatdet.reports import overlays
from wheatdet.reports.attention import figure_of
from wheatdet.reports.columns import image_columns, plot_columns
from wheatdet.reports.genotype_tables import as_in_csv, genotype_tables
from wheatdet.reports.walk_picture import draw_walk, from_preview
from wheatdet.results.summary import Summary
from wheatdet.trials.genotypes import analyse
from wheatdet.trials.rows import ImageRow

if TYPE_CHECKING:
    from pandas import DataFrame

    from wheatdet.counting.videos import CountedVideo

_Table = Literal["images", "plots", "trial", "genotypes"]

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
        return _pandas().DataFrame(
            own | ({"class": np.array(self.classes, str)} if self.model_classes else {})
        )

    def _repr_html_(self) -> str | None:
        return _as_html(self)


@dataclass(frozen=True, eq=False, repr=False)
class VideoCount:
    """Each piece of its ground counts once. A frame's own count is of all that it shows."""

    frames: dict[float, ImageCount]  # those that were chosen, by their second
    figures: Figures
    reasons: tuple[Reason, ...]
    model_classes: tuple[str, ...]
    _video: "CountedVideo"

    @classmethod
    def of(cls, counter: HeadCounter, path: Path, ground: GroundScale) -> Self:
        from wheatdet.counting.videos import count_video  # OpenCV is slow to import

        (ground, doubts), classes = video_scale(ground), counter.info.classes
        video = count_video(counter, path, ground)
        figures, first = video.walk.figures(counter.spread), video.frames[0].count
        head_size = first.gsd_mm and first.gsd_mm / video.typical("fitting_gsd_mm")
        doubts += scale_doubts(
            [PhotoStats(figures.heads, head_size, ground, first.size, video.reasons)]
        ).values()
        frames = {
            x.time / 1000: ImageCount.of(
                x.count, partial(open_frame, path.absolute(), x.time), classes
            )
            for x in video.frames
        }
        return cls(frames, figures, (*doubts, *video.reasons), tuple(classes), video)

    count = property(lambda self: self.figures.heads)
    area_m2 = property(lambda self: self.figures.area_m2)
    heads_per_m2 = property(lambda self: self.figures.heads_per_m2)
    interval = property(lambda self: self.figures.interval)
    status = property(lambda self: self.row().status)
    note = property(lambda self: self.row().note)

    def row(self, name: str = "") -> ImageRow:
        scale = self._video.typical("scale")
        return ImageRow(name=name, figures=self.figures, reasons=self.reasons, scale=scale)

    def plot(self) -> Image.Image:
        """The whole walk, with a dot on each head."""
        frames = self._video.frames
        width = frames[0].count.size[0]
        return draw_walk(
            self._video.walk, lambda x: from_preview(frames[x].preview, width), self.model_classes
        )[0]

    def to_pandas(self) -> "DataFrame":
        """A row for each head that counts, in the pixels of the frame at its `second`."""
        parts = zip(self.frames.items(), self._video.walk.parts, strict=True)
        own = (
            frame.to_pandas().assign(second=second)[part.holds_heads(frame.boxes)]
            for (second, frame), part in parts
            if part
        )
        return _pandas().concat(own, ignore_index=True)

    def _repr_html_(self) -> str | None:
        return _as_html(self)

    def __repr__(self) -> str:
        return f"VideoCount(count={self.count}, status={self.status!r}, note={self.note!r})"


class ImageCounts(dict[Path, ImageCount | VideoCount]):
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

    def to_pandas(self, table: _Table = "images") -> "DataFrame":
        """The rows of `counts.csv`, or of the CSV file that is named."""
        if table == "images":
            return _frame(image_columns(self), self.images)
        if table not in get_args(_Table):
            raise UserError(f"The table must be images, plots, trial or genotypes, not {table!r}.")
        if not self.plots:
            raise UserError("This count has no plots. Give it a layout, as plots=.")
        if table == "plots":
            return _frame(plot_columns(self), self.plots)
        if not (tables := genotype_tables(self, analyse(self.plots, figure_of(self)[1]))):
            raise UserError(f"There is no {table} table, because the layout repeats no genotype.")
        titles, *rows = as_in_csv(table, tables[table])
        return _pandas().DataFrame(
            [[np.nan if x is None else x for x in row] for row in rows], columns=titles
        )

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _as_html(result: ImageCount | VideoCount) -> str | None:
    """With None, as when the file has gone, a notebook shows the plain text."""
    try:
        (picture := result.plot()).thumbnail((_IN_A_NOTEBOOK, _IN_A_NOTEBOOK))
    except UserError:
        return None
    words = f"{result.count} heads" + (f"; to review: {result.note}" if result.note else "")
    return f'<p>{html.escape(words)}</p><img src="{overlays.as_data_url(picture)}" alt="">'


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
