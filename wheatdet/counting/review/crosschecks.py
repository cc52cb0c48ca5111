"""What only a whole job shows: a wrong scale, and one picture given twice. No count changes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

# Over a job, the heads of most fields measure 0.75 to 1.25 times the training heads.
_PLAUSIBLE_SIZE = (0.7, 1.4)
_ENOUGH_HEADS = 100
_SAME_LAYOUT, _SAME_LIGHT = 0.99, 8  # a correlation, and grey levels
_BLOCK = 512


@dataclass(frozen=True)
class PhotoStats:
    heads: int
    size: float | None  # on the ground, over the training heads'; None without a given scale
    sketch: str  # a tiny grey copy, in hexadecimal


def scale_doubts(traits: Sequence[PhotoStats], scales: Sequence[Hashable]) -> dict[int, str]:
    """Pictures whose scale was given alike are judged together, and all pictures once more."""
    groups = defaultdict(list)
    for index, scale in enumerate(scales):
        if traits[index].size:
            groups[scale].append(index)
    doubts = {}
    for members in ([*chain(*groups.values())], *groups.values()):
        heads = [traits[index].heads for index in members]
        if sum(heads) < _ENOUGH_HEADS:
            continue
        sizes = np.array([traits[index].size for index in members])
        size = np.quantile(sizes, 0.5, weights=heads, method="inverted_cdf")
        for index in members:
            doubts[index] = ""
            if not _PLAUSIBLE_SIZE[0] <= size <= _PLAUSIBLE_SIZE[1]:
                doubts[index] = (
                    f"at this scale the heads are {size:.2g} times their usual size throughout "
                    f"the job: check the scale, as densities may be {size**-2:.2g} times the truth"
                )
    return {index: doubt for index, doubt in doubts.items() if doubt}


def repeats(traits: Sequence[PhotoStats], order: Sequence[int]) -> dict[int, int]:
    """Each repeated picture's index, and that of its first copy in `order`."""
    if not traits:
        return {}
    sketches = np.array([np.frombuffer(bytes.fromhex(traits[i].sketch), np.uint8) for i in order])
    light = sketches.mean(axis=1, dtype=np.float32)
    # Neighbours' differences leave out the shading that all photos of one camera share.
    side = round(sketches.shape[1] ** 0.5)
    layouts = np.diff(sketches.astype(np.float32).reshape(-1, side, side)).reshape(len(order), -1)
    layouts /= np.maximum(np.linalg.norm(layouts, axis=1, keepdims=True), 1)
    first: dict[int, int] = {}
    for start in range(0, len(order), _BLOCK):
        alike = layouts[start : start + _BLOCK] @ layouts[: start + _BLOCK].T >= _SAME_LAYOUT
        alike &= (
            np.abs(light[start : start + _BLOCK, None] - light[: start + _BLOCK]) <= _SAME_LIGHT
        )
        for later, row in enumerate(alike, start):
            if row[:later].any():
                original = order[int(row.argmax())]
                first[order[later]] = first.get(original, original)
    return first


def cross_check(
    names: Sequence[str],
    notes: Sequence[str],
    traits: Sequence[PhotoStats],
    scales: Sequence[Hashable],
) -> tuple[list[str], dict[int, int]]:
    """What the job adds to each picture's note, and the repeats."""
    # The original is the sound one, and copies get longer names.
    order = sorted(range(len(names)), key=lambda index: (bool(notes[index]), len(names[index])))
    repeated, doubts = repeats(traits, order), scale_doubts(traits, scales)
    twins = {
        index: f"a duplicate of {names[first]}, so it adds nothing to the totals"
        for index, first in repeated.items()
    }
    return [
        "; ".join(filter(None, (twins.get(x), doubts.get(x)))) for x in range(len(names))
    ], repeated
