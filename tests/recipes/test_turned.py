import cv2
import numpy as np
import pytest

from recipes.turned import turned_boxes
from wheatdet.data.boxes import Detections, as_boxes, centres, ious

SIZE = (400, 400)


def box_around(points):
    return as_boxes([np.r_[points.min(axis=0), points.max(axis=0)]])


@pytest.mark.parametrize("seed", range(8))
def test_the_label_gives_the_place_and_the_detection_the_slant(seed):
    rng = np.random.default_rng(seed)
    outline = cv2.ellipse2Poly((170, 220), (60, 22), int(rng.integers(180)), 0, 360, 3)
    matrix = cv2.getRotationMatrix2D((200, 200), rng.uniform(20, 70), 1)
    right = box_around(outline @ matrix[:, :2].T + matrix[:, 2])
    seen = Detections(right + 3, np.float32([0.7]))
    turned = turned_boxes(box_around(outline), matrix, seen, SIZE)
    assert ious(turned, right)[0, 0] > 0.85  # slants come in steps, which a thin head feels most
    np.testing.assert_allclose(centres(turned), centres(right), atol=0.5)


def test_a_head_that_the_model_misses_stays_and_one_that_leaves_the_picture_goes():
    boxes = as_boxes([[180, 180, 220, 220], [0, 0, 40, 40]])
    matrix = cv2.getRotationMatrix2D((200, 200), 45, 1)
    kept = turned_boxes(boxes, matrix, Detections.join([]), SIZE)
    np.testing.assert_allclose(kept, boxes[:1], atol=1e-3)
