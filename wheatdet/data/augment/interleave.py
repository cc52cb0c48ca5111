"""Two crops of one canopy, grown into each other: a denser stand, with more overlapping heads."""

import cv2
import numpy as np

Crop = tuple[np.ndarray, np.ndarray]  # pixels (H, W, 3) and boxes (N, 4), or (N, 5) with classes

_HEAD_HEIGHT = 1.5  # above the leaves, in standard deviations of log brightness
_LEAST_SHOWN = 0.4


def interleave(first: Crop, second: Crop) -> Crop:
    """Whichever stands higher shows. From above, what is higher is brighter, and heads are high."""
    lead = _height(*first) - _height(*second)
    on_top = 1 / (1 + np.exp(-6 * lead.clip(-4, 4)))
    pixels = cv2.blendLinear(first[0], second[0], on_top, 1 - on_top)
    kept = [
        box
        for boxes, shown in ((first[1], on_top), (second[1], 1 - on_top))
        for box in boxes
        if np.average(shown[_window(box)], weights=_dome(box)) >= _LEAST_SHOWN
    ]
    return pixels, np.reshape(kept, (-1, first[1].shape[1]))


def _height(pixels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), 1.5)
    light = np.log(grey + np.float32(16))
    heads = np.zeros_like(light)
    for box in boxes:
        heads[_window(box)] = np.maximum(heads[_window(box)], _dome(box))
    return (light - light.mean()) / (light.std() + 0.01) + _HEAD_HEIGHT * heads


def _window(box: np.ndarray) -> tuple[slice, slice]:
    (x1, y1), (x2, y2) = np.floor(box[:2]).astype(int), np.ceil(box[2:4]).astype(int)
    return slice(y1, y2), slice(x1, x2)


def _dome(box: np.ndarray) -> np.ndarray:
    """1 over most of the box, and falling towards its edges."""
    rows, columns = (
        np.minimum(2 * np.sin(np.pi * (np.arange(n) + 0.5) / n), 1)
        for n in (part.stop - part.start for part in _window(box))
    )
    return np.outer(rows, columns)
