"""A photo's focal length in pixels, from tags that a crop or a zoom may have made untrue."""

import math
from dataclasses import dataclass
from pathlib import Path

from PIL.ExifTags import Base

from wheatdet.counting.camera_tags import CameraTags
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.errors import UserError

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_FOCAL_PLANE_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_PHONE, _CLASSIC, _WIDE = 4 / 3, 3 / 2, 16 / 9  # a sensor has one of the first two shapes
# The 35 mm length over the true one. Sensors from full frame to APS-C are 3:2, and so are those of
# one inch, except the ones for phones, which their width in pixels tells.
_LARGE_SENSOR, _ONE_INCH, _PHONE_WIDTHS = (0.9, 1.8), (2.5, 2.9), (4096, 8192)
_NOMINAL = 0.03  # how far a maker's 35 mm length is from the truth, besides its rounding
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
    tags = CameraTags.read(path)
    long, short = max(tags.size), min(tags.size)
    recorded = sorted(map(tags.number, (Base.ExifImageWidth, Base.ExifImageHeight)))[::-1]
    frame_long = recorded[0] or long
    aspect = recorded[0] / recorded[1] if recorded[1] else long / short
    doubts, resized = [], long / frame_long
    if not _alike(long / short, aspect):
        resized = 1
        if long != frame_long and short != recorded[1]:
            doubts.append(Doubt(because("cropped")))
    elif not _alike(resized, 1):
        doubts.append(Doubt(because("resized"), 1 / resized))

    focal, of_the_lens = _as_recorded(tags, frame_long, aspect)
    doubts += [x for x in of_the_lens if all(x.reason != y.reason for y in doubts)]
    is_apple = "apple" in str(tags.exif.get(Base.Make)).lower()
    included = is_apple and tags.number(Base.FocalLengthIn35mmFilm)
    if (zoom := tags.number(Base.DigitalZoomRatio)) > 1.01 and not included:
        focal *= zoom
        doubts.append(Doubt(because("digital_zoom", zoom), 1 / zoom))
    return focal * resized, doubts


def _as_recorded(tags: CameraTags, long: float, aspect: float) -> tuple[float, list[Doubt]]:
    """In the picture that the camera saved.

    A length in pixels is exact, but an editor that resizes leaves it stale. The 35 mm length
    survives that, but is a whole number, and is for a sensor whose shape no tag gives.
    """
    unit = _MM_PER_FOCAL_PLANE_UNIT.get(tags.exif.get(Base.FocalPlaneResolutionUnit, 2), math.inf)
    by_plane = tags.number(Base.FocalLength) * tags.number(Base.FocalPlaneXResolution) / unit
    calibrated = tags.xmp_number("drone-dji:CalibratedFocalLength") or 0
    exact = [x for x in (calibrated, by_plane) if x > 0]
    equivalent = tags.number(Base.FocalLengthIn35mmFilm)
    if not equivalent:
        if not exact:
            raise UserError(
                "a height needs the EXIF 35 mm focal length, or the focal length with the sensor's "
                "resolution, and this image has neither. Give a pixel's size or the area instead."
            )
        return exact[0], []

    def nominal(sensor: float) -> float:
        """A wider picture keeps the sensor's width, and a narrower one its height."""
        width = long * max(sensor / aspect, 1)
        return equivalent / _FULL_FRAME_DIAGONAL_MM * math.hypot(width, width / sensor)

    slack = _NOMINAL + 0.5 / equivalent
    for focal in exact:
        if any(abs(focal / nominal(x) - 1) < slack for x in (_PHONE, _CLASSIC, aspect)):
            return focal, []
    focal = nominal(_sensor_shape(tags, long, aspect))
    doubts = [Doubt(because("resized"), x / focal) for x in exact[:1]]
    if not any(_alike(aspect, usual) for usual in (_PHONE, _CLASSIC, _WIDE)):
        doubts.append(Doubt(because("odd_shape")))
    return focal, doubts


def _sensor_shape(tags: CameraTags, long: float, aspect: float) -> float:
    if aspect < _CLASSIC and not any(_alike(aspect, x) for x in (1, _PHONE, _CLASSIC)):
        return aspect  # no camera cuts this shape, so it is the sensor's or a later crop
    if not (millimetres := tags.number(Base.FocalLength)):
        return _CLASSIC if _alike(aspect, _CLASSIC) else _PHONE
    factor = tags.number(Base.FocalLengthIn35mmFilm) / millimetres
    if _ONE_INCH[0] < factor < _ONE_INCH[1]:
        return _PHONE if any(_alike(long, x) for x in _PHONE_WIDTHS) else _CLASSIC
    return _CLASSIC if _LARGE_SENSOR[0] < factor < _LARGE_SENSOR[1] else _PHONE


def _alike(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=0.015)
