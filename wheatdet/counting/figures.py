"""What is measured on a piece of ground, and how it adds up over a plot's pieces."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import msgspec

from wheatdet.counting.cut_heads import shares_inside
from wheatdet.data.boxes import Detections
from wheatdet.data.images.resampling import Window
from wheatdet.metrics.intervals import count_interval

Spread = dict[str, float] | None  # of a model from `wheatdet calibrate`


class Figures(msgspec.Struct, frozen=True, omit_defaults=True):
    """These are stored, so a new field needs a default."""

    heads: int
    model_heads: int  # before a person's corrections
    heads_inside: float  # each head that the picture's edge cuts is taken by its share
    area_m2: float | None = None
    interval: tuple[int, int] | None = None  # 90%
    classes: dict[str, int] = {}  # the heads of each class that has any

    @classmethod
    def of(
        cls,
        found: Detections,
        area_m2: float | None,
        edge: Window | None,
        side: float,
        spread: Spread = None,
        model_heads: int | None = None,
    ) -> Self:
        """`side` is a typical head's. Inside a quadrat there is no `edge`: heads count whole."""
        heads = len(found)
        return cls(
            heads,
            heads if model_heads is None else model_heads,
            float(shares_inside(found.boxes, edge, side).sum() if edge else heads),
            area_m2,
            count_interval(heads, spread) if spread else None,
            dict(Counter(found.class_names())),
        )

    @classmethod
    def total(cls, parts: Sequence[Self], spread: Spread = None) -> Self:
        """Of pieces that do not overlap."""
        heads, areas = (
            sum(x.heads for x in parts),
            [x.area_m2 for x in parts if x.area_m2 is not None],
        )
        return cls(
            heads,
            sum(x.model_heads for x in parts),
            sum(x.heads_inside for x in parts),
            sum(areas) if len(areas) == len(parts) else None,
            count_interval(heads, spread) if spread else None,
            dict(sum((Counter(x.classes) for x in parts if x.classes), Counter())),
        )

    def exchanged(self, old: Self, new: Self) -> Self:
        """With one part of it in the place of another."""
        return type(self)(
            self.heads - old.heads + new.heads,
            self.model_heads - old.model_heads + new.model_heads,
            self.heads_inside - old.heads_inside + new.heads_inside,
            max((self.area_m2 or 0) - (old.area_m2 or 0) + (new.area_m2 or 0), 0),
            classes=dict(Counter(self.classes) + Counter(new.classes) - Counter(old.classes)),
        )

    @property
    def heads_per_m2(self) -> float | None:
        return self.heads_inside / self.area_m2 if self.area_m2 else None
