"""The part that each picture answers for: ground belongs to the one whose middle is nearest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from wheatdet.data.boxes import centres
from wheatdet.data.images.resampling import Window
from wheatdet.walks.links import Move, Placing

Outline = Sequence[Sequence[float]]  # convex

_SAMPLES = 2048
_SAME_FRAME = 0.75  # the share of a quadrat that another shot of it shows, at least


@cache
def lattice(points: int) -> np.ndarray:
    """(N, 2), spread over a unit square so evenly that a count of them measures an area."""
    steps = np.arange(points) + 0.5
    return np.c_[steps / points, steps * (5**0.5 - 1) / 2 % 1]


@dataclass(frozen=True, eq=False)
class Ground:
    """What a picture would count by itself. Points are x + iy in its pixels."""

    outline: Outline  # the picture's, or its quadrat's
    crop: Sequence[Outline] = ()  # as a person marked it; none is all
    is_quadrat: bool = False

    @classmethod
    def of(cls, window: Window, crop: Sequence[Outline] = ()) -> Self:
        x1, y1, x2, y2 = window
        return cls([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], crop)

    @property
    def pixels(self) -> float:
        """Inside the outline."""
        return abs(np.vdot(self.corners, np.roll(self.corners, 1)).imag) / 2

    @cached_property
    def corners(self) -> np.ndarray:
        return np.asarray(self.outline) @ (1, 1j)

    @cached_property
    def middle(self) -> complex:
        return complex(self.corners.mean())

    def samples(self, points: int = _SAMPLES) -> np.ndarray:
        """Spread evenly over the outline."""
        low, high = np.min(self.outline, axis=0), np.max(self.outline, axis=0)
        spread = (low + lattice(points) * (high - low)) @ (1, 1j)
        return spread[_within(self.corners, spread)]

    def holds(self, points: np.ndarray) -> np.ndarray:
        inside = _within(self.corners, points)
        if self.crop:
            inside &= np.any([_within(np.asarray(x) @ (1, 1j), points) for x in self.crop], axis=0)
        return inside


@dataclass(frozen=True, eq=False)
class Part:
    ground: Ground
    rivals: Sequence[tuple[Move, Ground, bool]] = ()  # the move to each; whether it wins a tie
    is_spare: bool = False  # another shot of its quadrat counts

    def holds(self, points: np.ndarray) -> np.ndarray:
        own = self.ground.holds(points) & (not self.is_spare)
        for move, rival, is_first in self.rivals:
            if rival.crop:  # what is not crop in one picture is not crop in any
                there = move(points[own])
                own[own] = rival.holds(there) | ~_within(rival.corners, there)
            left = points[own]
            lead = np.abs(left - self.ground.middle) - np.abs(left - move.back()(rival.middle))
            nearer = np.flatnonzero(own)[lead > (-0.01 if is_first else 0.01)]
            own[nearer] = ~rival.holds(move(points[nearer]))
        return own

    def holds_heads(self, boxes: np.ndarray) -> np.ndarray:
        return self.holds(centres(boxes) @ (1, 1j))

    @cached_property
    def share(self) -> float:
        """Of the ground's outline."""
        return float(self.holds(self.ground.samples()).mean())

    def outlines(self, points: int = 400) -> list[np.ndarray]:
        """To draw, from so many points along a side. One inside another is a hole."""
        import cv2

        low, high = np.min(self.ground.outline, axis=0), np.max(self.ground.outline, axis=0)
        step = (high - low) / points
        grid = low + (np.dstack(np.meshgrid(*[np.arange(points)] * 2)) + 0.5) * step
        own = self.holds(grid.reshape(-1, 2) @ (1, 1j)).reshape(points, points)
        found, _ = cv2.findContours(own.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        # A contour runs through the outermost points, and the part reaches half a step further.
        corners = (cv2.approxPolyDP(x, 0.8, True)[:, 0] + 0.5 for x in found)
        return [low + (x + np.sign(x - x.mean(axis=0)) / 2) * step for x in corners]


def parts_of(grounds: Sequence[Ground | None], placing: Placing) -> list[Part | None]:
    """None is a picture that is left out. Of several shots of one quadrat, the first counts."""
    own = {n: x for n, x in enumerate(grounds) if x}
    order, groups = np.array(list(own), int), np.array([placing.groups[x] for x in own])
    middles = np.array([placing.moves[n](x.middle) for n, x in own.items()])
    reach = np.array(
        [
            abs(placing.moves[n](x.corners[0]) - y)
            for (n, x), y in zip(own.items(), middles, strict=True)
        ]
    )
    near, spare = {}, set[int]()
    for place, (one, ground) in enumerate(own.items()):
        distances = np.abs(middles - middles[place])
        is_near = (groups == groups[place]) & (distances < reach + reach[place]) & (order != one)
        others = set(order[is_near].tolist()) | (placing.neighbours[one] & own.keys())
        near[one] = sorted(
            others, key=lambda x: abs(placing.move(x, one)(own[x].middle) - ground.middle)
        )
        if ground.is_quadrat and any(
            own[x].holds(placing.move(one, x)(ground.samples(256))).mean() > _SAME_FRAME
            for x in others - spare
            if x < one and own[x].is_quadrat
        ):
            spare.add(one)

    def part(one: int) -> Part:
        rivals = [(placing.move(one, x), own[x], x < one) for x in near[one] if x not in spare]
        return Part(own[one], rivals, one in spare)

    return [part(x) if x in own else None for x in range(len(grounds))]


def _within(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    sides = ((points - corners[:, None]) * (np.roll(corners, -1) - corners).conj()[:, None]).imag
    return (sides >= 0).all(axis=0) | (sides <= 0).all(axis=0)
