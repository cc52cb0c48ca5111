"""Choosing what to label: at random, but no picture twice."""

from collections.abc import Sequence

import numpy as np

from wheatdet.similarity.thumbnails import Thumbnail, copies


def choose(thumbnails: Sequence[Thumbnail], n: int, seed: int = 0) -> list[int]:
    chosen: list[int] = []
    for index in np.random.default_rng(seed).permutation(len(thumbnails)).tolist():
        if len(chosen) < n and not any(
            copies([thumbnails[index]], [thumbnails[x] for x in chosen])
        ):
            chosen.append(index)
    return chosen
