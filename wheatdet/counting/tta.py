"""Test-time augmentation: detect in flipped and rescaled views, and fuse the boxes."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from wheatdet.data.boxes import Detections, as_boxes, ious
from wheatdet.data.images.resampling import resize, scaled_size
from wheatdet.models.architecture import SCORE_FLOOR

# Zoom, mirror left to right, mirror top to bottom.
VIEWS = (
    (1.0, False, False),
    (1.0, True, True),
    (1.25, True, False),
    (1.25, False, True),
    (0.85, True, False),
    (1.125, False, True),
)
_SAME_HEAD_IOU = 0.5


def detect(run: Callable[[np.ndarray], Detections], rgb: np.ndarray) -> Detections:
    image = Image.fromarray(rgb)
    views = []
    for zoom, mirror_x, mirror_y in VIEWS:
        size = scaled_size(image.size, zoom)
        pixels = np.asarray(resize(image, size))
        found = run(pixels[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1])
        boxes = found.boxes.copy()
        if mirror_x:
            boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]
        if mirror_y:
            boxes[:, [1, 3]] = size[1] - boxes[:, [3, 1]]
        views.append(Detections(boxes, found.scores).moved(factor=np.divide(image.size, size)))
    return fuse(views)


def fuse(views: Sequence[Detections]) -> Detections:
    """Average each head's boxes by score. A view that missed the head adds a score of 0."""
    found = Detections.join(views)
    view = np.repeat(np.arange(len(views)), [len(part) for part in views])
    free = np.ones(len(found), bool)
    boxes, scores = [], []
    for seed in np.argsort(-found.scores, kind="stable"):
        if not free[seed]:
            continue
        same = free & (ious(found.boxes[[seed]], found.boxes)[0] > _SAME_HEAD_IOU)
        same[seed] = True
        free &= ~same
        boxes.append(np.average(found.boxes[same], axis=0, weights=found.scores[same]))
        best_by_view = np.zeros(len(views))
        np.maximum.at(best_by_view, view[same], found.scores[same])
        scores.append(best_by_view.mean())
    return Detections(as_boxes(boxes), np.array(scores, np.float32)).above(SCORE_FLOOR)
