"""Wide ground without crop: a straight band that holds next to no heads, unlike the rest.

A thin stand has too few heads to show such a band, and the gap between two rows is narrow, or has
only rows beside it.
"""

import numpy as np

_STEP = 0.02  # metres
_NARROWEST, _NO_ROW_GAP = 10, 17  # steps across a band
_WIDE_ROW, _NO_ROW = 7, 12  # steps across the heads beside it
_STRAYS = 0.12  # of the crop's density, for weeds that pass for heads
_MISSING = 15  # heads that the band would hold; chance does not leave out so many
_MOST_DIRECTIONS, _MOST_POINTS = 180, 8000


def bare_share(heads: np.ndarray, ground: np.ndarray) -> float:
    """Both are x + iy in metres, and `ground` is points spread evenly over all of it."""
    if len(heads) < _MISSING or not len(ground):
        return 0.0
    middle = ground.mean()
    heads, ground = (x[:: len(x) // _MOST_POINTS + 1] - middle for x in (heads, ground))
    if 2 * np.abs(ground).max() < (_NARROWEST + _NO_ROW) * _STEP:  # no room for both
        return 0.0
    reach = int(max(np.abs(ground).max(), np.abs(heads).max()) / _STEP) + _NARROWEST
    directions = min(reach + 10, _MOST_DIRECTIONS)
    angles = np.pi * np.arange(directions) / directions
    across = (np.c_[np.cos(angles), np.sin(angles)] / _STEP).astype(np.float32)

    def profiles(points: np.ndarray) -> np.ndarray:
        """(directions, steps): how many lie in each strip."""
        steps = (across @ np.array([points.real, points.imag], np.float32) + reach).astype(int)
        steps += 2 * reach * np.arange(directions)[:, None]
        return np.bincount(steps.ravel(), minlength=2 * reach * directions).reshape(directions, -1)

    found, expected = profiles(heads), profiles(ground) * (len(heads) / len(ground))
    is_empty = _in_bands(found) <= _STRAYS * _in_bands(expected)
    # A band may be the edge of the picture, but all its width must show.
    is_empty &= _in_bands(expected > 0) == _NARROWEST
    bare = {
        x: np.r_[False, np.convolve(is_empty[x], np.ones(_NARROWEST)) > 0]
        for x in np.flatnonzero(is_empty.any(axis=1))
    }
    shares = {x: float(expected[x, own].sum() / len(heads)) for x, own in bare.items()}
    # Rows show as rows only along their own direction. An alley may cross them.
    while shares:
        best = max(shares, key=shares.__getitem__)
        if _is_alley(found[best], expected[best], bare[best]):
            return shares[best]
        shares = {x: y for x, y in shares.items() if np.cos(angles[x] - angles[best]) ** 2 < 0.5}
    return 0.0


def _in_bands(values: np.ndarray, width: int = _NARROWEST) -> np.ndarray:
    sums = np.cumsum(values, axis=-1)
    return sums[..., width:] - sums[..., :-width]


def _is_alley(found: np.ndarray, expected: np.ndarray, is_bare: np.ndarray) -> bool:
    if not (rest := expected[~is_bare].sum()):
        return False
    expected = expected * found[~is_bare].sum() / rest
    for start, end in _runs(is_bare):
        if expected[start:end].sum() < _MISSING + 3 * found[start:end].sum():
            continue
        gap = (end - start) // 2
        is_empty = _in_bands(found, gap) <= _STRAYS * _in_bands(expected, gap)
        is_gap = np.r_[False, np.convolve(is_empty, np.ones(gap)) > 0]
        crop = [np.repeat(range(a, b), found[a:b]) for a, b in _runs(~is_gap)]
        widths = [np.ptp(np.quantile(x, (0.05, 0.95))) for x in crop if len(x)] or [0]
        is_between = len(widths) == 2 and min(widths) >= _WIDE_ROW
        if end - start >= _NO_ROW_GAP or max(widths) >= _NO_ROW or is_between:
            return True
    return False


def _runs(holds: np.ndarray) -> list[list[int]]:
    return np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).tolist()
