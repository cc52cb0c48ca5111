"""What a count reports for each image and each plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from wheatdet.counting.figures import Figures
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.review.reasons import Reason, note_of
from wheatdet.trials.layout import PlotKey
from wheatdet.walks.parts import Outline

Status = Literal["ok", "review", "failed", "excluded"]


class Ears(NamedTuple):
    """Per square metre, hidden ones too, with a 90% interval."""

    per_m2: float
    low: float
    high: float


class Row(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    figures: Figures | None = None  # None, never 0, where nothing was counted
    reasons: tuple[Reason, ...] = ()
    checked: bool = False
    excluded: bool = False
    date: str = ""

    @property
    def heads(self) -> int | None:
        return self.figures.heads if self.figures else None

    @property
    def model_heads(self) -> int | None:
        return self.figures.model_heads if self.figures else None

    @property
    def area_m2(self) -> float | None:
        return self.figures.area_m2 if self.figures else None

    @property
    def heads_per_m2(self) -> float | None:
        return self.figures.heads_per_m2 if self.figures else None

    @property
    def status(self) -> Status:
        if self.excluded:
            return "excluded"
        return "failed" if self.figures is None else "review" if self.reasons else "ok"

    @property
    def note(self) -> str:
        return note_of(self.reasons)

    @property
    def usable(self) -> bool:
        """Whether its figure may be analysed."""
        return bool(self.figures) and not self.excluded and all(x.kind.usable for x in self.reasons)


class ImageRow(Row, frozen=True, kw_only=True, eq=False):
    name: str  # its path as it was typed, and its page in a file that holds several
    scale: float | None = None
    gsd_mm: float | None = None
    quadrat: Quadrat | None = None  # a doubtful one too, and then there is no area
    duplicate_of: str = ""
    plot: str = ""
    crop: tuple[Outline, ...] = ()  # the areas that a person marked; none is all

    @property
    def path(self) -> Path:
        return Path(self.name.partition("#page=")[0])

    @property
    def usable(self) -> bool:
        return not self.duplicate_of and super().usable


class PlotRow(Row, frozen=True, kw_only=True, eq=False):
    key: PlotKey
    attributes: dict[str, str]
    photos: Sequence[ImageRow] = ()  # those that its figures come from
    overlaps: bool = False  # some of those show the same ground
    coverage: float | None = None  # the share of the plot, or of its photos, that was counted
    mosaic: str = ""
    ears: Ears | None = None  # from ground counts
    genotypes_by: str = ""  # as in the layout
    drawn_m2: float | None = None  # of its polygon, on a mosaic that could not be counted
    outline: np.ndarray | None = None  # (N, 2) in the mosaic's square pixels

    @property
    def area_m2(self) -> float | None:
        return self.figures.area_m2 if self.figures else self.drawn_m2

    @property
    def label(self) -> str:
        return self.key.label

    @property
    def name(self) -> str:
        return f"{self.label} ({self.date})" if self.date else self.label

    @property
    def visit(self) -> str:
        """Its site and date. Nothing is pooled over either."""
        return " ".join(filter(None, (self.key.site, self.date)))

    @property
    def photo_count(self) -> int:
        return int(self.figures is not None) if self.mosaic else len(self.photos)
