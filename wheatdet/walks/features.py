"""The few points by which a picture's ground is known again. They are small enough to store."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wheatdet.data.images.resampling import Window

PIXELS = 90_000  # of the copy that they are found in
_FOUND, _KEPT = 800, 400
_CORNER = 35  # levels; this leaves twice as many as are wanted
CELLS = 8  # across and down
_PATCH, _BYTES = 15, 16  # about a head's size, because parallax tears a larger patch apart
_STORED = np.dtype([("at", "<u2", 2), ("angle", "u1"), ("look", "u1", _BYTES)])
_UNITS = 2**16 - 1


@dataclass(frozen=True, eq=False)
class Features:
    """ORB's. Angles are in 256ths of a turn."""

    table: np.ndarray
    window: Window  # the part of the picture that was searched

    @classmethod
    def of(cls, grey: np.ndarray, window: Window) -> Self:
        """`grey` shows the window, at any size."""
        import cv2  # it is slow to import, and a report needs only stored features

        if min((small := shrunk(grey)).shape) < 2 * _PATCH:
            return cls.read(b"", window)
        finder = cv2.ORB.create(_FOUND, 1.2, 1, 8, scoreType=cv2.ORB_FAST_SCORE, patchSize=_PATCH)
        finder.setFastThreshold(_CORNER)
        found, looks = finder.detectAndCompute(_evenly_lit(small), None)
        if not found:
            return cls.read(b"", window)
        places = (np.array(cv2.KeyPoint.convert(found)) + 0.5) / small.shape[::-1]
        # Each cell's best come first, or a wheel or a label would take them all.
        cells = cell_of(places)
        order = np.lexsort((-np.array([x.response for x in found]), cells))
        ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
        kept = order[np.argsort(ranks, kind="stable")[:_KEPT]]
        table = np.zeros(len(kept), _STORED)
        table["at"], table["look"] = places[kept] * _UNITS, looks[kept, :_BYTES]
        table["angle"] = np.array([found[x].angle for x in kept.tolist()]) % 360 * (256 / 360)
        return cls(table, window)

    @classmethod
    def read(cls, data: bytes, window: Window) -> Self:
        return cls(np.frombuffer(data, _STORED), window)

    @cached_property
    def points(self) -> np.ndarray:
        """x + iy in the picture's pixels, so that a turn is a product."""
        low = np.array(self.window[:2])
        return (low + self.table["at"] / _UNITS * (self.window[2:] - low)) @ (1, 1j)

    def places(self, points: np.ndarray) -> np.ndarray:
        """(N, 2), from 0 to 1 inside the window."""
        x1, y1, x2, y2 = self.window
        return np.stack([(points.real - x1) / (x2 - x1), (points.imag - y1) / (y2 - y1)], axis=1)

    def holds(self, points: np.ndarray) -> np.ndarray:
        x1, y1, x2, y2 = self.window
        return (points.real >= x1) & (points.imag >= y1) & (points.real < x2) & (points.imag < y2)

    @property
    def middle(self) -> complex:
        x1, y1, x2, y2 = self.window
        return complex(x1 + x2, y1 + y2) / 2

    @property
    def side(self) -> float:
        """Of a square as large as the window."""
        x1, y1, x2, y2 = self.window
        return ((x2 - x1) * (y2 - y1)) ** 0.5


def cell_of(places: np.ndarray) -> np.ndarray:
    return (places * CELLS).astype(int) @ (1, CELLS)


def shrunk(picture: np.ndarray, pixels: int = PIXELS) -> np.ndarray:
    """Halving is many times quicker than any other averaging."""
    import cv2

    height, width = picture.shape[:2]
    zoom = (pixels / (height * width)) ** 0.5
    size = (max(round(width * zoom), 1), max(round(height * zoom), 1))
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        rows, columns = (x // 2 for x in picture.shape[:2])
        even = picture[: 2 * rows, : 2 * columns]
        picture = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, size)


def _evenly_lit(grey: np.ndarray) -> np.ndarray:
    """Shade and glare then have as many corners as the rest."""
    import cv2

    smooth = cv2.GaussianBlur(grey, (3, 3), 0).astype(np.float32)
    detail = smooth - cv2.blur(smooth, (25, 25))
    contrast = cv2.blur(np.abs(detail), (25, 25)) + 2
    return cv2.convertScaleAbs(cv2.max(detail / contrast, -4), alpha=32, beta=128)
