"""What a counting job reports for each image and each plot."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wheatdet.counting.counter import Count, Status


@dataclass(frozen=True, kw_only=True)
class Row:
    heads: int | None = None  # None, never 0, where nothing was counted
    area_m2: float | None = None
    interval: tuple[int, int] | None = None
    note: str = ""  # why it failed or needs review

    @property
    def status(self) -> Status:
        return "failed" if self.heads is None else "review" if self.note else "ok"

    @property
    def heads_per_m2(self) -> float | None:
        return self.heads / self.area_m2 if self.heads is not None and self.area_m2 else None


@dataclass(frozen=True, kw_only=True)
class ImageRow(Row):
    path: Path
    scale: float | None = None

    @property
    def name(self) -> str:
        return self.path.as_posix()

    @classmethod
    def of(cls, path: Path, count: Count) -> "ImageRow":
        return cls(
            path=path,
            heads=count.count,
            area_m2=count.area_m2,
            scale=count.scale,
            note=count.note,
            interval=count.interval,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class PlotRow(Row):
    attributes: dict[str, str]
    coverage: float | None = None  # the share of the plot, or of its photos, that was counted
    raster: Path | None = None
    outline: np.ndarray | None = None  # (N, 2) in the raster's square pixels

    @property
    def name(self) -> str:
        named = [text for key, text in self.attributes.items() if "plot" in key.lower()]
        return next(iter([*named, *self.attributes.values()]))
