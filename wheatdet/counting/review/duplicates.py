"""One picture given twice, though it was saved again, resized, turned or mirrored."""

from collections.abc import Sequence

import numpy as np

from wheatdet.counting.sources import THUMBNAIL_SIDE

_SAME_LAYOUT, _SAME_LIGHT = 0.99, 8  # a correlation, and grey levels
_BLOCK = 128


def earlier_copies(thumbnails: Sequence[bytes], start: int = 0) -> dict[int, list[int]]:
    """For each picture from `start` on that has any, the earlier ones that are like it."""
    grey = _as_grey(b"".join(thumbnails))
    light, layouts, copies = grey.mean(axis=(1, 2)), _layouts(grey), {}
    for first in range(start, len(grey), _BLOCK):
        block, end = grey[first : first + _BLOCK], first + _BLOCK
        views = [np.rot90(x, n, (1, 2)) for x in (block, block[..., ::-1]) for n in range(4)]
        alike = np.any([_layouts(x) @ layouts[:end].T >= _SAME_LAYOUT for x in views], axis=0)
        alike &= np.abs(light[first:end, None] - light[:end]) <= _SAME_LIGHT
        for later, row in enumerate(alike, first):
            if row[:later].any():
                copies[later] = np.flatnonzero(row[:later]).tolist()
    return copies


def same_pixels(a: bytes, b: bytes) -> bool:
    """Of two copies of one size. Decoders differ by a level."""
    return bool(np.abs(_as_grey(a) - _as_grey(b)).max() <= 1)


def _as_grey(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.uint8).reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE).astype("f4")


def _layouts(grey: np.ndarray) -> np.ndarray:
    """Neighbours' differences leave out the shading that all photos of one camera share."""
    steps = np.diff(grey).reshape(len(grey), THUMBNAIL_SIDE * (THUMBNAIL_SIDE - 1))
    return steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1)
