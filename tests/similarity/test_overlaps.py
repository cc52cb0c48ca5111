import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from tests.helpers import field
from wheatdet.similarity.overlaps import describe, overlaps
from wheatdet.similarity.selection import choose
from wheatdet.similarity.thumbnails import Thumbnail


@pytest.fixture(scope="module")
def fields():
    return [field((512, 512), 25, seed)[0] for seed in range(6)]


@pytest.fixture
def found(tmp_path):
    def described(image):
        image.save(tmp_path / "x.jpg", quality=70)
        return describe(tmp_path / "x.jpg")

    return lambda a, b: list(overlaps([*map(described, a)], [*map(described, b)]))


@pytest.mark.parametrize("turn", [None, *Image.Transpose])
def test_a_crop_is_found_and_placed_whichever_way_it_lies(fields, found, turn):
    crop = ImageEnhance.Brightness(fields[2].crop((128, 64, 448, 384))).enhance(1.2)
    crop = crop if turn is None else crop.transpose(turn)
    ((index, other, overlap),) = found([fields[5], crop.resize((600, 600))], fields[:4])
    assert (index, other, overlap.is_copy) == (1, 2, False)
    assert overlap.other_box == pytest.approx(np.divide((128, 64, 448, 384), 512), abs=0.03)
    assert found(fields[:4], [crop])[0][:2] == (2, 0)


def test_shots_are_found_only_if_they_overlap(found):
    ground = field((1100, 600), 60)[0]
    first, second, third = (
        ground.rotate(x / 50).crop((x, 90, x + 500, 490)) for x in (0, 250, 590)
    )
    assert [x[0] for x in found([second, third], [first])] == [0]


@pytest.mark.parametrize("size", [(512, 300), (96, 96)])
def test_a_stretched_or_tiny_copy(fields, found, size):
    ((_, other, overlap),) = found([fields[1].rotate(90).resize(size)], fields)
    assert other == 1 and overlap.is_copy


def test_a_frame_and_a_stamp_do_not_make_photos_alike(fields, found):
    framed = [x.copy() for x in fields]
    for pen in map(ImageDraw.Draw, framed):
        pen.rectangle((60, 60, 450, 450), outline="white", width=12)
        pen.text((140, 460), "2024-06-12 10:30", "white", font_size=36)
    assert not found(framed[:3], framed[3:])
    assert sorted(x % 6 for x in choose([Thumbnail.of(x) for x in framed * 2], 9)) == [*range(6)]


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (5, 900), (300, 300)])
def test_a_blank_picture_of_any_shape_is_like_no_field(fields, found, size):
    blank = Image.new("RGB", size, "grey")
    assert not found([blank], fields[:2]) and not found(fields[:2], [blank])
    assert found([blank], [fields[0], blank])[0][:2] == (0, 1)
