"""A photo's focal length in pixels, from EXIF tags that a crop or a zoom may have made untrue."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL.ExifTags import IFD, Base

from wheatdet.counting.review.reasons import Reason, because
from wheatdet.data.images.reading import opened
from wheatdet.errors import UserError

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_FOCAL_PLANE_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_SENSOR, _WIDE = 4 / 3, 16 / 9  # phones cut their other shapes from a 4:3 sensor
_TELLING = 1.6  # heads vary too much between fields to settle a smaller factor


@dataclass(frozen=True)
class Doubt:
    """Why a scale may be wrong, and how many times larger the heads would then look."""

    reason: Reason
    factor: float = 1.0  # 1 if that is unknown

    def stands(self, head_size: float) -> bool:
        if 1 / _TELLING < self.factor < _TELLING:
            return True
        return abs(math.log(head_size / self.factor)) < abs(math.log(head_size))


def focal_length_px(path: Path | None) -> tuple[float, list[Doubt]]:
    tags: dict[int, Any] = {}
    size = (1, 1)
    if path is not None:
        with opened(path) as image:
            exif = image.getexif()
            tags, size = {**exif, **exif.get_ifd(IFD.Exif)}, image.size

    def number(tag: int) -> float:
        value = tags.get(tag)
        return float(value) if hasattr(value, "__float__") and float(value) > 0 else 0.0  # type: ignore[arg-type]

    long, short = max(size), min(size)
    recorded = sorted(map(number, (Base.ExifImageWidth, Base.ExifImageHeight)))[::-1]
    frame_long = recorded[0] or long
    aspect = recorded[0] / recorded[1] if recorded[1] else long / short
    doubts, resized = [], long / frame_long
    if not _alike(long / short, aspect):
        resized = 1
        if long != frame_long and short != recorded[1]:
            doubts.append(Doubt(because("cropped")))
    elif not _alike(resized, 1):
        doubts.append(Doubt(because("resized"), 1 / resized))

    unit = _MM_PER_FOCAL_PLANE_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, 2), math.inf)
    focal = number(Base.FocalLength) * number(Base.FocalPlaneXResolution) / unit
    if equivalent := number(Base.FocalLengthIn35mmFilm):
        focal = equivalent / _FULL_FRAME_DIAGONAL_MM * _sensor_diagonal(frame_long, aspect)
        if not any(_alike(aspect, usual) for usual in (_SENSOR, 3 / 2, _WIDE)):
            doubts.append(Doubt(because("odd_shape")))
    if not focal:
        raise UserError(
            "a height needs the EXIF 35 mm focal length, or the focal length with the sensor's "
            "resolution, and this image has neither. Give a pixel's size or the area instead."
        )
    included = equivalent and "apple" in str(tags.get(Base.Make)).lower()
    if (zoom := number(Base.DigitalZoomRatio)) > 1.01 and not included:
        focal *= zoom
        doubts.append(Doubt(because("digital_zoom", zoom), 1 / zoom))
    return focal * resized, doubts


def _sensor_diagonal(long: float, aspect: float) -> float:
    """A wide picture keeps the sensor's width, and a square one its height."""
    if aspect > 1.55:
        return math.hypot(long, long / _SENSOR)
    return math.hypot(long * (_SENSOR if _alike(aspect, 1) else 1), long / aspect)


def _alike(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=0.015)
