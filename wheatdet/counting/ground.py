"""How much ground a pixel covers, and whether that is fine enough to count."""

import math
from dataclasses import dataclass
from pathlib import Path

from PIL.ExifTags import IFD, Base

from wheatdet.data.images import opened
from wheatdet.errors import UserError

# From the curve in docs/benchmarks.md.
FLAGGED_GSD_MM = 1.2
REFUSED_GSD_MM = 2.0
_FINEST_GSD_MM = 0.01  # finer than this is a slip of the unit
_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_FOCAL_PLANE_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}


@dataclass(frozen=True)
class Ground:
    """What the user knows of the photos' scale: one of these, or nothing."""

    gsd_mm: float | None = None
    area_m2: float | None = None
    height_m: float | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if len(given) > 1:
            raise UserError(f"Give only one of {' and '.join(given)}.")
        for name, value in given.items():
            if not 0 < value < math.inf:
                raise UserError(f"{name} must be a number above 0, not {value}.")

    def gsd_of(self, size: tuple[int, int], path: Path | None) -> float | None:
        if self.area_m2:
            return 1000 * math.sqrt(self.area_m2 / (size[0] * size[1]))
        if self.height_m:
            return 1000 * self.height_m / _focal_length_px(path)
        return self.gsd_mm


def require_countable(gsd_mm: float) -> None:
    if gsd_mm > REFUSED_GSD_MM:
        raise UserError(
            f"at {gsd_mm:.3g} mm per pixel the resolution is too coarse: a head is a few pixels "
            "wide, and a quarter or more are missed. "
            f"Counting needs {REFUSED_GSD_MM} mm per pixel or finer."
        )
    if gsd_mm < _FINEST_GSD_MM:
        raise UserError(f"{gsd_mm:.3g} mm per pixel is microscopic. Is the unit right?")


def _focal_length_px(path: Path | None) -> float:
    if path is not None:
        with opened(path) as image:
            exif = image.getexif()
            tags, size = {**exif, **exif.get_ifd(IFD.Exif)}, image.size
        if (equivalent := float(tags.get(Base.FocalLengthIn35mmFilm) or 0)) > 0:
            return equivalent / _FULL_FRAME_DIAGONAL_MM * math.hypot(*size)
        unit = _MM_PER_FOCAL_PLANE_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, 2), math.inf)
        focal, density = (
            float(tags.get(x) or 0) for x in (Base.FocalLength, Base.FocalPlaneXResolution)
        )
        recorded = max(tags.get(Base.ExifImageWidth, 0), tags.get(Base.ExifImageHeight, 0))
        if (pixels := focal * density / unit * max(size) / (recorded or max(size))) > 0:
            return pixels
    raise UserError(
        "a height needs the EXIF 35 mm focal length, or the focal length with the sensor's "
        "resolution, and this image has neither. Give --gsd-mm or --area-m2 instead."
    )
