"""Matching patches: which few pictures are worth comparing, and how one lies on another."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

import cv2
import numpy as np

from wheatdet.similarity.patches import Patches

_SHORTLIST = 3
_BEST_MATCHES, _FEWEST_MATCHES = 100, 5
_TOLERANCE = 4  # pixels; it leaves room for parallax
_BLOCK = 1024


def shortlists(a: Sequence[Patches], b: Sequence[Patches]) -> Iterator[list[int]]:
    """For each of `a`, those of `b` that hold the most pairs of its patches in the same pose."""
    known = _joined(b)
    if not len(known):
        yield from ([] for _ in a)
        return
    owners = np.repeat(np.arange(len(b)), [len(x) for x in b])
    nearest = _nearest(np.concatenate([x.descriptors for x in a]), known.descriptors)
    for own, twins in zip(a, np.split(nearest, np.cumsum([len(x) for x in a])[:-1]), strict=True):
        owner = owners[twins]
        first, second = np.nonzero(owner[:, None] == owner)
        agreeing = first[_agree(own, _taken(known, twins), first, second)]
        others, votes = np.unique(owner[agreeing], return_counts=True)
        yield others[np.argsort(-votes, kind="stable")[:_SHORTLIST]].tolist()


def alignment(a: Patches, b: Patches) -> np.ndarray | None:
    """The (2, 3) shift, turn, zoom and flip from `a` to `b`, if enough patches bear it out."""
    if min(len(a), len(b)) < _FEWEST_MATCHES:
        return None
    alike = a.descriptors.astype("f4") @ b.descriptors.astype("f4").T
    best = np.argsort(-alike.max(axis=1))[:_BEST_MATCHES]
    a, b = _taken(a, best), _taken(b, alike[best].argmax(axis=1))
    every = np.arange(len(a))
    agree = _agree(a, b, every[:, None], every) | (every[:, None] == every)
    group = agree[agree.sum(axis=1).argmax()]
    if group.sum() < _FEWEST_MATCHES:
        return None
    a, b = _taken(a, group), _taken(b, group)
    flip = -1 if a.mirrored[0] != b.mirrored[0] else 1
    matrix, fits = cv2.estimateAffinePartial2D(
        np.c_[a.centres.real, flip * a.centres.imag],
        np.c_[b.centres.real, b.centres.imag],
        ransacReprojThreshold=_TOLERANCE,
        maxIters=100,
    )
    if matrix is None:
        return None
    # One spot is often found at several zooms, and counts once.
    repeats = [
        np.tril(np.abs(x - x[:, None]) < _TOLERANCE, -1).any(axis=1)
        for x in (a.centres[fits.ravel() > 0], b.centres[fits.ravel() > 0])
    ]
    return matrix * [1, flip, 1] if np.sum(~np.any(repeats, axis=0)) >= _FEWEST_MATCHES else None


def _agree(a: Patches, b: Patches, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Patch n of `a` matches patch n of `b`. Do two such matches tell of the same movement?"""
    flipped = a.mirrored != b.mirrored
    centres, axes = (np.where(flipped, x.conj(), x) for x in (a.centres, a.axes))
    turn = b.axes / axes
    step, expected = b.centres[second] - b.centres[first], centres[second] - centres[first]
    return (
        (flipped[first] == flipped[second])
        & (np.abs(turn[second] / turn[first] - 1) < 0.4)
        & (np.abs(step - turn[first] * expected) < 0.3 * np.abs(step))
    )


def _nearest(queries: np.ndarray, known: np.ndarray) -> np.ndarray:
    """An inverted file: a query is compared only with those that are nearest to the same word."""
    # With this many words, sorting by word takes as long as the search that is left.
    count = max(round((len(queries) * len(known) / (len(queries) + len(known))) ** 0.5), 1)
    words = np.random.default_rng(0).choice(known, count, replace=False)

    def by_word(descriptors: np.ndarray) -> list[np.ndarray]:
        word = _most_alike(descriptors, words)
        return np.split(np.argsort(word), np.bincount(word, minlength=len(words)).cumsum()[:-1])

    nearest = np.zeros(len(queries), int)
    for asking, members in zip(by_word(queries), by_word(known), strict=True):
        if len(members):
            nearest[asking] = members[_most_alike(queries[asking], known[members])]
    return nearest


def _most_alike(queries: np.ndarray, known: np.ndarray) -> np.ndarray:
    columns, best = known.T.astype("f4"), np.zeros(len(queries), int)
    for start in range(0, len(queries), _BLOCK):
        block = slice(start, start + _BLOCK)
        best[block] = (queries[block].astype("f4") @ columns).argmax(axis=1)
    return best


def _taken(patches: Patches, which: np.ndarray) -> Patches:
    return Patches(*(getattr(patches, x.name)[which] for x in fields(Patches)))


def _joined(many: Sequence[Patches]) -> Patches:
    return Patches(*(np.concatenate([getattr(y, x.name) for y in many]) for x in fields(Patches)))
