"""Whether two pictures show the same ground, and how the one lies on the other."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from wheatdet.walks.features import CELLS, Features, cell_of
from wheatdet.walks.links import Link, Move
from wheatdet.walks.parallax import at_the_heads

_NEAR = 0.05  # of the side, that a match may be off by
_ZOOM = 1.4
_TURNS, _SAME_TURN = np.arange(0, 256, 8, dtype=np.uint8), 18  # in 256ths
# Matches that agree, and their spread. Pictures of different ground have up to 8 by chance.
_SURE, _DOUBTFUL = (13, 1.0), (10, 0.75)


class Fit(NamedTuple):
    move: Move
    matches: int
    spread: float  # over the common ground; 1 is enough
    slant: complex = 0  # these two are as in `Link`
    hidden: float = 0

    def reaches(self, least: tuple[int, float]) -> bool:
        return self.matches >= least[0] and self.spread >= least[1]

    @property
    def is_sure(self) -> bool:
        return self.reaches(_SURE)


def register(
    pictures: Sequence[Features],
    heads: Callable[[int], np.ndarray],
    pairs: Iterable[tuple[int, int]] | None = None,
) -> list[Link]:
    """Of these pairs, or of all, those that overlap or may do so. `heads` gives one's boxes."""
    links = []
    for a, b in combinations(range(len(pictures)), 2) if pairs is None else pairs:
        if (fit := fit_of(pictures[a], pictures[b])) and fit.reaches(_DOUBTFUL):
            move = at_the_heads(fit.move, pictures[a], heads(a), pictures[b], heads(b))
            shift = abs(fit.move(pictures[a].middle) - pictures[b].middle)
            parallax = abs(move.shift - fit.move.shift) / max(shift, pictures[b].side / 5)
            links.append(
                Link.of(a, b, move, fit.matches * fit.is_sure, fit.slant, parallax, fit.hidden)
            )
    return links


def fit_of(one: Features, other: Features) -> Fit | None:
    """A wheel, a boot or a label is in both pictures too, so the best fit may be the second."""
    if min(len(one.table), len(other.table)) < _DOUBTFUL[0]:
        return None
    own, theirs = _matches(one, other)
    turns = other.table["angle"][theirs] - one.table["angle"][own]
    alike = turns - _TURNS[:, None] + _SAME_TURN <= 2 * _SAME_TURN  # bytes wrap as angles do
    fits = list[Fit]()
    while len(fits) < 2 and not (fits and fits[0].is_sure):
        usual = np.flatnonzero(alike[alike.sum(axis=1).argmax()])
        move, agree = _consensus(one.points[own[usual]], other.points[theirs[usual]], other.side)
        if agree.sum() < _DOUBTFUL[0]:
            break
        fits.append(_judged(one, other, own[usual], theirs[usual], move))
        alike[:, usual[agree]] = False
    if not fits:
        return None
    best = max(fits, key=lambda x: (x.is_sure, x.reaches(_DOUBTFUL), x.spread))
    here, near = one.points[own], _NEAR * other.side
    stays = (np.abs(other.points[theirs] - here) < near / 5) & (
        np.abs(best.move(here) - here) > 2 * near
    )
    return best._replace(hidden=len(np.unique(cell_of(one.places(here[stays])))) / CELLS**2)


def _matches(one: Features, other: Features) -> tuple[np.ndarray, np.ndarray]:
    """The points that are likest to each other, both ways."""
    own, theirs = (np.unpackbits(x.table["look"], axis=1) - np.float32(0.5) for x in (one, other))
    likeness = own @ theirs.T
    best = likeness.argmax(axis=1)
    mutual = np.flatnonzero(likeness[np.arange(len(best)), best] == likeness.max(axis=0)[best])
    matched, first = np.unique(best[mutual], return_index=True)
    return mutual[first], matched


def _consensus(here: np.ndarray, there: np.ndarray, side: float) -> tuple[Move, np.ndarray]:
    import cv2  # it is slow to import, and most reports register nothing

    if len(here) >= _DOUBTFUL[0]:
        ends = [x.astype(np.complex64).view(np.float32).reshape(-1, 2) for x in (here, there)]
        tries = min(len(here) ** 2 // 12, 500)  # enough to find the fewest that would do
        matrix, agree = cv2.estimateAffinePartial2D(
            ends[0], ends[1], ransacReprojThreshold=_NEAR * side, maxIters=tries, confidence=0.999
        )
        if matrix is not None:
            return Move(complex(*matrix[:, 0]), complex(*matrix[:, 2])), agree[:, 0] > 0
    return Move(), np.zeros(len(here), bool)


def _judged(one: Features, other: Features, own: np.ndarray, theirs: np.ndarray, move: Move) -> Fit:
    if not 1 / _ZOOM < abs(move.turn) * one.side / other.side < _ZOOM:
        return Fit(move, 0, 0)
    here, near = one.points[own], _NEAR * other.side
    misses = other.points[theirs] - move(here)
    agree, common = np.abs(misses) < near, other.holds(move(one.points))
    # What moves with the camera makes all the ground look common, and matches in one part of it.
    cells = np.count_nonzero(np.bincount(cell_of(one.places(one.points[common]))) > 1)
    enough = max(cells, 1) * (0.15 + 0.35 * common.mean())
    spread = len(np.unique(cell_of(one.places(here[agree])))) / enough

    centred = here[agree] - one.middle
    terms = np.c_[np.ones(len(centred)), centred, centred.conj()]
    slant = np.linalg.lstsq(terms, misses[agree])[0][2] / move.turn
    return Fit(move, int(agree.sum()), float(spread), complex(slant))
