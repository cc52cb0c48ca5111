"""A model and its settings, which turn one picture into a Count."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from PIL import Image

from wheatdet.counting.camera import Doubt
from wheatdet.counting.cut_heads import completed, shares_inside
from wheatdet.counting.engines import Engine, make_engine
from wheatdet.counting.ground import GroundScale, require_countable
from wheatdet.counting.predictor import TiledPredictor
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.review import quality, trust
from wheatdet.counting.review.crosschecks import PhotoStats
from wheatdet.counting.review.evidence import detection_stats
from wheatdet.counting.scale import find_scale
from wheatdet.counting.sources import ImageSource, ground_of, thumbnail_of
from wheatdet.data.boxes import Detections, centres
from wheatdet.data.images.reading import ImageError
from wheatdet.data.images.resampling import Window
from wheatdet.errors import UserError
from wheatdet.metrics.intervals import count_interval
from wheatdet.metrics.thresholds import threshold_factor
from wheatdet.models.architecture import SCORE_FLOOR
from wheatdet.models.model_file import ModelFile

Status = Literal["ok", "review", "failed"]

_SCALE_LIMITS = (0.005, 8.0)
_NO_FRAME = "no sampling frame was found, so there is no density"
_GLANCE = 320  # pixels; a frame that the user did not mention is looked for only this closely
_MOST_OF_THE_PHOTO = 0.8


def joined(*notes: str | None) -> str:
    return "; ".join(filter(None, notes))


def inside(found: Detections, frame: Quadrat | None) -> Detections:
    return found[frame.holds(centres(found.boxes))] if frame else found


@dataclass(frozen=True, eq=False)
class Count:
    """Boxes are x1 y1 x2 y2 in pixels of the upright, full-size image."""

    candidates: Detections  # those below the threshold too
    threshold: float
    scale: float  # the factor by which the image was resized for the network
    area_m2: float | None
    note: str  # why the count is doubtful; empty if it is not
    heads_inside: float  # the count, with each head that the frame cuts taken by its share
    head_size: float | None  # on the ground, over the training heads'; None without a scale
    interval: tuple[int, int] | None = None  # 90%, with a model from `wheatdet calibrate`
    sketch: bytes = b""
    area_note: str = ""  # the part of `note` that is about the scale or the area
    confidence: float = 0.0
    ground: Window = (0, 0, 0, 0)  # the box around the part of the picture that is not blank
    frame: Quadrat | None = None  # the quadrat; if it is doubtful, there is no area

    @property
    def counted(self) -> Detections:
        """The candidates inside the quadrat, if there is one."""
        return inside(self.candidates, self.frame if self.area_m2 else None)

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
    def count(self) -> int:
        return len(self.heads)

    @property
    def heads_per_m2(self) -> float | None:
        return self.heads_inside / self.area_m2 if self.area_m2 else None

    @property
    def traits(self) -> PhotoStats:
        # A scale that is in doubt already must not cast doubt on the other photos'.
        return PhotoStats(self.count, None if self.area_note else self.head_size, self.sketch.hex())

    @property
    def status(self) -> Status:
        return "review" if self.note else "ok"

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
        engine = make_engine(model, device) if isinstance(device, str) else device
        self.predictor = TiledPredictor(engine, model.info, tile, tta)
        # The spread was measured at the calibrated threshold, and holds nowhere else.
        self.spread = model.info.count_spread if threshold == "count" else None
        self.usual_score = model.info.usual_score if threshold == "count" else None

    def settings(self) -> dict[str, object]:
        """All that decides a count."""
        return {
            "model": self.model.fingerprint(),
            "threshold": self.threshold,
            "scale": self.fixed_scale or "auto",
            "tile": self.predictor.side,
            "tta": self.predictor.tta,
            "engine": self.predictor.engine.name,
        }

    def threshold_for(self, candidates: Detections, network_pixels: float) -> float:
        """For the ground, of that area, that these are all the candidates of."""
        room = network_pixels / self.info.head_px**2
        return self.threshold * threshold_factor(candidates.scores, self.usual_score, room)

    def scale_at(self, gsd_mm: float) -> float:
        require_countable(gsd_mm)
        return self.fixed_scale or float(f"{self.info.scale * gsd_mm / self.info.gsd_mm:.4g}")

    def count(
        self, picture: ImageSource, ground: GroundScale | None = None, frame: Quadrat | None = None
    ) -> Count:
        """A picture that knows its own resolution needs no `ground`, and overrules it.

        `frame` is the quadrat, where the user gave its corners.
        """
        try:
            return self._count(
                picture, GroundScale() if picture.gsd_mm or not ground else ground, frame
            )
        except UserError as error:
            if picture.path is None or isinstance(error, ImageError):
                raise
            raise UserError(f"{picture.path}: {error}") from error

    def _count(self, picture: ImageSource, ground: GroundScale, frame: Quadrat | None) -> Count:
        source, candidates, fits = quality.Sampled(picture), None, True
        gsd_mm, scale_doubts = self._resolution(picture, ground)
        if size := ground.quadrat_m:
            frame = frame or _find_quadrat(picture)
            if doubt := frame.doubt(size, picture.size) if frame else _NO_FRAME:
                scale_doubts = [Doubt(doubt)]
            elif frame:
                gsd_mm = frame.gsd_mm(size)
        if gsd_mm is None and self.fixed_scale is None:
            fit = find_scale(self.predictor, source)
            scale, candidates, fits = fit.scale, fit.detections, fit.evidence.plausible_size
        else:
            scale = self.scale_at(gsd_mm) if gsd_mm else self.fixed_scale or self.info.scale
        if candidates is None:
            candidates = self.predictor.scan(source, scale)
        overview = picture.overview(scale)
        pixels, window = ground_of(overview, picture.size)
        area_m2 = pixels * (gsd_mm / 1000) ** 2 if gsd_mm else None
        if frame and gsd_mm:
            candidates = completed(candidates, frame.corners, self.info.head_px / scale)
        counted = inside(candidates, frame if gsd_mm else None)
        count = self.make_count(
            counted,
            self.threshold_for(candidates, pixels * scale**2),
            scale,
            gsd_mm,
            area_m2,
            window,
            source.sums_at(scale),
            fits,
        )
        if size and gsd_mm:
            count = replace(count, area_m2=size.area_m2, heads_inside=count.count)
        doubts = [x.reason for x in scale_doubts if x.stands(count.head_size or 1)]
        seen = _find_quadrat(picture, overview) if ground.area_m2 else None
        if seen and seen.pixels < _MOST_OF_THE_PHOTO * pixels:
            doubts.append(
                f"a frame encloses {seen.pixels / pixels:.0%} of the photo, but area_m2 is taken "
                "as the whole photo's: if it is the frame's, give --quadrat-m instead"
            )
        if picture.unread_pages:
            doubts.append(f"only the first of its {picture.unread_pages + 1} pages is counted")
        return replace(
            count,
            candidates=candidates.moved(factor=picture.to_stored),
            note=joined(*doubts, count.note),
            area_note=joined(*doubts),
            sketch=thumbnail_of(overview),
            frame=frame,
        )

    def make_count(
        self,
        candidates: Detections,
        threshold: float,
        scale: float,
        gsd_mm: float | None,
        area_m2: float | None,
        window: Window,
        samples: np.ndarray,
        fits: bool = True,
    ) -> Count:
        """`samples` are from `quality.sample`. `fits` is false if no scale suited the picture."""
        info, heads = self.info, candidates.above(threshold)
        seen = detection_stats(candidates, scale, info)
        # Without a resolution there is a guess, good for a warning but never for an area.
        implied_mm = info.gsd_mm * scale / info.scale
        likely_mm = gsd_mm or (None if self.fixed_scale else implied_mm)
        doubts = (
            trust.review_reasons(
                candidates, threshold if self.usual_score else None, seen, likely_mm, info
            )
            if fits
            else [trust.NO_SCALE_FITS]
        )
        return Count(
            candidates,
            threshold,
            scale,
            area_m2,
            "; ".join([*quality.faults(samples, scale, seen.confidence), *doubts]),
            float(shares_inside(heads.boxes, window, info.head_px / scale).sum()),
            seen.size * gsd_mm / implied_mm if gsd_mm else None,
            count_interval(len(heads), self.spread) if self.spread else None,
            confidence=seen.confidence,
            ground=window,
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


def _find_quadrat(picture: ImageSource, overview: Image.Image | None = None) -> Quadrat | None:
    from wheatdet.counting.quadrat.finder import SIDE, find_quadrat  # OpenCV is slow to import

    if overview:
        return find_quadrat(overview, picture.size, _GLANCE)
    return find_quadrat(picture.overview(min(SIDE / max(picture.size), 1)), picture.size)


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
