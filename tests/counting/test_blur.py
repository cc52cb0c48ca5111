"""A blur that loses heads is named, and smooth ground without any is a true zero."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.helpers import field
from tests.shared import SHARED, needs_shared
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.sources import Photo
from wheatdet.models.model_file import read_model


@pytest.fixture(scope="module")
def codes():
    counter = HeadCounter(read_model())
    return lambda image: [x.code for x in counter.count(Photo(image), GroundScale(0.3)).reasons]


def shaken(image, length, degrees):
    line = np.zeros((length, length), np.float32)
    line[length // 2] = 1
    turn = cv2.getRotationMatrix2D((length // 2, length // 2), degrees, 1)
    kernel = cv2.warpAffine(line, turn, line.shape)
    return cv2.filter2D(np.asarray(image), -1, kernel / kernel.sum())


@pytest.mark.parametrize("degrees", [0, 13, 22, 45, 70, 90, 125, 160])
@pytest.mark.parametrize("length", [19, 41])
def test_a_shaken_photo_is_blurred_in_any_direction(codes, length, degrees):
    smeared = shaken(field((768, 768), 25)[0], length, degrees)
    noise = np.random.default_rng(0).normal(0, 3, (768, 768, 1))  # which the sensor adds afterwards
    assert "blurred" in codes((smeared + noise).clip(0, 255).astype(np.uint8))


def test_a_tremor_is_sound(codes):
    assert codes(shaken(field((768, 768), 25)[0], 3, 30)) == []


def test_one_leaf_in_a_small_picture_is_not_a_shake(codes):
    image = field((768, 768), 25)[0]
    parts = (
        image.crop((x, y, x + 128, y + 128)) for x, y in np.mgrid[:6, :6].reshape(2, -1).T * 128
    )
    assert sum("blurred" in codes(x) for x in parts) <= 2  # of 36


def test_smooth_bare_ground_is_a_true_zero(codes):
    clods = np.random.default_rng(0).normal((120, 95, 70), 6, (96, 96, 3)).astype(np.uint8)
    assert codes(Image.fromarray(clods).resize((768, 768), Image.Resampling.BICUBIC)) == [
        "no_heads"
    ]


def test_wheat_that_is_blurred_to_nothing_is_not_a_zero(codes):
    wiped = field((768, 768), 25)[0].filter(ImageFilter.GaussianBlur(24))
    assert codes(wiped) == ["blurred", "no_heads"]


@needs_shared
def test_real_photos(codes):
    for file in sorted((SHARED / "abroad" / "images").iterdir())[:4]:
        image = Image.open(file)
        assert "blurred" not in codes(image) and "blurred" in codes(shaken(image, 19, 0))
    ground = Image.open(sorted((SHARED / "negatives").rglob("*.jpg"))[0])
    assert codes(ground.resize((1024, 1024), Image.Resampling.LANCZOS)) == ["no_heads"]
