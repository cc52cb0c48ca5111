"""A copy of a data set in which each picture is turned by an angle that flips cannot give.

A turned box fits only if one knows along which diagonal its head lies. So each head is taken as an
ellipse that fills its box, and the model picks the slant. The new boxes are model-labelled.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.boxes import Detections, areas, as_boxes, centres, clip, ious
from wheatdet.data.images.reading import PADDING_COLOUR, read_scaled
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.training_set import typical_side
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.models.model_file import read_model

_DEGREES = (20, 70)
_SLANTS = np.linspace(-0.9, 0.9, 19)  # the correlation of x and y within a head
_LEAST_IOU, _LEAST_SHOWN = 0.4, 0.3
_LARGEST_SCALE = 2  # or a picture with only the tip of a head is enlarged without end


def turned_boxes(
    boxes: np.ndarray, matrix: np.ndarray, found: Detections, size: tuple[int, int]
) -> np.ndarray:
    """`matrix` (2, 3) turns the picture, and `found` is what the model sees in the result."""
    turn, kept = matrix[:, :2], []
    for box, centre in zip(boxes, centres(boxes) @ turn.T + matrix[:, 2], strict=True):
        reach = turn * (box[2:] - box[:2]) / 2
        half = np.sqrt((reach**2).sum(axis=1) + 2 * _SLANTS[:, None] * reach.prod(axis=1))
        whole = as_boxes(np.c_[centre - half, centre + half])
        shown = clip(whole, size)
        overlap = ious(shown, found.boxes)
        support = (overlap**4 * found.scores * (overlap > _LEAST_IOU)).max(axis=1, initial=0)
        best = support.argmax() if support.any() else len(_SLANTS) // 2
        if areas(shown)[best] >= _LEAST_SHOWN * areas(whole)[best]:
            kept.append(shown[best])
    return as_boxes(kept)


def write(data: Path, split: str, out: Path, model: str, copies: int = 1) -> None:
    counter, rng = HeadCounter(read_model(model)), np.random.default_rng(0)
    images: list[LabelledImage] = []
    (folder := out / "images").mkdir(parents=True)
    for image in [x for x in load_labels(data, split).images if len(x.boxes)] * copies:
        pixels = read_scaled(image.file, 1)
        size = width, height = pixels.shape[1], pixels.shape[0]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(*_DEGREES), 1)
        # OpenCV counts from a pixel's centre, and boxes from its corner.
        by_centres = np.c_[matrix[:, :2], matrix @ (0.5, 0.5, 1) - 0.5]
        pixels = cv2.warpAffine(
            pixels, by_centres, size, flags=cv2.INTER_CUBIC, borderValue=PADDING_COLOUR
        )
        scale = min(counter.info.head_px / typical_side(image), _LARGEST_SCALE)
        found = counter.predictor.scan(Photo(pixels), scale)
        Image.fromarray(pixels).save(file := folder / f"{len(images)}.jpg", quality=95)
        boxes = turned_boxes(image.boxes, matrix, found, size)
        images.append(LabelledImage(file.name, file, boxes, str(data), domain=image.domain))
    gwhd.write(images, out, "train")
    print(f"{sum(len(x.boxes) for x in images)} model-labelled heads in {len(images)} images")
