"""Model-labelled boxes for GWFSS, whose masks show where heads are but not where one ends.

A picture that has no mask gets the heads that the model counts in it.
"""

import shutil
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.boxes import Detections, as_boxes, ious
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.models.model_file import read_model

_HEAD = 1  # its value in a mask
_FAINTEST = 0.08
_LEAST_FILL = 0.12  # of a box is head, even when the head lies diagonally or behind leaves
_LEAST_NEW = 0.45  # of a faint box's head pixels must be in no better box
_SMALLEST = 0.2  # times the typical side; smaller specks are the tips of heads behind leaves


def boxes_from(mask: np.ndarray, found: Detections, threshold: float) -> np.ndarray:
    """The model splits the regions, and the mask overrules it on what is a head."""
    _, regions, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    outlines = as_boxes(np.c_[stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
    unexplained, kept = mask.copy(), []
    found = found.above(_FAINTEST).best_first()
    for box, score in zip(found.boxes, found.scores, strict=True):
        x1, y1, x2, y2 = box.round().astype(int)
        inside, new = mask[y1:y2, x1:x2], unexplained[y1:y2, x1:x2]
        if inside.sum() <= _LEAST_FILL * inside.size:
            continue
        if new.sum() >= (0.15 if score >= threshold else _LEAST_NEW) * inside.sum():
            kept.append(box)
            new[:] = False
    side = np.median(
        np.sqrt(np.prod(np.diff(as_boxes(kept or outlines).reshape(-1, 2, 2), axis=1), -1))
    )
    left = np.bincount(regions[unexplained], minlength=len(stats))[1:]
    missed = (left > 0.7 * stats[1:, 4]) & (left > 0.5 * (_SMALLEST * side) ** 2)
    missed &= ious(outlines, as_boxes(kept)).max(axis=1, initial=0) < 0.3
    return np.r_[as_boxes(kept), outlines[missed]]


def write(source: Path, out: Path, model: str | None = None) -> None:
    counter = HeadCounter(read_model(model), tta=True)
    (out / "images").mkdir(parents=True)
    images = []
    for photo in sorted((source / "images").iterdir()):
        path, boxes = (source / "masks" / photo.name).with_suffix(".png"), as_boxes([])
        if not path.exists():
            boxes = counter.count(Photo(photo)).boxes
        elif (mask := np.asarray(Image.open(path)) == _HEAD).any():
            boxes = boxes_from(mask, counter.count(Photo(photo)).candidates, counter.threshold)
        domain = f"GWFSS_{photo.name.partition('_')[0]}"
        images.append(LabelledImage(photo.name, photo, boxes, str(photo), domain=domain))
        shutil.copyfile(photo, out / "images" / photo.name)
    gwhd.write(images, out, "train")
    print(f"{sum(len(x.boxes) for x in images)} model-labelled heads in {len(images)} images")
