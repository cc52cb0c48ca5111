"""Whether a picture's area takes in ground that is not crop."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from wheatdet.counting.counter import Count
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.data.boxes import centres
from wheatdet.data.images.resampling import Window
from wheatdet.walks.alleys import bare_share
from wheatdet.walks.parts import Ground

_LEAST_SHARE = 0.05  # less does not matter to a density
_FILLED = 0.97  # of the window; blank corners would pass for bare ground


def bare_ground(stretches: Iterable[tuple[np.ndarray, np.ndarray]]) -> list[Reason]:
    """Each has its heads and its ground, as `bare_share` takes them."""
    shares, sizes = np.transpose([(bare_share(*x), len(x[1])) for x in stretches])
    share = float(shares @ sizes / max(sizes.sum(), 1))
    return [because("not_crop", round(share, 2))] if share >= _LEAST_SHARE else []


def alley_doubts(boxes: np.ndarray, window: Window, pixels: float, gsd_mm: float) -> list[Reason]:
    """`pixels` are those of the window that are not blank."""
    if pixels < _FILLED * (whole := Ground.of(window)).pixels:
        return []
    metres = gsd_mm / 1000
    return bare_ground([(centres(boxes) @ (metres, metres * 1j), whole.samples(512) * metres)])


def with_alley_doubts(count: Count) -> Count:
    """A quadrat is placed on the crop, and without an area nothing is amiss."""
    if count.quadrat or not count.gsd_mm:
        return count
    doubts = alley_doubts(count.boxes, count.ground, count.ground_pixels, count.gsd_mm)
    return replace(count, reasons=(*count.reasons, *doubts)) if doubts else count
