"""How much ground a pixel covers, and whether that is fine enough to count."""

import math
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Self

from wheatdet.counting.camera import Doubt, focal_length_px
from wheatdet.counting.quadrat.geometry import QuadratSize
from wheatdet.errors import UserError

# From the curve in docs/benchmarks.md.
FLAGGED_GSD_MM = 1.2
REFUSED_GSD_MM = 2.0
_FINEST_GSD_MM = 0.01  # finer than this is a slip of the unit


@dataclass(frozen=True)
class GroundScale:
    """What the user knows of the photos' scale: one of these, or nothing."""

    gsd_mm: float | None = None
    area_m2: float | None = None
    height_m: float | None = None
    quadrat_m: QuadratSize | None = None

    @classmethod
    def of(
        cls, gsd_mm: float | None, area_m2: float | None, height_m: float | None, quadrat_m: Any
    ) -> Self:
        size = None if quadrat_m is None else QuadratSize.parse(quadrat_m)
        return cls(gsd_mm, area_m2, height_m, size)

    def as_options(self) -> dict[str, Any]:
        return vars(self) | {"quadrat_m": self.quadrat_m and str(self.quadrat_m)}

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if len(given) > 1:
            raise UserError(f"Give only one of {' and '.join(given)}.")
        for name, value in given.items():
            if name != "quadrat_m" and not (
                isinstance(value, Real) and 0 < float(value) < math.inf
            ):
                raise UserError(f"{name} must be a number above 0, not {value!r}.")

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        return " ".join(f"{name} {value}" for name, value in self.as_options().items() if value)

    def gsd_of(self, pixels: float, path: Path | None) -> tuple[float | None, list[Doubt]]:
        """Millimetres per pixel of a photo with this many pixels of ground."""
        if self.area_m2:
            return 1000 * math.sqrt(self.area_m2 / pixels), []
        if self.height_m:
            focal, doubts = focal_length_px(path)
            return 1000 * self.height_m / focal, doubts
        return self.gsd_mm, []


def require_countable(gsd_mm: float) -> None:
    if gsd_mm > REFUSED_GSD_MM:
        raise UserError(
            f"at {gsd_mm:.3g} mm per pixel the resolution is too coarse: a head is a few pixels "
            "wide, and is not told from a leaf. "
            f"Counting needs {REFUSED_GSD_MM} mm per pixel or finer."
        )
    if gsd_mm < _FINEST_GSD_MM:
        raise UserError(f"{gsd_mm:.3g} mm per pixel is microscopic. Is the unit right?")
