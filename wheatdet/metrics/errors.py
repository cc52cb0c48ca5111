"""Why detections are wrong, and which heads are missed."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from wheatdet.data.boxes import areas, ious, overlaps
from wheatdet.metrics.matching import ImageResult, greedy_claims

KINDS = ("missed", "duplicate", "misplaced", "false")
Sizes = Mapping[ImageResult, tuple[int, int] | None]  # of each image, where it is known

_TOUCHES = 0.1  # IoU
_AT_THE_EDGE = 2  # pixels
_CROWDED = 0.2  # of a head's box lies in another's


def error_boxes(result: ImageResult, threshold: float) -> dict[str, np.ndarray]:
    """A misplaced box is on a head that has no other: it is one error, and not a miss as well."""
    found = result.kept(threshold)
    wrong = found[result.claimed[: len(found)] < 0]
    unfound = result.gt_boxes[~is_found(result, threshold)]
    claims = greedy_claims(ious(wrong, unfound), _TOUCHES)
    on_a_head = ious(wrong, result.gt_boxes).max(axis=1, initial=0) > _TOUCHES
    return {
        "missed": np.delete(unfound, claims[claims >= 0], axis=0),
        "duplicate": wrong[(claims < 0) & on_a_head],
        "misplaced": wrong[claims >= 0],
        "false": wrong[~on_a_head],
    }


def is_found(result: ImageResult, threshold: float) -> np.ndarray:
    return np.isin(np.arange(len(result.gt_boxes)), result.claimed[: result.counts(threshold)])


def head_groups(sizes: Sizes) -> dict[str, dict[ImageResult, np.ndarray]]:
    """Which true heads of each image are of each size, at the edge, and in a crowd."""
    sides = {x: np.sqrt(areas(x.gt_boxes)) for x in sizes}
    if not len(every := np.concatenate(list(sides.values()))):
        return {}
    cuts = np.unique(np.quantile(every, [0.1, 0.35, 0.65, 0.9]).round())
    names = [f"under {cuts[0]:.0f} px", *(f"{a:.0f} to {b:.0f} px" for a, b in pairwise(cuts))]
    groups = {
        name: {x: np.digitize(own, cuts) == index for x, own in sides.items()}
        for index, name in enumerate([*names, f"{cuts[-1]:.0f} px or more"])
    }
    edge = {
        x: np.c_[x.gt_boxes[:, :2], size - x.gt_boxes[:, 2:]].min(axis=1) <= _AT_THE_EDGE
        for x, size in sizes.items()
        if size
    }
    crowded = {x: _is_crowded(x.gt_boxes) for x in sizes}
    for name, other, own in (
        ("at the edge", "clear of the edge", edge),
        ("in a crowd", "alone", crowded),
    ):
        groups |= {name: own, other: {x: ~members for x, members in own.items()}}
    return groups


def breakdown(sizes: Sizes, threshold: float) -> dict[str, Any]:
    errors = [error_boxes(x, threshold) for x in sizes]
    recall = {}
    for name, members in head_groups(sizes).items():
        if found := [y for x, own in members.items() for y in is_found(x, threshold)[own]]:
            recall[name] = {"heads": len(found), "recall": float(np.mean(found))}
    return {"errors": {kind: sum(len(x[kind]) for x in errors) for kind in KINDS}, "recall": recall}


def _is_crowded(boxes: np.ndarray) -> np.ndarray:
    shared = overlaps(boxes, boxes) * ~np.eye(len(boxes), dtype=bool)
    return shared.max(axis=1, initial=0) >= _CROWDED * areas(boxes)
