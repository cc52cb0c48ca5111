"""Whether a picture is too blurred, dark or burnt out to count, as the network sees it."""

import numpy as np
from PIL import Image, ImageDraw

from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.sources import Pixels, Source
from wheatdet.data.images.resampling import Window

# Past each limit, a model that was not trained on such photos loses about a tenth of the heads.
_BLURRED, _SOFT = 0.12, 0.17  # fine detail over coarse
_SHAKEN, _STREAKED = 0.48, 0.55  # detail along one direction, over that across it
_SURE = 0.45  # the confidence at which a soft or streaked picture is still read well
_FEW_SAMPLES = 50  # a picture this small shows a leaf or two, which have a direction of their own
# Bare ground may be smooth, or lie in rows. Only a far stronger blur hides every head.
_WIPED, _WIPED_ONE_WAY = 0.3, 0.42  # coarse detail over broad; along over across
_DARK_LEVEL, _LEAST_LIT = 60, 0.02  # the share of pixels above that level
_BURNT_LEVEL, _MOST_CLIPPED, _MOST_WHITE = 250, 0.2, 0.05

# Steps (down, across) over which detail is measured, in pairs at right angles.
_FINE = ((0, 1), (1, 0), (1, 1), (1, -1))
_COARSE = ((0, 4), (4, 0), (4, 4), (4, -4))
_MEDIUM = ((0, 2), (2, 0), (1, 2), (2, -1), (2, 1), (1, -2), (2, 2), (2, -2))  # above the noise
_REACH = 12
_BROAD = ((0, _REACH), (_REACH, 0))
_STEPS = (_FINE, _COARSE, _MEDIUM, _BROAD)
_SPACING = 7  # between samples; odd, so as not to follow JPEG's blocks
NO_SAMPLES = np.zeros(4 + sum(map(len, _STEPS)))


def sample(pixels: Pixels, outline: np.ndarray | None = None) -> np.ndarray:
    """Sums that can be added over tiles: samples, lit, clipped, white; each step's detail.

    With `outline`, only of the ground inside it: a frame's bars are straight, and may be burnt out.
    """
    rgb, valid = pixels
    height, width = rgb.shape[:2]
    if min(height, width) <= 2 * _REACH:
        return NO_SAMPLES

    def grid(values: np.ndarray, down: int = 0, across: int = 0) -> np.ndarray:
        rows = slice(_REACH + down, height - _REACH + down, _SPACING)
        return values[rows, _REACH + across : width - _REACH + across : _SPACING]

    corners = [(y, x) for y in (-_REACH, _REACH) for x in (-_REACH, _REACH)]
    kept = ... if valid is None else np.all([grid(valid, *x) for x in corners], axis=0)
    if outline is not None:
        pen = ImageDraw.Draw(mask := Image.new("1", grid(rgb).shape[1::-1]))
        inward = _REACH * np.sign(outline.mean(axis=0) - outline)
        pen.polygon(((outline + inward - _REACH) / _SPACING).ravel().tolist(), fill=1)
        kept = np.asarray(mask) if kept is ... else kept & np.asarray(mask)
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
    details = [detail(*step) for steps in _STEPS for step in steps]
    return np.array([green.size, *map(np.count_nonzero, levels), *details])


def faults(sums: np.ndarray, scale: float, confidence: float, heads: int) -> list[Reason]:
    if not sums[0]:
        return []
    lit, clipped, white = sums[1:4] / sums[0]
    causes = {
        "blurred": _blurred(sums, scale, confidence, heads),
        "dark": lit < _LEAST_LIT,
        "overexposed": clipped > _MOST_CLIPPED or white > _MOST_WHITE,
    }
    return [because(cause) for cause, holds in causes.items() if holds]


def _blurred(sums: np.ndarray, scale: float, confidence: float, heads: int) -> bool:
    if not (details := sums[4:]).all():
        return False
    fine, coarse, medium, broad = np.split(np.sqrt(details), np.cumsum([*map(len, _STEPS[:-1])]))
    # Shaking leaves the detail across its direction, so sharpness alone can miss it.
    pairs = np.r_[fine, medium].reshape(-1, 2)
    evenness = (pairs.min(axis=1) / pairs.max(axis=1)).min() * (1 + _FEW_SAMPLES / sums[0])
    # Enlarging smooths a sharp picture too; the resolution has a limit of its own.
    enlarged = max(scale, 1)
    if coarse[:2].sum() / broad.sum() * enlarged < _WIPED or evenness < _WIPED_ONE_WAY:
        return True
    sharpness = (fine / np.hypot(*np.transpose(_FINE)) / coarse).min() * enlarged
    least, least_even = (_SOFT, _STREAKED) if confidence < _SURE else (_BLURRED, _SHAKEN)
    return bool(heads and (sharpness < least or evenness < least_even))


class Sampled:
    """A source that samples whatever is read from it, so that nothing is resized twice."""

    def __init__(self, source: Source, outline: list[list[float]] | None = None) -> None:
        self._source, self.size, self._outline = source, source.size, outline
        self._sums: dict[tuple[float, Window], np.ndarray] = {}

    def read(self, scale: float, window: Window) -> Pixels:
        pixels = self._source.read(scale, window)
        outline = np.multiply(self._outline, scale) - window[:2] if self._outline else None
        self._sums[scale, window] = sample(pixels, outline)
        return pixels

    def sums_at(self, scale: float) -> np.ndarray:
        return sum((self._sums[key] for key in sorted(self._sums) if key[0] == scale), NO_SAMPLES)
