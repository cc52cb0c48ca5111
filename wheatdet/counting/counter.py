"""A model and its settings, which turn one picture into a Count."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from PIL import Image

from wheatdet.counting.camera import Doubt
from wheatdet.counting.cut_heads import completed
from wheatdet.counting.engines import Engine
from wheatdet.counting.ensemble import engine_for
from wheatdet.counting.figures import Figures
from wheatdet.counting.ground import GroundScale, require_countable
from wheatdet.counting.predictor import TiledPredictor
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.quadrat.surround import looked_at, window_around
from wheatdet.counting.review import quality, trust
from wheatdet.counting.review.evidence import detection_stats
from wheatdet.counting.review.reasons import Reason, because, note_of
from wheatdet.counting.scale import find_scale
from wheatdet.counting.sources import ImageSource, ground_of, thumbnail_of
from wheatdet.counting.tilt import tilt_doubts
from wheatdet.data.boxes import Detections, centres
from wheatdet.data.images.reading import ImageError
from wheatdet.data.images.resampling import Window
from wheatdet.errors import UserError
from wheatdet.models.architecture import SCORE_FLOOR
from wheatdet.models.model_file import ModelFile

_SCALE_LIMITS = (0.005, 8.0)
_GLANCE = 320  # pixels; a frame that the user did not mention is looked for only this closely
_MOST_OF_THE_PHOTO = 0.8
_LARGEST_SEARCHED = 2100  # pixels of the longer side; a huge photo is seldom counted so finely
_NEAR_SCALE = 0.03
_FAINTEST = 0.1  # the score of the weakest candidate that is kept for a person to accept


def inside(found: Detections, quadrat: Quadrat | None) -> Detections:
    return found[quadrat.holds(centres(found.boxes))] if quadrat else found


@dataclass(frozen=True, eq=False)
class Count:
    """Boxes are x1 y1 x2 y2 in pixels of the upright, full-size image."""

    candidates: Detections  # those below the threshold too
    threshold: float
    scale: float  # the factor by which the image was resized for the network
    figures: Figures
    reasons: tuple[Reason, ...]  # why the count is doubtful
    gsd_mm: float | None
    fitting_gsd_mm: float  # at which its heads would be as large as the training heads
    confidence: float
    ground: Window  # the box around the part of the picture that is not blank
    ground_pixels: float = 0.0
    size: tuple[int, int] = (0, 0)
    thumbnail: bytes = b""
    quadrat: Quadrat | None = None  # if it is doubtful, there is no area
    looked: Window | None = None  # the part around it that has candidates; None is all

    def kept_candidates(self) -> Detections:
        """The heads, and the weaker candidates that a person may still accept."""
        return self.candidates.above(min(_FAINTEST, self.threshold))

    @property
    def counted(self) -> Detections:
        """The candidates inside the quadrat, if there is one."""
        return inside(self.candidates, self.quadrat if self.area_m2 else None)

    @cached_property
    def heads(self) -> Detections:
        return self.counted.above(self.threshold)

    @property
    def boxes(self) -> np.ndarray:
        return self.heads.boxes

    @property
    def scores(self) -> np.ndarray:
        return self.heads.scores

    @property
    def classes(self) -> list[str]:
        """Each head's, from a model that has classes."""
        return self.heads.class_names()

    @property
    def count(self) -> int:
        return len(self.heads)

    @property
    def area_m2(self) -> float | None:
        return self.figures.area_m2

    @property
    def heads_per_m2(self) -> float | None:
        return self.figures.heads_per_m2

    @property
    def interval(self) -> tuple[int, int] | None:
        return self.figures.interval

    @property
    def head_size(self) -> float | None:
        """On the ground, over the training heads'."""
        return self.gsd_mm and self.gsd_mm / self.fitting_gsd_mm

    @property
    def note(self) -> str:
        return note_of(self.reasons)

    @property
    def status(self) -> Literal["ok", "review"]:
        return "review" if self.reasons else "ok"

    def __repr__(self) -> str:
        return f"Count(count={self.count}, status={self.status!r}, note={self.note!r})"


class HeadCounter:
    def __init__(
        self,
        model: ModelFile,
        threshold: str | float = "count",
        scale: str | float = "auto",
        tile: int | None = None,
        tta: bool = False,
        device: str | Engine = "auto",
    ) -> None:
        """In place of a device, an engine that already holds the network."""
        self.model, self.info = model, model.info
        self.options = {"threshold": threshold, "scale": scale, "tile": tile, "tta": tta}
        self.threshold = _named_or_number(
            "threshold", threshold, model.info.thresholds, SCORE_FLOOR, 1
        )
        names = {"auto": math.nan, "native": model.info.scale}
        factor = _named_or_number("scale", scale, names, *_SCALE_LIMITS)
        self.fixed_scale = None if scale == "auto" else factor
        engine = engine_for(model, device, threshold) if isinstance(device, str) else device
        self.predictor = TiledPredictor(engine, model.info, tile, tta)
        # The spread was measured at the calibrated threshold, and holds nowhere else.
        self.spread = model.info.count_spread if threshold == "count" else None
        self.rule = model.info.threshold_rule if threshold == "count" else None

    def threshold_for(self, candidates: Detections, network_pixels: float) -> float:
        """For the ground, of that area, that these are all the candidates of."""
        room = network_pixels / self.info.head_px**2
        return self.threshold * (self.rule.factor(candidates.scores, room) if self.rule else 1)

    def scale_at(self, gsd_mm: float) -> float:
        require_countable(gsd_mm)
        return self.fixed_scale or float(f"{self.info.scale * gsd_mm / self.info.gsd_mm:.4g}")

    def count(
        self,
        picture: ImageSource,
        ground: GroundScale | None = None,
        quadrat: Quadrat | None = None,
    ) -> Count:
        """A picture that knows its own resolution needs no `ground`, and overrules it.

        `quadrat` holds the corners that the user gave. Whether the scale fits the heads is left to
        `crosschecks`, which sees all of a job's pictures.
        """
        try:
            return self._count(
                picture, GroundScale() if picture.gsd_mm or not ground else ground, quadrat
            )
        except UserError as error:
            if picture.path is None or isinstance(error, ImageError):
                raise
            raise UserError(f"{picture.path}: {error}") from error

    def _count(self, picture: ImageSource, ground: GroundScale, quadrat: Quadrat | None) -> Count:
        candidates, fits, head_px = None, True, self.info.head_px
        gsd_mm, doubts = self._resolution(picture, ground)
        reasons: list[Reason] = []
        if size := ground.quadrat_m:
            # Decoded finely enough for the likeliest scale, it need not be decoded again.
            quadrat = quadrat or _find_quadrat(picture, self.fixed_scale or self.info.scale)
            sound, reasons = (
                quadrat.judge(size, picture.size) if quadrat else (False, [because("no_frame")])
            )
            gsd_mm = quadrat.gsd_mm(size) if quadrat and sound else None
        bounds = quadrat if gsd_mm and size else None
        source = quality.Sampled(picture, bounds.corners if bounds else None)
        if gsd_mm is None and self.fixed_scale is None:
            fit = find_scale(self.predictor, source)
            scale, candidates, fits = fit.scale, fit.detections, fit.evidence.plausible_size
        else:
            scale = self.scale_at(gsd_mm) if gsd_mm else self.fixed_scale or self.info.scale
        exact = scale
        if bounds and not self.fixed_scale:
            scale = _without_resizing(scale)
        part = window_around(bounds, picture.size, scale, head_px) if bounds else None
        if candidates is None:
            candidates = self.predictor.scan(source, scale, part)
        overview = picture.overview(scale)
        pixels, window = ground_of(overview, picture.size)
        area_m2 = pixels * (gsd_mm / 1000) ** 2 if gsd_mm else None
        if bounds:
            candidates = completed(candidates, bounds.corners, head_px / scale)
            reasons += _cover_doubts(overview, picture.size, bounds)
        # Heads that the bars cut score low, which says nothing of the stand.
        stand = bounds.inset(head_px / scale / 2) if bounds else None
        room = (stand.pixels if stand else pixels) * scale**2
        count = self.make_count(
            inside(candidates, bounds),
            self.threshold_for(inside(candidates, stand), room),
            scale,
            gsd_mm,
            size.area_m2 if size and bounds else area_m2,
            None if bounds else window,
            source.sums_at(scale),
            fits,
        )
        reasons += [x.reason for x in doubts if x.stands(count.head_size or 1)]
        if gsd_mm and ground and not size:  # a frame holds its own area from any angle
            reasons += tilt_doubts(picture.path)
        seen = _find_quadrat(picture, scale, _GLANCE) if ground.area_m2 else None
        if seen and seen.pixels < _MOST_OF_THE_PHOTO * pixels:
            reasons.append(because("unused_frame", seen.pixels / pixels))
        if picture.unread_pages:
            reasons.append(because("unread_pages", picture.unread_pages + 1))
        return replace(
            count,
            candidates=candidates.moved(factor=picture.to_stored),
            reasons=(*reasons, *count.reasons),
            ground=window,
            ground_pixels=pixels,
            size=picture.size,
            thumbnail=thumbnail_of(overview, picture.size, exact if exact != scale else None),
            quadrat=quadrat,
            looked=looked_at(part, picture.size, scale, head_px) if part else None,
        )

    def make_count(
        self,
        candidates: Detections,
        threshold: float,
        scale: float,
        gsd_mm: float | None,
        area_m2: float | None,
        edge: Window | None,
        samples: np.ndarray,
        fits: bool = True,
    ) -> Count:
        """`samples` are from `quality.sample`. `fits` is false if no scale suited the picture."""
        info, heads = self.info, candidates.above(threshold)
        seen = detection_stats(candidates, scale, info)
        # Without a resolution there is a guess, good for a warning but never for an area.
        implied_mm = info.gsd_mm * scale / info.scale
        likely_mm = gsd_mm or (None if self.fixed_scale else implied_mm)
        reasons = quality.faults(samples, scale, seen.confidence, len(heads))
        if self.fixed_scale and not seen.plausible_size:
            reasons.append(because("odd_heads", "larger" if seen.size > 1 else "smaller"))
        own = threshold if self.rule else None
        reasons += (
            trust.review_reasons(candidates, own, seen, likely_mm, info)
            if fits
            else [because("no_scale_fits")]
        )
        return Count(
            candidates,
            threshold,
            scale,
            Figures.of(heads, area_m2, edge, info.head_px / scale, self.spread),
            tuple(reasons),
            gsd_mm,
            implied_mm / seen.size,
            seen.confidence,
            edge or (0, 0, 0, 0),
        )

    def _resolution(
        self, picture: ImageSource, ground: GroundScale
    ) -> tuple[float | None, list[Doubt]]:
        if picture.gsd_mm:
            return picture.gsd_mm, []
        gsd_mm, doubts = ground.gsd_of(math.prod(picture.size), picture.path)
        if gsd_mm and ground.area_m2:  # which is of the ground, without any blank border
            pixels, _ = ground_of(picture.overview(self.scale_at(gsd_mm)), picture.size)
            return ground.gsd_of(max(pixels, 1), picture.path)
        return gsd_mm, doubts


def _find_quadrat(picture: ImageSource, scale: float, side: int | None = None) -> Quadrat | None:
    from wheatdet.counting.quadrat.finder import SIDE, find_quadrat  # OpenCV is slow to import

    if side:
        return find_quadrat(picture.overview(scale), picture.size, side)
    least, most = (x / max(picture.size) for x in (SIDE, _LARGEST_SEARCHED))
    return find_quadrat(picture.overview(min(max(least, min(scale, most)), 1)), picture.size)


def _without_resizing(scale: float) -> float:
    """A half or a quarter comes straight from a JPEG, and heads differ far more than this."""
    nearest = 2.0 ** round(math.log2(scale))
    return nearest if abs(scale / nearest - 1) <= _NEAR_SCALE else scale


def _cover_doubts(overview: Image.Image, size: tuple[int, int], quadrat: Quadrat) -> list[Reason]:
    from wheatdet.counting.quadrat.cover import MOST_COVERED, covered_share

    share = covered_share(overview, size, quadrat)
    return [because("frame_covered", round(share, 2))] if share > MOST_COVERED else []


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
