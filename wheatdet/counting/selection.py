"""Choosing what to label: the most doubtful image of each group of similar ones."""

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


def choose(
    descriptions: Sequence[Description], doubtful: Sequence[int], n: int, seed: int = 0
) -> list[Choice]:
    """`doubtful` counts each image's detections near the threshold. Larger groups come first."""
    contents = np.array([description.content for description in descriptions], float)
    groups = min(n, len(np.unique(contents, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # an empty group only leaves a place to fill
        _, group_of = kmeans2(contents, groups, minit="++", seed=seed)
    sizes = np.bincount(group_of, minlength=groups)
    by_doubt = np.argsort(-np.array(doubtful), kind="stable")
    chosen: list[Choice] = []

    def is_new(index: int) -> bool:
        own = descriptions[index]
        return not any(index == x.index or own.duplicates(descriptions[x.index]) for x in chosen)

    def take(index: int, why: str) -> None:
        chosen.append(Choice(int(index), f"{why}; {doubtful[index]} uncertain detections"))

    for group in np.argsort(-sizes, kind="stable"):
        if (best := next(filter(is_new, by_doubt[group_of[by_doubt] == group]), None)) is not None:
            alone = sizes[group] == 1
            take(
                best, "unlike the others" if alone else f"stands for {sizes[group]} similar images"
            )
    for index in by_doubt:
        if len(chosen) < n and is_new(index):
            take(index, "the most doubtful of the rest")
    return chosen
