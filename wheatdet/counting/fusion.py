"""Fusing the boxes that several views, or several models, give for the same heads."""

from collections.abc import Sequence

import numpy as np

from wheatdet.data.boxes import Detections, as_boxes, ious
from wheatdet.models.architecture import SCORE_FLOOR

_SAME_HEAD_IOU = 0.5
_AT_ONCE = 128  # boxes that are compared with all the weaker ones


def fuse(views: Sequence[Detections]) -> Detections:
    """Average each head's boxes by score, and let them vote on its class by score.

    A view that missed the head adds a score of 0.
    """
    found = Detections.join(views)
    if not len(found):
        return found
    order = np.argsort(-found.scores, kind="stable")
    found, view = found[order], np.repeat(np.arange(len(views)), list(map(len, views)))[order]
    head = _heads(found.boxes)

    def gathered(how: np.ufunc, column: np.ndarray) -> np.ndarray:
        table = np.zeros((head.max() + 1, column.max() + 1))
        how.at(table, (head, column), found.scores)
        return table

    sums = [np.bincount(head, found.scores * side) for side in found.boxes.T.astype(float)]
    boxes = as_boxes(np.transpose(sums / np.bincount(head, found.scores)))
    scores = gathered(np.maximum, view).sum(axis=1) / len(views)
    classes = None
    if found.classes is not None:
        names, places = np.unique(found.classes, return_inverse=True)
        classes = names[gathered(np.add, places).argmax(axis=1)]
    return Detections(boxes, scores.astype(np.float32), classes).above(SCORE_FLOOR)


def _heads(boxes: np.ndarray) -> np.ndarray:
    """A head's number for each box. Best first, each free box takes the free ones like it."""
    head, heads = np.full(len(boxes), -1), 0
    for start in range(0, len(boxes), _AT_ONCE):
        free = start + np.flatnonzero(head[start:] < 0)
        seeds = free[free < start + _AT_ONCE]
        for seed, alike in zip(
            seeds, ious(boxes[seeds], boxes[free]) > _SAME_HEAD_IOU, strict=True
        ):
            if head[seed] < 0:
                taken = free[alike]
                head[taken[head[taken] < 0]] = head[seed] = heads
                heads += 1
    return head
