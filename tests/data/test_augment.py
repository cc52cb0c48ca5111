import numpy as np
import pytest

from wheatdet.data.augment import FieldAugment
from wheatdet.data.augment.interleave import interleave
from wheatdet.data.boxes import as_boxes
from wheatdet.errors import UserError
from wheatdet.training.components import build

PLAIN = {"colour": 0, "degrade_share": 0, "clutter_share": 0}


@pytest.mark.parametrize("shape", [(150, 220), (60, 70)])
def test_boxes_follow_the_pixels(shape):
    pixels = np.zeros((*shape, 3), np.uint8)
    pixels[20:44, 30:66] = 255
    augment = FieldAugment(96, **PLAIN, dense_share=0, wide_zoom_share=0.3)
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


def test_a_dense_crop_labels_the_heads_of_both_its_halves():
    pixels = np.zeros((96, 96, 3), np.uint8)
    pixels[10:24, 50:80] = 255
    augment = FieldAugment(96, (1, 1), **PLAIN, dense_share=1, wide_zoom_share=0, stretch=1)
    for seed in range(8):
        crop, boxes = augment(pixels, as_boxes([50, 10, 80, 24]), np.random.default_rng(seed))
        labelled = np.zeros((96, 96), bool)
        for x1, y1, x2, y2 in boxes.round().astype(int):
            labelled[y1:y2, x1:x2] = True
        assert len(boxes) == 2 and np.array_equal(crop[..., 0] > 127, labelled)


def test_a_head_that_is_covered_loses_its_box():
    lit, shaded = np.full((2, 64, 64, 3), 40, np.uint8)
    lit[10:40, 10:40], shaded[44:], shaded[20:30, 20:30] = 250, 200, 60
    _, boxes = interleave((lit, as_boxes([10, 10, 40, 40])), (shaded, as_boxes([20, 20, 30, 30])))
    assert boxes.tolist() == [[10, 10, 40, 40]]


def test_heads_outside_a_dense_crop_are_dropped_at_any_visibility():
    pixels, boxes = np.zeros((400, 400, 3), np.uint8), as_boxes([0, 0, 20, 20])
    augment = FieldAugment(64, **PLAIN, dense_share=1, min_visibility=0)
    kept = [len(augment(pixels, boxes, np.random.default_rng(seed))[1]) for seed in range(10)]
    assert min(kept) == 0


def with_transforms(*transforms, **options):
    config = {"_target_": "wheatdet.data.augment.FieldAugment", "size": 96, **PLAIN, **options}
    named = [{"_target_": f"albumentations.{name}", **own} for name, own in transforms]
    return build("augment", config | {"transforms": named})


@pytest.mark.parametrize("dense_share", [0, 1])
def test_boxes_and_their_classes_follow_added_transforms(dense_share):
    pixels = np.zeros((130, 130, 3), np.uint8)
    pixels[20:50, 30:60, 0] = pixels[70:100, 60:100, 2] = 255
    boxes = np.float32([[30, 20, 60, 50, 0], [60, 70, 100, 100, 2]])
    shift = ("Affine", {"translate_px": [-20, 20], "scale": [0.7, 1.1], "p": 1})
    augment = with_transforms(
        shift, ("RandomCrop", {"height": 80, "width": 70}), dense_share=dense_share
    )
    filled = []
    for seed in range(40):
        crop, kept = augment(pixels, boxes, np.random.default_rng(seed))
        assert crop.shape == (80, 70, 3)
        own = kept.round().astype(int)
        filled += [
            (crop[b:d, a:c, colour] > 100).mean() for a, b, c, d, colour in own if c > a and d > b
        ]
    assert len(filled) > 30 and np.mean(filled) > (0.6 if dense_share else 0.93)


@pytest.mark.parametrize(
    "name",
    "GaussNoise ISONoise CoarseDropout RandomShadow RandomFog Perspective Rotate".split(),
)
def test_a_crop_with_added_transforms_depends_on_its_seed_alone(name):
    pixels, boxes = (
        np.random.default_rng(0).integers(0, 256, (96, 96, 3), "B"),
        as_boxes([9, 9, 60, 60]),
    )
    first, second, plain = (
        with_transforms(*x) for x in ([(name, {"p": 1})], [(name, {"p": 1})], [])
    )
    second(pixels, boxes, np.random.default_rng(9))
    crops = [x(pixels, boxes, np.random.default_rng(1))[0] for x in (first, second, plain)]
    assert np.array_equal(*crops[:2]) and not np.array_equal(*crops[1:])


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        (("Blur", {"blur_limt": 3}), "Did you mean augment.transforms.0.blur_limit"),
        (("Blurr", {}), "does not define Blurr"),
        (("Normalize", {}), "8-bit RGB"),
        (("RandomCrop", {"height": 200, "width": 200}), "exceeds"),
        (("BboxParams", {"format": "coco"}), "each of augment.transforms"),
    ],
)
def test_a_transform_that_cannot_work_is_refused_at_once(transform, words):
    with pytest.raises(UserError, match=words):
        with_transforms(transform)
