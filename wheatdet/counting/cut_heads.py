"""How much of each head lies inside the frame. Cut ones would inflate a small photo's density."""

from dataclasses import replace

import numpy as np

from wheatdet.data.boxes import Detections, centres
from wheatdet.data.images.resampling import Window

_TOUCHING, _AT_THE_BAR = 0.04, 0.12  # of a typical head's side
_LONGER = 1.075  # an edge is likelier to cut a long head; fitted on the validation split


def shares_inside(boxes: np.ndarray, frame: Window, typical_side: float) -> np.ndarray:
    """(N,): 1 for a whole head; for a cut one, its visible length over its likely whole length."""
    low, high, margin = np.array(frame[:2]), np.array(frame[2:]), _TOUCHING * typical_side
    sides = (boxes[:, 2:] - boxes[:, :2]).astype(float)
    cut = (boxes[:, :2] < low + margin) | (boxes[:, 2:] > high - margin)
    usual = (sides[~cut].sum() + typical_side) / (np.count_nonzero(~cut) + 1)
    # A head that is wide along the frame is likely to be long across it too.
    whole = _LONGER * np.where(cut[:, ::-1], usual, np.sqrt(usual * sides[:, ::-1]))
    return np.where(cut, np.minimum(sides / np.maximum(whole, 1), 1), 1).prod(axis=1)


def completed(found: Detections, corners: list[list[float]], typical_side: float) -> Detections:
    """A quadrat's bar hides the rest of a head under it. The tip that shows inside would be counted
    for a head whose centre is outside, so its box is extended under the bar."""
    boxes, starts = found.boxes.copy(), np.array(corners)
    for start, end in zip(starts, np.roll(starts, -1, axis=0), strict=True):
        along = (end - start) / np.hypot(*(end - start))
        outward, sides = np.array([along[1], -along[0]]), boxes[:, 2:] - boxes[:, :2]
        depth, width = (np.hypot(*(sides * way).T) for way in (outward, along))
        gap = (start - centres(boxes)) @ outward - depth / 2
        hidden = np.sqrt(typical_side * width) - depth
        tips = (np.abs(gap) < _AT_THE_BAR * typical_side) & (hidden > 0)
        growth = hidden[tips, None] * outward
        boxes[tips] += np.c_[growth.clip(max=0), growth.clip(min=0)]
    return replace(found, boxes=boxes)
