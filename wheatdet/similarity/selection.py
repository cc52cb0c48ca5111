"""Choosing what to label: one image of each kind, and the rest at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans, vq

from wheatdet.similarity.descriptors import Description

_KINDS = 8  # finer groups did no better than chance


@dataclass(frozen=True)
class Choice:
    index: int
    reason: str


def choose(descriptions: Sequence[Description], n: int, seed: int = 0) -> list[Choice]:
    """Larger groups come first. A group that holds only near-duplicates gives up its place."""
    contents = np.array([description.content for description in descriptions], float)
    groups = min(n, _KINDS, len(np.unique(contents, axis=0)))
    group_of = vq(contents, kmeans(contents, groups, seed=seed)[0])[0]
    sizes = np.bincount(group_of)
    shuffled = np.random.default_rng(seed).permutation(len(contents))
    chosen: list[Choice] = []

    def is_new(index: int) -> bool:
        own = descriptions[index]
        return not any(index == x.index or own.duplicates(descriptions[x.index]) for x in chosen)

    for group in np.argsort(-sizes, kind="stable"):
        members = shuffled[group_of[shuffled] == group].tolist()
        if (first := next(filter(is_new, members), None)) is not None:
            alike = f"one of {len(members)} similar images"
            chosen.append(Choice(first, alike if len(members) > 1 else "unlike the others"))
    for index in shuffled.tolist():
        if len(chosen) < n and is_new(index):
            chosen.append(Choice(index, "at random"))
    return chosen
