"""A picture as it is shown, in tiles. Its own coordinates start at the shown part's corner."""

import io
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from wheatdet.counting.sources import ImageSource
from wheatdet.data.images.resampling import scaled_size

_TILE = 512
_DEEPEST = 9  # halvings; a plot's corner lies on a whole pixel at each
_AROUND_A_PLOT = 100  # pixels


@dataclass(frozen=True)
class Shown:
    """A photo, or the part of a mosaic around one plot."""

    source: ImageSource
    origin: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, source: ImageSource, outline: np.ndarray | None) -> Self:
        low, high = np.zeros(2), np.array(source.size)
        if outline is not None:
            low = (outline.min(axis=0) - _AROUND_A_PLOT).clip(0) // 2**_DEEPEST * 2**_DEEPEST
            high = np.minimum(outline.max(axis=0) + _AROUND_A_PLOT, high)
        return cls(source, low, (high - low).astype(int))

    def to_page(self, stored: Any) -> list[list[float]]:
        values = np.asarray(stored, float)
        points = values.reshape(-1, 2) / self.source.to_stored - self.origin
        return points.round(2).reshape(values.shape).tolist()

    def to_stored(self, values: Any) -> list[float]:
        points = np.reshape(values, (-1, 2)) + self.origin
        return (points * self.source.to_stored).ravel().tolist()

    def tile(self, halvings: int, column: int, row: int) -> bytes:
        scale = 0.5 ** min(halvings, _DEEPEST)
        low = (self.origin * scale).astype(int) + _TILE * np.array([column, row])
        end = np.minimum(
            np.ceil((self.origin + self.size) * scale), scaled_size(self.source.size, scale)
        )
        if ((high := np.minimum(low + _TILE, end).astype(int)) <= low).any():
            pixels = np.zeros((1, 1, 3), np.uint8)  # a sliver that rounding made
        else:
            x1, y1, x2, y2 = np.r_[low, high].tolist()
            pixels = self.source.read(scale, (x1, y1, x2, y2))[0]
        Image.fromarray(pixels).save(data := io.BytesIO(), "JPEG", quality=88)
        return data.getvalue()
