"""A quadrat's size on the ground, and its inner corners in a photo."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from wheatdet.counting.review.reasons import Reason, because
from wheatdet.errors import UserError

_SIDES_M = (0.05, 5.0)
_SHAPE = 1.3  # a tilt of 40 degrees changes a frame's proportions this much
_TAPER, _LEAST_FILL = 1.6, 0.85  # a side over its opposite; the area over a rectangle's
SHORTEST = 0.13  # a frame's side, over the picture's longer one
_MOST_OUTSIDE = 0.01  # of the frame's area


@dataclass(frozen=True)
class QuadratSize:
    short_m: float
    long_m: float

    @classmethod
    def parse(cls, given: str | float | tuple[float, float]) -> Self:
        text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        try:
            parts = re.split("[x*\N{MULTIPLICATION SIGN}]", text.lower().replace(",", "."))
            sides = sorted(float(x.strip().removesuffix("m")) for x in parts)
        except ValueError:
            sides = []
        if len(sides) not in (1, 2) or not all(_SIDES_M[0] <= x <= _SIDES_M[1] for x in sides):
            raise UserError(
                f"--quadrat-m is the frame's inner size in metres, from {_SIDES_M[0]} to "
                f"{_SIDES_M[1]:g}, such as 0.5 or 0.5x1. It cannot be {text}.",
                "frame_size",
                *_SIDES_M,
                text,
            )
        return cls(sides[0], sides[-1])

    @property
    def area_m2(self) -> float:
        return self.short_m * self.long_m

    def __str__(self) -> str:
        return f"{self.short_m:g}x{self.long_m:g}"


@dataclass(frozen=True)
class Quadrat:
    corners: list[list[float]]  # clockwise from top left, in pixels of the upright photo
    source: Literal["found", "user"]

    @classmethod
    def of_user(cls, points: np.ndarray) -> Self:
        """The corners may come in any order."""
        corners = clockwise(points.reshape(4, 2))
        if not (
            np.isfinite(points).all()
            and (_sides_of(corners, np.roll(corners, 2, 0)).diagonal() > 1).all()
        ):
            raise UserError(
                "these corners do not make a frame: one is missing, inside, or in line."
            )
        return cls(corners, "user")

    @property
    def pixels(self) -> float:
        return polygon_area(np.array(self.corners))

    def gsd_mm(self, size: QuadratSize) -> float:
        return 1000 * math.sqrt(size.area_m2 / self.pixels)

    def holds(self, points: np.ndarray) -> np.ndarray:
        return within(self.corners, points)

    def inset(self, pixels: float) -> Self:
        """Smaller by about this much on each side, but at least half as wide."""
        corners, factor = np.array(self.corners), max(1 - 2 * pixels / self.pixels**0.5, 0.5)
        middle = corners.mean(axis=0)
        return type(self)((middle + factor * (corners - middle)).tolist(), self.source)

    def judge(self, size: QuadratSize, photo: tuple[int, int]) -> tuple[bool, list[Reason]]:
        """Whether it gives an area, and what is doubtful about it."""
        corners = np.array(self.corners)
        steps = np.linspace(0.01, 0.99, 50)[:, None, None]
        top, bottom = (corners[a] + steps * (corners[b] - corners[a]) for a, b in ((0, 1), (3, 2)))
        grid = (top + steps.swapaxes(0, 1) * (bottom - top)).reshape(-1, 2)
        if ((grid < 0) | (grid > photo)).any(axis=1).mean() > _MOST_OUTSIDE:
            return False, [because("frame_outside")]
        lengths = np.hypot(*(corners - np.roll(corners, 1, axis=0)).T)
        short, long = sorted((lengths[::2].sum(), lengths[1::2].sum()))
        shape = long / short / (size.long_m / size.short_m)
        fits = 1 / _SHAPE < shape < _SHAPE
        if self.source == "found":
            return fits, [] if fits else [because("frame_shape", float(long / short), str(size))]
        tapered = (lengths / np.roll(lengths, 2)).max() > _TAPER
        skewed = self.pixels < _LEAST_FILL * long * short / 4
        odd = not fits or tapered or skewed or long / 2 < SHORTEST * max(photo)
        return True, [because("odd_corners", str(size))] if odd else []


def within(outline: list[list[float]] | np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of the (N, 2) points are inside a convex outline."""
    sides = _sides_of(outline, points)
    return np.logical_or((sides >= 0).all(axis=0), (sides <= 0).all(axis=0))


def clockwise(corners: np.ndarray) -> list[list[float]]:
    x, y = (corners - corners.mean(axis=0)).T
    ordered = corners[np.argsort(np.arctan2(y, x))]
    return np.roll(ordered, -ordered.sum(axis=1).argmin(), axis=0).round(1).tolist()


def polygon_area(corners: np.ndarray) -> float:
    x, y = corners.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


def _sides_of(outline: list[list[float]] | np.ndarray, points: np.ndarray) -> np.ndarray:
    """(edges, N): positive to the right of each edge."""
    starts = np.array(outline, float)[:, None]
    edges, offsets = np.roll(starts, -1, axis=0) - starts, points - starts
    return edges[..., 0] * offsets[..., 1] - edges[..., 1] * offsets[..., 0]
