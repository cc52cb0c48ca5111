"""Whether a picture is too blurred, dark or burnt out to count, as the network sees it."""

import numpy as np

from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.sources import Pixels, Source
from wheatdet.data.images.resampling import Window

# Past each limit, a model that was not trained on such photos loses about a tenth of the heads.
_BLURRED, _SOFT = 0.12, 0.17  # fine detail over coarse
_SURE = 0.45  # the confidence at which a soft picture is still read well
_DARK_LEVEL, _LEAST_LIT = 60, 0.02  # the share of pixels above that level
_BURNT_LEVEL, _MOST_CLIPPED, _MOST_WHITE = 250, 0.2, 0.05

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # motion blurs only along one
_COARSE = 4  # pixels
_STEP = 7  # between samples; odd, so as not to follow JPEG's blocks
NO_SAMPLES = np.zeros(4 + 2 * len(_DIRECTIONS))


def sample(pixels: Pixels) -> np.ndarray:
    """Sums that can be added over tiles: samples, lit, clipped, white; fine and coarse detail."""
    rgb, valid = pixels
    height, width = rgb.shape[:2]
    if min(height, width) <= 2 * _COARSE:
        return NO_SAMPLES

    def grid(values: np.ndarray, down: int = 0, across: int = 0) -> np.ndarray:
        rows = slice(_COARSE + down, height - _COARSE + down, _STEP)
        return values[rows, _COARSE + across : width - _COARSE + across : _STEP]

    corners = [(y, x) for y in (-_COARSE, _COARSE) for x in (-_COARSE, _COARSE)]
    kept = ... if valid is None else np.all([grid(valid, *x) for x in corners], axis=0)
    red, green, blue = (grid(rgb[..., channel])[kept] for channel in range(3))
    twice = green * np.float32(2)

    def detail(y: int, x: int) -> float:
        bend = (twice - grid(rgb[..., 1], y, x)[kept] - grid(rgb[..., 1], -y, -x)[kept]).ravel()
        return float(bend @ bend)

    levels = (
        np.maximum(red, green) > _DARK_LEVEL,
        green >= _BURNT_LEVEL,
        np.minimum(np.minimum(red, green), blue) >= _BURNT_LEVEL,
    )
    fine = [detail(y, x) / (y * y + x * x) for y, x in _DIRECTIONS]
    coarse = [detail(_COARSE * y, _COARSE * x) for y, x in _DIRECTIONS]
    return np.array([green.size, *map(np.count_nonzero, levels), *fine, *coarse])


def faults(sums: np.ndarray, scale: float, confidence: float) -> list[Reason]:
    if not sums[0]:
        return []
    (lit, clipped, white), (fine, coarse) = sums[1:4] / sums[0], sums[4:].reshape(2, -1)
    # Enlarging smooths a sharp picture too; the resolution has a limit of its own.
    sharpness = np.sqrt(fine / coarse).min() * max(scale, 1) if coarse.all() else np.inf
    causes = {
        "blurred": sharpness < (_SOFT if confidence < _SURE else _BLURRED),
        "dark": lit < _LEAST_LIT,
        "overexposed": clipped > _MOST_CLIPPED or white > _MOST_WHITE,
    }
    return [because(cause) for cause, holds in causes.items() if holds]


class Sampled:
    """A source that samples whatever is read from it, so that nothing is resized twice."""

    def __init__(self, source: Source) -> None:
        self._source, self.size = source, source.size
        self._sums: dict[tuple[float, Window], np.ndarray] = {}

    def read(self, scale: float, window: Window) -> Pixels:
        pixels = self._source.read(scale, window)
        self._sums[scale, window] = sample(pixels)
        return pixels

    def sums_at(self, scale: float) -> np.ndarray:
        return sum((self._sums[key] for key in sorted(self._sums) if key[0] == scale), NO_SAMPLES)
