"""Describing whole images, to group similar ones and to find near-duplicates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from wheatdet.counting.sources import Source
from wheatdet.data.images.resampling import resize, scaled_size
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import ModelFile
from wheatdet.ops import expand_dims, rmac_descriptor, squeeze_dims

_SIDE = 192  # any copy of a picture, large or small, is described at this size
_LAYOUT_SIDE = 24
_NEIGHBOURS = 24
_SAME_CONTENT = 0.9  # cosine of two descriptors
_SAME_LAYOUT = 0.6  # correlation of two layouts


@dataclass(frozen=True, eq=False)
class Description:
    content: np.ndarray  # the R-MAC descriptor: what the picture shows
    layout: np.ndarray  # where it is light and dark, which tells two plots of one field apart

    def duplicates(self, other: "Description") -> bool:
        """The same picture, even if it was resized, recompressed, relit, turned or mirrored."""
        if self.content @ other.content < _SAME_CONTENT:
            return False
        views = (np.rot90(x, turns) for x in (self.layout, self.layout.T) for turns in range(4))
        return max(np.sum(view * other.layout) for view in views) >= _SAME_LAYOUT


class DescriptorExtractor:
    def __init__(self, model: ModelFile) -> None:
        self._backbone = load_detector(model).backbone

    @torch.no_grad()
    def __call__(self, source: Source) -> Description:
        scale = _SIDE / max(source.size)
        pixels, _ = source.read(scale, (0, 0, *scaled_size(source.size, scale)))
        image = Image.fromarray(pixels)
        if min(image.size) < 32:
            image = resize(image, (max(image.width, 32), max(image.height, 32)))
        features = self._backbone(expand_dims(torch.tensor(np.asarray(image)), [0]))[-1]
        return Description(squeeze_dims(rmac_descriptor(features), [0]).numpy(), _layout(image))


def near_duplicates(
    a: Sequence[Description], b: Sequence[Description]
) -> Iterator[tuple[int, int]]:
    """For each of `a` that has one, its index and that of a duplicate in `b`."""
    contents = np.array([description.content for description in b])
    for index, description in enumerate(a if b else []):
        nearest = np.argsort(-contents @ description.content)[:_NEIGHBOURS]
        if twins := [int(other) for other in nearest if description.duplicates(b[other])]:
            yield index, twins[0]


def _layout(image: Image.Image) -> np.ndarray:
    """A tiny grey picture of unit length, less the slow shading that a whole field shares."""
    square = (_LAYOUT_SIDE, _LAYOUT_SIDE)
    grey = resize(image.convert("F"), square)
    detail = np.asarray(grey) - np.asarray(resize(resize(grey, (4, 4)), square))
    detail = detail + 1e-3  # so that two blank pictures are alike
    return detail / np.linalg.norm(detail)
