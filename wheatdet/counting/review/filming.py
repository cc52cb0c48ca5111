"""Why a walk's figure may be doubtful. The limits are from `benchmarks/walks.py`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wheatdet.counting.review.alleys import bare_ground
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.walk import Walk
from wheatdet.data.boxes import areas, centres
from wheatdet.walks.filming import heights_of, pace_of, tilt_of
from wheatdet.walks.links import TRACKED, Link

_MOST_DEGREES = 12
_MOST_PARALLAX = 0.2
_MOST_HEIGHT_CHANGE, _AGREEMENT = 0.15, 0.5
_FEWEST_FRAMES, _FEWEST_HEADS = 3, 5
_MOST_HIDDEN = 0.06
_ASTRAY, _NEIGHBOURS = 0.7, 7  # of a typical head; and the heads that make a part of the view
_MOST_LINKS, _MOST_HEADS = 16, 100  # are enough to judge by
_MOST_PACE = 2.5  # frames a second
_MOST_TRACKED = 0.15  # of the steps between frames
_STRETCH = 30  # frames in which a walk is about straight
_MUCH, _MOST = 0.25, 0.5  # of the ground, for a frame's doubt: if it spoils a figure, and if not


def joining_doubts(walk: Walk, links: Sequence[Link]) -> list[Reason]:
    """Of photos too. `links` are some of the walk's. One or two of them say little."""
    sure, reasons = [x for x in links if x.matches > TRACKED], []
    if sure[2:] and np.mean([x.parallax for x in sure]) > _MOST_PARALLAX:
        reasons.append(because("too_close"))
    hidden = [0 if walk.pieces[x.a].ground.crop else x.hidden for x in sure]
    if sure[2:] and (share := max(float(np.median(hidden)), _blind(walk, sure))) > _MOST_HIDDEN:
        reasons.append(because("in_view", share))
    return reasons


def _blind(walk: Walk, links: Sequence[Link]) -> float:
    """The share of heads that vanish in one part of the view, though a neighbour shows them.

    A gap between rows has no heads in any picture, so it is no such part.
    """
    places, lost = [], []
    for link in links[:: len(links) // _MOST_LINKS + 1]:
        for a, b, move in ((link.a, link.b, link.move), (link.b, link.a, link.move.back())):
            one, other = walk.pieces[a], walk.pieces[b]
            own, theirs = (centres(x.heads.boxes) @ (1, 1j) for x in (one, other))
            there = move(own[one.ground.holds(own)][:: len(own) // _MOST_HEADS + 1])
            places.append(there := there[other.ground.holds(there)])
            nearest = np.abs(there[:, None] - theirs).min(axis=1, initial=np.inf)
            lost.append(nearest > _ASTRAY * other.side)
    points, is_lost = np.concatenate(places), np.concatenate(lost)
    if len(points) < 10 * _NEIGHBOURS:
        return 0.0
    around = np.abs(points[is_lost, None] - points).argpartition(_NEIGHBOURS)[:, :_NEIGHBOURS]
    inside = np.sum(is_lost[around].sum(axis=1) >= _NEIGHBOURS - 1)
    return min(float(2 * inside / len(points)), 1)  # about as many lie at such a part's rim


def video_doubts(walk: Walk, times: Sequence[int], size: tuple[int, int]) -> list[Reason]:
    """`times` are the frames', in milliseconds."""
    kept, reasons = list(walk.shares), list[Reason]()
    links = [x for x in walk.links if x.a in walk.shares and x.b in walk.shares]
    groups = [walk.placing.groups[x] for x in kept]
    if lost := [x for x, group in zip(kept, groups, strict=True) if group != groups[0]]:
        reasons.append(because("track_lost", times[lost[0]] / 1000))
    if sum(x.matches == TRACKED for x in links) > max(_MOST_TRACKED * len(kept), 1):
        reasons.append(because("unsteady"))
    if (degrees := tilt_of(links, size)) > _MOST_DEGREES:
        reasons.append(because("tilted", round(degrees, 1)))
    if pace_of(links, times, size) > _MOST_PACE:
        reasons.append(because("too_quick"))
    heights = heights_of(links, len(times), size)
    if (change := _height_change(walk, heights)) > _MOST_HEIGHT_CHANGE:
        reasons.append(because("height_changed", round(change, 2)))
    reasons += {x.code: x for x in (*_of_many_frames(walk), *joining_doubts(walk, links))}.values()
    # An alley may be wider than a frame. Where a person has marked the crop, they are right.
    own = [x for x in kept if walk.pieces[x].area_m2 and not walk.pieces[x].ground.crop]
    if own and not lost and all(x.code != "not_crop" for x in reasons):
        stretches = np.array_split(own, len(own) // _STRETCH + 1)
        reasons += bare_ground(walk.on_the_ground(x.tolist()) for x in stretches)
    return reasons


def _height_change(walk: Walk, heights: np.ndarray) -> float:
    """Zooms drift along a chain, and heads vary along a plot, so both must agree."""
    seen = [x for x in walk.shares if len(walk.pieces[x].model_heads) >= _FEWEST_HEADS]
    if len(seen) < _FEWEST_FRAMES or not (reach := np.ptp(heights[seen])):
        return 0.0
    sides = [np.log(areas(walk.pieces[x].model_heads.boxes)).mean() / 2 for x in seen]
    shrinking = -np.polyfit(heights[seen], sides, 1)[0]  # 1 if it is all the height
    return float(np.expm1(reach * min(shrinking, 1))) if shrinking > _AGREEMENT else 0.0


def _of_many_frames(walk: Walk) -> list[Reason]:
    """One frame in twenty is always a little doubtful."""
    shares: dict[str, float] = defaultdict(float)
    first: dict[str, Reason] = {}
    whole = sum(x.share for x in walk.parts if x)
    for piece, part in zip(walk.pieces, walk.parts, strict=True):
        for reason in piece.reasons if part and part.share else ():
            assert part
            if reason.code == "in_view" and piece.ground.crop:  # a person has marked it off
                continue
            shares[reason.code] += part.share / whole
            first.setdefault(reason.code, reason)
    return [x for x in first.values() if shares[x.code] > (_MOST if x.kind.usable else _MUCH)]
