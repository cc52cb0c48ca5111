"""Counted pictures that may show the same ground, and their figures with each piece of it once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wheatdet.counting.counter import Count
from wheatdet.counting.figures import Figures, Spread
from wheatdet.counting.review.reasons import Reason
from wheatdet.counting.sources import ImageSource
from wheatdet.data.boxes import Detections
from wheatdet.data.images.resampling import Window
from wheatdet.walks.features import Features
from wheatdet.walks.links import Link, Placing, placed
from wheatdet.walks.parts import Ground, Part, parts_of

_INSIDE_THE_BARS = 0.95


def features_of(picture: ImageSource, count: Count) -> Features:
    """With a quadrat, of its middle: the same bars, boots and label are around every one."""
    low, high = np.zeros(2), np.array(count.size, float)
    if count.quadrat and count.area_m2:
        corners = np.array(count.quadrat.corners)
        extent = np.ptp(corners, axis=0)
        reach = _INSIDE_THE_BARS * extent / 2 * (count.quadrat.pixels / extent.prod()) ** 0.5
        low, high = np.clip([corners.mean(axis=0) + x for x in (-reach, reach)], low, high)
    x1, y1, x2, y2 = np.r_[np.floor(low), np.ceil(high)].astype(int).tolist()
    overview = picture.overview(count.scale)
    left, top, right, bottom = np.tile(np.divide(overview.size, count.size), 2) * (x1, y1, x2, y2)
    grey = np.asarray(overview.getchannel("G"))  # the quickest grey
    part = grey[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]
    return Features.of(part, (x1, y1, x2, y2))


@dataclass(frozen=True, eq=False)
class Piece:
    """One picture, as it stands."""

    ground: Ground
    heads: Detections  # with a person's corrections
    model_heads: Detections
    area_m2: float | None  # inside the ground's outline
    edge: Window | None  # that cuts heads
    side: float  # of a typical head
    reasons: tuple[Reason, ...] = ()

    @classmethod
    def of(cls, count: Count, head_px: float) -> Self:
        """Of a picture without a quadrat."""
        own = (count.area_m2, count.ground, head_px / count.scale, count.reasons)
        return cls(Ground.of(count.ground), count.heads, count.heads, *own)

    def figures(self, part: Part) -> Figures:
        heads = self.heads[own := part.holds_heads(self.heads.boxes)]
        if self.model_heads is not self.heads:
            own = part.holds_heads(self.model_heads.boxes)
        area_m2 = self.area_m2 and self.area_m2 * part.share
        return Figures.of(heads, area_m2, self.edge, self.side, model_heads=int(own.sum()))


@dataclass(frozen=True, eq=False)
class Walk:
    pieces: Sequence[Piece]
    links: Sequence[Link]
    left_out: frozenset[int] = frozenset()  # they still join their neighbours

    @cached_property
    def placing(self) -> Placing:
        return placed([x.ground.middle for x in self.pieces], self.links)

    @cached_property
    def parts(self) -> list[Part | None]:
        grounds = [None if n in self.left_out else x.ground for n, x in enumerate(self.pieces)]
        return parts_of(grounds, self.placing)

    @cached_property
    def shares(self) -> dict[int, Figures]:
        """What each picture that is not left out adds."""
        return {n: self.pieces[n].figures(x) for n, x in enumerate(self.parts) if x}

    def figures(self, spread: Spread = None) -> Figures:
        return Figures.total(list(self.shares.values()), spread)

    def on_the_ground(self, pieces: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Their parts' heads, and points spread evenly over those, as x + iy in metres."""
        first = self.pieces[pieces[0]]
        assert first.area_m2
        metres = (first.area_m2 / first.ground.pixels) ** 0.5
        heads, ground = [], []
        for index in pieces:
            part, move = self.parts[index], self.placing.moves[index]
            assert part
            boxes, points = self.pieces[index].heads.boxes, part.ground.samples(256)
            own = (boxes[:, :2] + boxes[:, 2:]) @ (0.5, 0.5j)
            heads.append(move(own[part.holds(own)]))
            ground.append(move(points[part.holds(points)]))
        return metres * np.concatenate(heads), metres * np.concatenate(ground)
