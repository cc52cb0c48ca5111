"""Most features are on leaves and soil, which are further from the camera than the heads are, and
pass more slowly. It is the heads that must count once, so they have the last word on a shift."""

import numpy as np

from wheatdet.data.boxes import centres
from wheatdet.walks.features import Features
from wheatdet.walks.links import Move

_MORE = np.linspace(-0.15, 0.9, 36)  # than the features' shift, that the heads' may be
_SWAY, _RELIEF = 0.025, 0.12  # by which one head differs: of the side, and of the shift
_SAME_SIZE = 0.12
_ENOUGH = 1.5  # heads that agree fully
_MOST = 600  # heads of each picture


def at_the_heads(
    move: Move, one: Features, own: np.ndarray, other: Features, theirs: np.ndarray
) -> Move:
    """`own` and `theirs` are each picture's boxes. Pairs of a like size vote."""
    shift, sway = move(one.middle) - other.middle, _SWAY * other.side
    here, there = move(centres(own) @ (1, 1j)), centres(theirs) @ (1, 1j)
    common = np.flatnonzero(other.holds(here))[:_MOST]
    misses = (there - here[common, None]) * np.exp(-1j * np.angle(shift))
    a, b = np.nonzero((np.abs(misses.imag) < 3 * sway) & (np.abs(misses) < abs(shift) + 3 * sway))
    misses, sides = misses[a, b], (own[:, 2:] - own[:, :2])[common[a]]
    cos, sin = move.turn.real**2, move.turn.imag**2
    sides = np.sqrt(sides**2 @ [[cos, sin], [sin, cos]])  # as they lie in the other picture
    unlike = (np.log(sides / (theirs[b, 2:] - theirs[b, :2])) ** 2).sum(axis=1) / _SAME_SIZE**2
    weights = np.exp(-(unlike + (misses.imag / sway) ** 2) / 2)

    def votes(along: np.ndarray) -> np.ndarray:
        width = sway + _RELIEF * abs(shift)
        return weights * np.exp(-(((misses.real - along[:, None]) / width) ** 2) / 2)

    tried = votes(_MORE * abs(shift))
    if (best := tried[tried.sum(axis=1).argmax()]).sum() < _ENOUGH:
        return move
    more = best @ misses / best.sum() * np.exp(1j * np.angle(shift))
    return Move(move.turn, move.shift + complex(more))
