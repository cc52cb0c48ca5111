import numpy as np
import pytest

from wheatdet.data.augment import FieldAugment
from wheatdet.data.boxes import as_boxes


@pytest.mark.parametrize("shape", [(150, 220), (60, 70)])
def test_boxes_follow_the_pixels(shape):
    pixels = np.zeros((*shape, 3), np.uint8)
    pixels[20:44, 30:66] = 255
    augment = FieldAugment(96, colour=0, degrade_share=0, clutter_share=0, wide_zoom_share=0.3)
    checked = 0
    for seed in range(60):
        crop, boxes = augment(pixels, as_boxes([30, 20, 66, 44]), np.random.default_rng(seed))
        assert crop.shape == (96, 96, 3)
        ys, xs = np.nonzero(crop[..., 2] > 140)
        if len(boxes):
            checked += 1
            drawn = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
            assert boxes[0].tolist() == pytest.approx(drawn, abs=1.3)
    assert checked > 10


def test_clutter_has_no_heads():
    pixels, boxes = np.zeros((99, 99, 3), np.uint8), as_boxes([0, 0, 99, 99])
    crop, kept = FieldAugment(64, clutter_share=1)(pixels, boxes, np.random.default_rng(0))
    assert crop.std() > 1 and kept.shape == (0, 4)
