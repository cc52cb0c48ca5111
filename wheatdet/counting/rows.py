"""What a counting job reports for each image and each plot."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from wheatdet.counting.counter import Count, Status


@dataclass(frozen=True, kw_only=True)
class Row:
    heads: int | None = None  # None, never 0, where nothing was counted
    heads_inside: float = 0.0  # each head that the frame cuts is taken by its share
    area_m2: float | None = None
    interval: tuple[int, int] | None = None
    note: str = ""  # why it failed or needs review

    @property
    def status(self) -> Status:
        return "failed" if self.heads is None else "review" if self.note else "ok"

    @property
    def heads_per_m2(self) -> float | None:
        return self.heads_inside / self.area_m2 if self.heads is not None and self.area_m2 else None

    def noted(self, note: str) -> Self:
        return replace(self, note="; ".join(filter(None, (note, self.note))))


def figures_of(count: Count) -> dict[str, Any]:
    """A count as the fields of a row."""
    names = ("heads_inside", "area_m2", "interval", "note")
    return {"heads": count.count} | {name: getattr(count, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class ImageRow(Row):
    path: Path
    page: int | None = None  # from 0, in a file that holds several pictures
    scale: float | None = None
    repeats: str = ""  # the name of the image that this is a copy of

    @property
    def name(self) -> str:
        return self.path.as_posix() + ("" if self.page is None else f"#page={self.page + 1}")


@dataclass(frozen=True, kw_only=True, eq=False)
class PlotRow(Row):
    attributes: dict[str, str]
    coverage: float | None = None  # the share of the plot, or of its photos, that was counted
    occasion: str = ""  # the date, site and so on that tell it from other rows of its plot
    raster: Path | None = None
    outline: np.ndarray | None = None  # (N, 2) in the raster's square pixels

    @property
    def name(self) -> str:
        named = [text for key, text in self.attributes.items() if "plot" in key.lower()]
        name = next(iter([*named, *self.attributes.values()]))
        return f"{name} ({self.occasion})" if self.occasion else name
