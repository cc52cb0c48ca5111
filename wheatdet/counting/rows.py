"""What a counting job reports for each image and each plot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from wheatdet.counting.counter import Count, Status, joined
from wheatdet.counting.quadrat.geometry import Quadrat


@dataclass(frozen=True, kw_only=True, eq=False)
class Row:
    heads: int | None = None  # None, never 0, where nothing was counted
    model_heads: int | None = None  # before a person's corrections
    heads_inside: float = 0.0  # each head that the frame cuts is taken by its share
    area_m2: float | None = None
    interval: tuple[int, int] | None = None
    note: str = ""  # why it failed or needs review
    area_note: str = ""  # the part of `note` that checking the heads does not settle
    checked: bool = False
    excluded: bool = False
    date: str = ""
    record: str = ""  # the key of its detections in the journal

    @property
    def status(self) -> Status | Literal["excluded"]:
        if self.excluded:
            return "excluded"
        return "failed" if self.heads is None else "review" if self.note else "ok"

    @property
    def heads_per_m2(self) -> float | None:
        return self.heads_inside / self.area_m2 if self.heads is not None and self.area_m2 else None

    def noted(self, note: str) -> Self:
        """With a doubt that is not about the heads."""
        if not note:
            return self
        return replace(self, note=joined(note, self.note), area_note=joined(note, self.area_note))


def figures_of(count: Count) -> dict[str, Any]:
    """A count as the fields of a row."""
    names = ("heads_inside", "area_m2", "interval", "note", "area_note")
    return dict.fromkeys(("heads", "model_heads"), count.count) | {
        x: getattr(count, x) for x in names
    }


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageRow(Row):
    path: Path
    page: int | None = None  # from 0, in a file that holds several pictures
    picture: str = ""  # the file's id, which it keeps when it is renamed
    scale: float | None = None
    size: tuple[int, int] | None = None
    frame: Quadrat | None = None  # a doubtful one too, and then there is no area
    confidence: float | None = None
    is_mosaic: bool = False
    repeats: str = ""  # the name of the image that this is a copy of
    taken: str = ""  # by its tags
    given_date: str = ""
    tagged_plot: str = ""
    codes: list[str] | None = None  # None until they have been looked for
    plot: str = ""

    @cached_property
    def name(self) -> str:
        return self.path.as_posix() + ("" if self.page is None else f"#page={self.page + 1}")


@dataclass(frozen=True, kw_only=True, eq=False)
class PlotRow(Row):
    attributes: dict[str, str]
    label: str  # its id, and its site where the id is used twice
    photos: Sequence[ImageRow] = ()  # those that its figures come from
    coverage: float | None = None  # the share of the plot, or of its photos, that was counted
    raster: Path | None = None
    outline: np.ndarray | None = None  # (N, 2) in the raster's square pixels

    @property
    def name(self) -> str:
        return f"{self.label} ({self.date})" if self.date else self.label

    @property
    def photo_count(self) -> int:
        return int(self.heads is not None) if self.raster else len(self.photos)
