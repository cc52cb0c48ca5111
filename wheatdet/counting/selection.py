"""Choosing what to label: the most typical image of each group of similar ones."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2

from wheatdet.counting.descriptors import Description


@dataclass(frozen=True)
class Choice:
    index: int
    reason: str


def choose(descriptions: Sequence[Description], n: int, seed: int = 0) -> list[Choice]:
    """Larger groups come first. A group that holds only near-duplicates gives up its place."""
    contents = np.array([description.content for description in descriptions], float)
    groups = min(n, len(np.unique(contents, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # so does an empty one
        middles, group_of = kmeans2(contents, groups, minit="++", seed=seed)
    sizes = np.bincount(group_of)
    typical_first = np.argsort(np.linalg.norm(contents - middles[group_of], axis=1), kind="stable")
    chosen: list[Choice] = []

    def is_new(index: int) -> bool:
        own = descriptions[index]
        return not any(index == x.index or own.duplicates(descriptions[x.index]) for x in chosen)

    for group in np.argsort(-sizes, kind="stable"):
        members = typical_first[group_of[typical_first] == group].tolist()
        if (best := next(filter(is_new, members), None)) is not None:
            alike = f"typical of {len(members)} similar images"
            chosen.append(Choice(best, alike if len(members) > 1 else "unlike the others"))
    for index in typical_first[::-1].tolist():
        if len(chosen) < n and is_new(index):
            chosen.append(Choice(index, "the least typical of the rest"))
    return chosen
