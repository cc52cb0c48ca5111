"""The Counter: a model and its settings, which turn one picture into a Count."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from wheatdet.counting import trust
from wheatdet.counting.engines import make_engine
from wheatdet.counting.ground import Ground, require_countable
from wheatdet.counting.scale import find_scale
from wheatdet.counting.scanner import Scanner
from wheatdet.counting.sources import Source
from wheatdet.data.boxes import Detections
from wheatdet.data.images import ImageError
from wheatdet.errors import UserError
from wheatdet.metrics.intervals import count_interval
from wheatdet.models.architecture import SCORE_FLOOR
from wheatdet.models.model_file import ModelFile

Status = Literal["ok", "review", "failed"]

_SCALE_LIMITS = (0.005, 8.0)


@dataclass(frozen=True, eq=False)
class Count:
    """Boxes are x1 y1 x2 y2 in pixels of the upright, full-size image."""

    candidates: Detections  # those below the threshold too
    threshold: float
    scale: float  # the factor by which the image was resized for the network
    area_m2: float | None
    note: str  # why the count is doubtful; empty if it is not
    interval: tuple[int, int] | None = None  # 90%, with a model from `wheatdet calibrate`

    @cached_property
    def heads(self) -> Detections:
        return self.candidates.above(self.threshold)

    @property
    def boxes(self) -> np.ndarray:
        return self.heads.boxes

    @property
    def scores(self) -> np.ndarray:
        return self.heads.scores

    @property
    def count(self) -> int:
        return len(self.heads)

    @property
    def heads_per_m2(self) -> float | None:
        return self.count / self.area_m2 if self.area_m2 else None

    @property
    def status(self) -> Status:
        return "review" if self.note else "ok"

    def __repr__(self) -> str:
        return f"Count(count={self.count}, status={self.status!r}, note={self.note!r})"


class Counter:
    def __init__(
        self,
        model: ModelFile,
        threshold: str | float = "count",
        scale: str | float = "auto",
        tile: int | None = None,
        tta: bool = False,
        device: str = "auto",
    ) -> None:
        self.model, self.info = model, model.info
        self.threshold = _named_or_number(
            "threshold", threshold, model.info.thresholds, SCORE_FLOOR, 1
        )
        names = {"auto": math.nan, "native": model.info.scale}
        factor = _named_or_number("scale", scale, names, *_SCALE_LIMITS)
        self.fixed_scale = None if scale == "auto" else factor
        self.scanner = Scanner(make_engine(model, device), model.info, tile, tta)
        # The spread was measured at the calibrated threshold, and holds nowhere else.
        self.spread = model.info.count_spread if threshold == "count" else None

    def settings(self) -> dict[str, object]:
        """All that decides a count."""
        return {
            "model": self.model.fingerprint(),
            "threshold": self.threshold,
            "scale": self.fixed_scale or "auto",
            "tile": self.scanner.side,
            "tta": self.scanner.tta,
            "engine": self.scanner.engine.name,
        }

    def scale_at(self, gsd_mm: float) -> float:
        require_countable(gsd_mm)
        return self.fixed_scale or float(f"{self.info.scale * gsd_mm / self.info.gsd_mm:.4g}")

    def count(self, source: Source, ground: Ground | None = None) -> Count:
        """A picture that knows its own resolution needs no `ground`, and overrules it."""
        gsd_mm = _resolution(source, ground or Ground())
        if gsd_mm is None and self.fixed_scale is None:
            fit = find_scale(self.scanner, source)
            scale, candidates, fits = fit.scale, fit.detections, fit.evidence.plausible_size
        else:
            scale = self.scale_at(gsd_mm) if gsd_mm else self.fixed_scale or self.info.scale
            candidates, fits = None, True
        if candidates is None:
            candidates = self.scanner.scan(source, scale)
        area_m2 = None
        if gsd_mm:
            area_m2 = math.prod(source.size) * source.valid_share(scale) * (gsd_mm / 1000) ** 2
        elif self.fixed_scale is None:  # a guess, good for a warning but never for an area
            gsd_mm = self.info.gsd_mm * scale / self.info.scale
        doubts = [] if fits else [trust.NO_SCALE_FITS]
        count = self.judge(candidates, scale, gsd_mm, area_m2, doubts)
        return replace(count, candidates=candidates.moved(factor=source.to_stored))

    def judge(
        self,
        candidates: Detections,
        scale: float,
        gsd_mm: float | None,
        area_m2: float | None,
        doubts: list[str],
    ) -> Count:
        doubts = doubts or trust.doubts(candidates, scale, gsd_mm, self.info)
        heads = len(candidates.above(self.threshold))
        interval = count_interval(heads, self.spread) if self.spread else None
        return Count(candidates, self.threshold, scale, area_m2, "; ".join(doubts), interval)


def _resolution(source: Source, ground: Ground) -> float | None:
    try:
        if gsd_mm := source.gsd_mm or ground.gsd_of(source.size, source.path):
            require_countable(gsd_mm)
    except UserError as error:
        if source.path is None or isinstance(error, ImageError):
            raise
        raise UserError(f"{source.path}: {error}") from error
    return gsd_mm


def _named_or_number(
    option: str, value: str | float, names: dict[str, float], low: float, high: float
) -> float:
    try:
        number = names[value] if isinstance(value, str) and value in names else float(value)
    except ValueError:
        number = math.nan
    if value not in names and not low <= number <= high:
        raise UserError(
            f"The {option} must be {', '.join(names)} or a number from {low} to {high}: {value}."
        )
    return number
