"""Small grey pictures, and whether two of them show the same thing when laid over each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from wheatdet.data.images.resampling import scaled_size

SIDE = 128  # of a square thumbnail; any other has the same area
SAME_DETAIL = 0.33  # a frame and a date stamp in two different photos reach 0.25
_LAYOUT_SIDE = 24
_SAME_LAYOUT = 0.6  # a correlation; two plots of one field reach 0.4
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Thumbnail:
    grey: np.ndarray
    layout: np.ndarray  # where it is light and dark, which tells two plots of one field apart

    @classmethod
    def of(cls, image: Image.Image) -> "Thumbnail":
        return cls(grey := grey_of(image, SIDE), _layout(grey))


def scale_to(side: int, size: tuple[int, int]) -> float:
    """What gives a picture the area of a square. A long strip gets less."""
    return min(side / (size[0] * size[1]) ** 0.5, 8 * side / max(size))


def grey_of(image: Image.Image, side: int) -> np.ndarray:
    size = scaled_size(image.size, scale_to(side, image.size))
    way = cv2.INTER_AREA if size[0] < image.width else cv2.INTER_CUBIC
    return cv2.resize(np.asarray(image.convert("L")), size, interpolation=way)


def copies(a: Sequence[Thumbnail], b: Sequence[Thumbnail]) -> Iterator[tuple[int, int]]:
    """For each of `a` that has one, its index and that of a copy in `b`.

    A copy may be resized, stretched, recompressed, relit, turned or mirrored.
    """
    known = np.array([x.layout.ravel() for x in b])
    for start in range(0, len(a) if b else 0, _BLOCK):
        views = np.array([_views(x.layout) for x in a[start : start + _BLOCK]])
        alike = (views.reshape(-1, known.shape[1]) @ known.T).reshape(len(views), -1)
        for index, scores in enumerate(alike, start):
            view, other = divmod(int(scores.argmax()), len(b))
            if scores.max() >= _SAME_LAYOUT:
                turned, twin = _views(a[index].grey)[view], b[other].grey
                if agreement(cv2.resize(turned, twin.shape[::-1]), twin) >= SAME_DETAIL:
                    yield index, other


def agreement(a: np.ndarray, b: np.ndarray, where: np.ndarray | bool = True) -> float:
    """The median, over small windows, of the correlation of two aligned pictures' detail.

    As a median it is not carried by something that both merely have in view, such as a quadrat.
    """
    x, y = (cv2.blur(v, (3, 3)) - cv2.blur(v, (7, 7)) for v in (a.astype("f4"), b.astype("f4")))
    xy, xx, yy = (cv2.blur(v, (9, 9)) for v in (x * y, x * x, y * y))
    textured = where & (np.maximum(xx, yy) > 0.01)
    if not textured.any():
        return 1.0
    return float(np.median((xy / np.sqrt(np.abs(xx * yy) + 1e-6))[textured]))


def _views(picture: np.ndarray) -> list[np.ndarray]:
    return [
        x[::down, ::across] for x in (picture, picture.T) for down in (1, -1) for across in (1, -1)
    ]


def _layout(grey: np.ndarray) -> np.ndarray:
    """A tiny picture of unit length, less the slow shading that a whole field shares."""
    square = (_LAYOUT_SIDE, _LAYOUT_SIDE)
    tiny = cv2.resize(grey, square, interpolation=cv2.INTER_AREA).astype("f4")
    detail = tiny - cv2.blur(tiny, (7, 7)) + 1e-3  # so that two blank pictures are alike
    return detail / np.linalg.norm(detail)
