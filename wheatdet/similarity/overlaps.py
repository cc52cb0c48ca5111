"""Finding a copy, a crop or an overlapping shot of a picture among others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wheatdet.data.images.reading import read_image, upright_size
from wheatdet.similarity import thumbnails
from wheatdet.similarity.matching import alignment, shortlists
from wheatdet.similarity.patches import Patches, find_patches

_FINER = 2  # patches are found in a picture this many times as wide as the thumbnail
_WHOLE = (0.0, 0.0, 1.0, 1.0)
_LEAST_SHARED = 0.03  # of a picture's area; less would agree by chance

Box = tuple[float, ...]  # x1 y1 x2 y2, as fractions of a picture


@dataclass(frozen=True, eq=False)
class Description:
    thumbnail: thumbnails.Thumbnail
    patches: Patches


@dataclass(frozen=True)
class Overlap:
    """Around the ground that two pictures share, in each of them."""

    box: Box = _WHOLE
    other_box: Box = _WHOLE

    @property
    def is_copy(self) -> bool:
        return bool(np.allclose([self.box, self.other_box], _WHOLE, atol=0.02))


def describe(file: Path) -> Description:
    side = _FINER * thumbnails.SIDE
    grey = thumbnails.grey_of(read_image(file, thumbnails.scale_to(side, upright_size(file))), side)
    return Description(thumbnails.Thumbnail.of(Image.fromarray(grey)), find_patches(grey))


def overlaps(
    a: Sequence[Description], b: Sequence[Description]
) -> Iterator[tuple[int, int, Overlap]]:
    """For each of `a` that shares ground with any of `b`: its index, one such index, and where."""
    copies = dict(thumbnails.copies([x.thumbnail for x in a], [x.thumbnail for x in b]))
    for index, others in enumerate(shortlists([x.patches for x in a], [x.patches for x in b])):
        if index in copies:
            yield index, copies[index], Overlap()
            continue
        for other in others:
            if overlap := overlap_of(a[index], b[other]):
                yield index, other, overlap
                break


def overlap_of(a: Description, b: Description) -> Overlap | None:
    """The patches say how the two would lie, and then the pixels must agree."""
    if (forth := alignment(a.patches, b.patches)) is None:
        return None
    # Patches are placed from a picture's corner, and OpenCV counts from its first pixel's middle.
    forth[:, 2] = forth[:, 2] / _FINER + (forth[:, :2].sum(axis=1) - 1) / 2
    back = cv2.invertAffineTransform(forth)
    first, second = a.thumbnail.grey, b.thumbnail.grey
    in_a, in_b = _covered(second, back, first), _covered(first, forth, second)
    if min(in_a.mean(), in_b.mean()) < _LEAST_SHARED:
        return None
    # They are compared in the one that shows the ground smaller.
    near, far, matrix, shared = (
        (first, second, forth, in_b) if in_b.sum() < in_a.sum() else (second, first, back, in_a)
    )
    blurred = cv2.GaussianBlur(near, (0, 0), 0.4 / float(np.hypot(*matrix[0, :2])))
    laid = cv2.warpAffine(blurred, matrix, shared.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    if thumbnails.agreement(laid, far, shared) < thumbnails.SAME_DETAIL:
        return None
    return Overlap(_box_around(in_a), _box_around(in_b))


def _covered(picture: np.ndarray, matrix: np.ndarray, onto: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(np.ones_like(picture), matrix, onto.shape[::-1]) > 0


def _box_around(mask: np.ndarray) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view("u1"))
    return tuple(np.divide([x, y, x + width, y + height], mask.shape[::-1] * 2).round(3).tolist())
