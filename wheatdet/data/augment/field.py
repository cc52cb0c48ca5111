"""Training crops. This is the only module that imports albumentations."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from wheatdet.data.augment.clutter import draw_clutter
from wheatdet.data.augment.interleave import interleave
from wheatdet.data.boxes import areas, as_boxes
from wheatdet.data.images.reading import PADDING_COLOUR
from wheatdet.errors import UserError

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it contacts PyPI
import albumentations as A

# Takes pixels (H, W, 3) and boxes (N, 4) at the network's scale; returns a crop and its boxes.
# With classes, the boxes have a fifth column, which stays with its box.
Augment = Callable[[np.ndarray, np.ndarray, np.random.Generator], tuple[np.ndarray, np.ndarray]]

_TRIALS = 12


class FieldAugment:
    """A zoomed square crop, turned, flipped and relit as another field or camera might show it."""

    def __init__(
        self,
        size: int = 256,
        zoom: Sequence[float] = (0.65, 1.5),
        wide_zoom: Sequence[float] = (0.45, 2.6),
        wide_zoom_share: float = 0.1,
        stretch: float = 1.2,
        colour: float = 1.0,
        degrade_share: float = 0.2,
        clutter_share: float = 0.02,
        dense_share: float = 0.35,
        min_visibility: float = 0.3,
        poor_share: float = 0.0,
        shake_share: float = 0.0,
        transforms: Sequence[A.BasicTransform | A.BaseCompose] = (),
    ) -> None:
        if not isinstance(size, int) or size < 64:
            raise ValueError(f"augment.size must be a whole number, 64 or more, not {size}")
        if any(len(limits) != 2 or not 0 < limits[0] <= limits[1] for limits in (zoom, wide_zoom)):
            raise ValueError("a zoom must be two positive factors, as in augment.zoom=[0.7,1.4]")
        self.size, self.stretch, self.colour = size, stretch, colour
        self.zoom, self.wide_zoom, self.wide_zoom_share = zoom, wide_zoom, wide_zoom_share
        self.clutter_share, self.dense_share = clutter_share, dense_share
        degradations = [
            A.MotionBlur(blur_limit=(3, 7), allow_shifted=False),
            A.GaussianBlur(sigma_limit=(0.5, 1.3)),
            A.Downscale(
                scale_range=(0.45, 0.8),
                interpolation_pair={"downscale": cv2.INTER_AREA, "upscale": cv2.INTER_CUBIC},
            ),
            A.ImageCompression(quality_range=(35, 80)),
            A.Sharpen(alpha=(0.1, 0.3), lightness=(0.8, 1.0)),
        ]
        shake = [A.MotionBlur((7, 15), allow_shifted=False, p=shake_share)] if shake_share else []
        self.pipeline = A.Compose(
            [
                A.D4(),
                A.HueSaturationValue(round(10 * colour), round(30 * colour), 0, p=0.7),
                A.ToGray(p=min(0.03 * colour, 1)),
                A.OneOf(degradations, p=degrade_share),
                *shake,
            ],
            bbox_params=A.BboxParams("pascal_voc", clip=True, filter_invalid_bboxes=True),
        )
        self.min_visibility, self.poor_share = min_visibility, poor_share
        self.added = _Added(transforms, size, min_visibility) if transforms else None

    def __call__(
        self, pixels: np.ndarray, boxes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        pixels, boxes = self._scene(pixels, boxes, rng)
        self.pipeline.set_random_seed(int(rng.integers(2**31)))
        result = self.pipeline(image=self._relight(pixels, rng), bboxes=boxes)
        pixels = _spoil(result["image"], rng) if rng.random() < self.poor_share else result["image"]
        boxes = _like(boxes, result["bboxes"])
        return self.added(pixels, boxes, rng) if self.added else (pixels, boxes)

    def _scene(
        self, pixels: np.ndarray, boxes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        if rng.random() < self.clutter_share:
            return draw_clutter(self.size, rng), boxes[:0]
        # Rare extreme zooms keep box sizes truthful at a wrong scale; the scale search needs that.
        limits = self.wide_zoom if rng.random() < self.wide_zoom_share else self.zoom
        zoom = math.exp(rng.uniform(*np.log(limits)))
        crop = self._zoomed_crop(pixels, boxes, zoom, rng)
        if rng.random() < self.dense_share:
            other, its_boxes = self._zoomed_crop(pixels, boxes, zoom, rng)
            # Transposed, so that two windows that overlap do not show the same head twice.
            its_boxes[:, :4] = its_boxes[:, [1, 0, 3, 2]]
            return interleave(crop, (cv2.transpose(other), its_boxes))
        return crop

    def _zoomed_crop(
        self, pixels: np.ndarray, boxes: np.ndarray, factor: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        stretch = self.stretch ** rng.uniform(-0.5, 0.5)
        zoom = factor * np.array([stretch, 1 / stretch])
        extent = np.array(pixels.shape[1::-1])
        window = np.clip(np.round(self.size / zoom), 1, extent).astype(int)
        # Clipping a wider draw shows the image's borders about as often as its middle.
        corner = np.clip(
            rng.integers(-window // 4, extent - window * 3 // 4 + 1), 0, extent - window
        )
        width, height = np.clip(np.round(window * zoom), 1, self.size).astype(int)
        cut = pixels[corner[1] : corner[1] + window[1], corner[0] : corner[0] + window[0]]
        method = cv2.INTER_AREA if zoom.max() < 0.8 else cv2.INTER_CUBIC
        width, height = np.where(window < extent, self.size, (width, height))
        crop = cv2.copyMakeBorder(
            cv2.resize(cut, (width, height), interpolation=method),
            *(0, self.size - height, 0, self.size - width),
            cv2.BORDER_CONSTANT,
            value=PADDING_COLOUR,
        )
        moved = (boxes[:, :4] - np.tile(corner, 2)) * np.tile((width, height) / window, 2)
        shown = moved.clip(0, (width, height, width, height))
        seen = areas(shown)
        kept = (seen > 0) & (seen >= self.min_visibility * areas(moved))
        return crop, _like(boxes, np.c_[shown, boxes[:, 4:]][kept])

    def _relight(self, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Exposure, white balance, gamma and haze, as one look-up table."""
        gain = np.exp(self.colour * (rng.uniform(-0.35, 0.35) + rng.uniform(-0.08, 0.08, 3)))
        gamma = math.exp(self.colour * rng.uniform(-0.4, 0.3))
        haze = self.colour * max(rng.uniform(-0.2, 0.15), 0)
        curve = np.linspace(0, 1, 256)[:, None] ** gamma * gain * (1 - haze) + haze
        return cv2.LUT(pixels, (curve.clip(0, 1) * 255).round().astype(np.uint8)[None])


class _Added:
    """The user's transforms. They come last, so that they do to the crop just what they say."""

    def __init__(self, transforms: Sequence[Any], size: int, min_visibility: float) -> None:
        if not all(isinstance(x, A.BasicTransform | A.BaseCompose) for x in transforms):
            raise ValueError("each of augment.transforms is {_target_:albumentations.NAME,...}")
        follow = A.BboxParams(
            "pascal_voc", min_visibility=min_visibility, clip=True, filter_invalid_bboxes=True
        )
        # Without one that takes boxes, albumentations warns.
        self.pipeline = A.Compose([*transforms, A.NoOp()], bbox_params=follow)
        rng = np.random.default_rng(0)
        for _ in range(_TRIALS):  # so that one which cannot work is refused before the run begins
            self(rng.integers(0, 256, (size, size, 3), np.uint8), as_boxes([9, 9, 40, 40]), rng)

    def __call__(
        self, pixels: np.ndarray, boxes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        self.pipeline.set_random_seed(int(rng.integers(2**31)))
        try:
            result = self.pipeline(image=pixels, bboxes=boxes)
        except Exception as error:  # each transform has errors of its own
            raise UserError(f"One of augment.transforms failed: {error!r}") from error
        crop = result["image"]
        if not (isinstance(crop, np.ndarray) and crop.dtype == np.uint8 and crop.shape[2:] == (3,)):
            raise UserError(
                "augment.transforms must give 8-bit RGB. Leave out Normalize, ToFloat and "
                "ToTensorV2: the network normalises its own input."
            )
        return crop, _like(boxes, result["bboxes"])


def _like(boxes: np.ndarray, values: Any) -> np.ndarray:
    return np.asarray(values, np.float32).reshape(-1, boxes.shape[1])


def _spoil(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A photo gone wrong: underexposed, overexposed or out of focus."""
    kind = rng.random()
    if kind < 0.35:
        return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(1.2, 2.4))
    stops = rng.uniform(-3.5, -1) if kind < 0.8 else rng.uniform(0.6, 1.5)
    return cv2.convertScaleAbs(pixels, alpha=2**stops)
