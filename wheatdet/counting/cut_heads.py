"""How much of each head lies inside the frame. Cut ones would inflate a small photo's density."""

import numpy as np

from wheatdet.data.images.resampling import Window

_TOUCHING = 0.04  # of a typical head's side


def shares_inside(boxes: np.ndarray, frame: Window, typical_side: float) -> np.ndarray:
    """(N,): 1 for a whole head; for a cut one, its visible length over its likely whole length."""
    low, high, margin = np.array(frame[:2]), np.array(frame[2:]), _TOUCHING * typical_side
    sides = (boxes[:, 2:] - boxes[:, :2]).astype(float)
    cut = (boxes[:, :2] < low + margin) | (boxes[:, 2:] > high - margin)
    usual = (sides[~cut].sum() + typical_side) / (np.count_nonzero(~cut) + 1)
    # A head that is wide along the frame is likely to be long across it too.
    whole = np.where(cut[:, ::-1], usual, np.sqrt(usual * sides[:, ::-1]))
    return np.where(cut, np.minimum(sides / np.maximum(whole, 1), 1), 1).prod(axis=1)
