"""The part of a photo that the network must see to count in a frame."""

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.tiling import GRID
from wheatdet.data.images.resampling import Size, Window, scaled_size

_MARGIN = 0.8  # typical heads, at least
_CUT = 0.4  # typical heads; one that is centred nearer to the window's edge may be misjudged


def window_around(quadrat: Quadrat, size: Size, scale: float, head_px: float) -> Window:
    """In network pixels. What would be padding is spent on a wider margin."""
    scaled = np.array(scaled_size(size, scale))
    corners = (np.array(quadrat.corners) * scaled / size).clip(0, scaled)
    low, high = corners.min(axis=0), corners.max(axis=0)
    extent = np.minimum(np.ceil((high - low + 2 * _MARGIN * head_px) / GRID) * GRID, scaled)
    start = np.rint((low + high - extent) / 2).clip(0, scaled - extent)
    x1, y1, x2, y2 = np.r_[start, start + extent].astype(int).tolist()
    return x1, y1, x2, y2


def looked_at(window: Window, size: Size, scale: float, head_px: float) -> Window | None:
    """The photo's own pixels in which every head is seen through the window. None is all."""
    scaled = scaled_size(size, scale)
    if not (inner := np.not_equal(window, (0, 0, *scaled))).any():
        return None
    sure = window + inner * np.array([1, 1, -1, -1]) * _CUT * head_px
    x1, y1, x2, y2 = np.rint(sure * np.tile(np.divide(size, scaled), 2)).astype(int).tolist()
    return x1, y1, x2, y2


def covers(looked: Window | None, size: Size | None, frame: Quadrat | None) -> bool:
    """Whether all the photo's ground in the frame was looked at; without one, all its ground."""
    if not (looked and size and frame):
        return looked is None
    corners = np.clip(frame.corners, 0, size)
    return bool(((corners >= looked[:2]) & (corners <= looked[2:])).all())
