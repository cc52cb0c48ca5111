"""Test-time augmentation: detect in flipped and rescaled views, and fuse the boxes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import Image

from wheatdet.counting.fusion import fuse
from wheatdet.data.boxes import Detections
from wheatdet.data.images.resampling import resize, scaled_size

# Zoom, mirror left to right, mirror top to bottom.
VIEWS = (
    (1.0, False, False),
    (1.0, True, True),
    (1.25, True, False),
    (1.25, False, True),
    (0.85, True, False),
    (1.125, False, True),
)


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
        views.append(replace(found, boxes=boxes).moved(factor=np.divide(image.size, size)))
    return fuse(views)
