"""Why a walk's figure may be doubtful. The limits are from `benchmarks/walks.py`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wheatdet.counting.review.alleys import bare_ground
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.walk import Walk
from wheatdet.walks.filming import pace_of, tilt_of
from wheatdet.walks.links import TRACKED, Link

_MOST_DEGREES = 12
_MOST_PARALLAX = 0.2
_MOST_HIDDEN = 0.06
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
    if sure[2:] and (share := float(np.median(hidden))) > _MOST_HIDDEN:
        reasons.append(because("in_view", share))
    return reasons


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
    reasons += [*joining_doubts(walk, links), *_of_many_frames(walk)]
    # An alley may be wider than a frame. Where a person has marked the crop, they are right.
    own = [x for x in kept if walk.pieces[x].area_m2 and not walk.pieces[x].ground.crop]
    if own and not lost and all(x.code != "not_crop" for x in reasons):
        stretches = np.array_split(own, len(own) // _STRETCH + 1)
        reasons += bare_ground(walk.on_the_ground(x.tolist()) for x in stretches)
    return reasons


def _of_many_frames(walk: Walk) -> list[Reason]:
    """One frame in twenty is always a little doubtful."""
    shares: dict[str, float] = defaultdict(float)
    first: dict[str, Reason] = {}
    whole = sum(x.share for x in walk.parts if x)
    for piece, part in zip(walk.pieces, walk.parts, strict=True):
        for reason in piece.reasons if part and part.share else ():
            assert part
            shares[reason.code] += part.share / whole
            first.setdefault(reason.code, reason)
    return [x for x in first.values() if shares[x.code] > (_MOST if x.kind.usable else _MUCH)]
