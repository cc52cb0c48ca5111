"""Whether the scale that was given fits the size of the heads. No count changes."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wheatdet.counting.counter import Count
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.review.alleys import with_alley_doubts
from wheatdet.counting.review.evidence import PLAUSIBLE_SIZE
from wheatdet.counting.review.reasons import Reason, because

# Over a job, the heads of most fields measure 0.75 to 1.25 times the training heads.
_USUAL_SIZE = (0.7, 1.4)
ENOUGH_HEADS = 100
# Ratios of two photos' sides: the same; too near for their heads to tell; clearly apart.
_SAME, _UNTELLING, _APART = 1.03, 1.18, 1.4


class PhotoStats(NamedTuple):
    heads: int
    head_size: float | None  # on the ground, over the training heads'; None without a scale
    ground: GroundScale  # as it was given
    size: tuple[int, int]
    reasons: Sequence[Reason] = ()
    visit: Hashable = None  # its site and date


def scale_doubts(photos: Sequence[PhotoStats]) -> dict[int, Reason]:
    """Each photo is judged with the smallest group of its like that has enough heads."""
    sized = {i: x for i, x in enumerate(photos) if x.head_size and x.heads}
    # A scale that is in doubt already must not cast doubt on the other photos'.
    voters = {i for i, x in sized.items() if all(y.about != "area" for y in x.reasons)}
    groups: dict[tuple[Hashable, ...], list[int]] = defaultdict(list)
    alikes: dict[tuple[Hashable, ...], list[int]] = defaultdict(list)
    for index, x in enumerate(photos):
        if x.head_size and (index in voters or not x.heads):
            alikes[x.ground, x.ground.gsd_mm and tuple(sorted(x.size)), x.visit].append(index)
    for key, members in alikes.items():
        for depth in range(4):
            groups[key[:depth]] += members
    all_sizes = np.array([x.head_size or 0 for x in photos])
    votes = np.array([x.heads if i in voters else 0 for i, x in enumerate(photos)])

    def typical(members: list[int]) -> float | None:
        if not (heads := votes[members]).any():
            return None
        return float(np.quantile(all_sizes[members], 0.5, weights=heads, method="inverted_cdf"))

    sizes: dict[int, float | None] = {}
    for key in sorted(groups, key=len):
        if votes[groups[key]].sum() >= ENOUGH_HEADS:
            sizes |= dict.fromkeys(groups[key], typical(groups[key]))
    wrong = {i: x for i, x in sizes.items() if x and not _USUAL_SIZE[0] <= x <= _USUAL_SIZE[1]}
    for index, x in sized.items():
        if x.head_size and not PLAUSIBLE_SIZE[0] <= x.head_size <= PLAUSIBLE_SIZE[1]:
            wrong.setdefault(index, x.head_size)

    doubts: dict[int, Reason] = {}
    alike: dict[Hashable, list[_OfOneSize]] = defaultdict(list)
    for key, members in groups.items():
        if len(key) == 2 and key[1] and (size := typical(members)):
            alike[key[0]].append(_OfOneSize(members, photos[members[0]].size, size))
    for kinds in alike.values():
        doubts |= _resized(kinds)
    return doubts | {i: because("wrong_scale", x, x**-2) for i, x in wrong.items()}


def checked_together(counts: Sequence[Count], grounds: Sequence[GroundScale]) -> list[Count]:
    """For counts that are not stored."""
    counts = list(map(with_alley_doubts, counts))
    pairs = zip(counts, grounds, strict=True)
    doubts = scale_doubts(
        [PhotoStats(x.count, x.head_size, y, x.size, x.reasons) for x, y in pairs]
    )
    return [
        replace(x, reasons=(doubts[index], *x.reasons)) if index in doubts else x
        for index, x in enumerate(counts)
    ]


class _OfOneSize(NamedTuple):
    members: list[int]
    size: tuple[int, int]
    head_size: float

    def __str__(self) -> str:
        return f"{self.size[0]} x {self.size[1]}"


def _resized(kinds: list[_OfOneSize]) -> dict[int, Reason]:
    """Photos of several sizes with one scale per pixel, whose heads shrink with the photo."""
    usual, doubts = max(kinds, key=lambda x: (len(x.members), sorted(x.size))), dict[int, Reason]()
    for other in kinds:
        long, short = (math.log(end(other.size) / end(usual.size)) for end in (max, min))
        heads, same_shape = math.log(other.head_size / usual.head_size), abs(long - short) < 0.01
        if abs(long) < math.log(_SAME if same_shape else _APART):
            continue
        if abs(long) < math.log(_UNTELLING) or abs(heads - long) < abs(heads):
            # The originals are more often the larger, the more, and those with the usual heads.
            nearer = abs(math.log(usual.head_size)) < abs(math.log(other.head_size))
            votes = (long < 0) + (len(usual.members) > len(other.members)) + nearer
            wrong, right = (other, usual) if votes > 1 else (usual, other)
            doubts |= dict.fromkeys(wrong.members, because("other_size", str(wrong), str(right)))
    return doubts
