"""Things beside a frame are not its sides, and things inside it are not ground."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.helpers import field
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.geometry import Quadrat, QuadratSize
from wheatdet.counting.sources import Photo
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.models.model_file import read_model

FRAME = np.array([(300, 100), (900, 100), (900, 700), (300, 700)])  # 0.18 m at 0.3 mm
WHITE = (225, 225, 220)


@pytest.fixture(scope="module")
def count(demo_model):
    counter, ground = (
        HeadCounter(read_model(demo_model)),
        GroundScale(quadrat_m=QuadratSize.parse(0.18)),
    )
    return lambda image, corners=None: counter.count(Photo(image), ground, corners)


def framed(*frames, width=1200, heads=40, **options):
    rgb = np.asarray(field((width, 800), heads)[0])
    for corners in frames:
        rgb = draw_frame(rgb, corners, 16, **options)
    return Image.fromarray(rgb)


def cover(count):
    return next((x.values[0] for x in count.reasons if x.code == "frame_covered"), None)


@pytest.mark.parametrize("crossbars", [0, 1])
@pytest.mark.parametrize(
    "poles",
    [
        [(1030, 0, 1040, 800)],
        [(240, 90, 235, 710)],
        [(200, 770, 1000, 780)],
        [(1000, 0, 1000, 800), (200, 0, 190, 800)],
    ],
)
def test_a_pole_is_not_a_side(count, poles, crossbars):
    image = framed(FRAME, crossbars=crossbars)
    for pole in poles:
        ImageDraw.Draw(image).line(pole, WHITE, 16)
    assert np.abs(count(image).quadrat.corners - FRAME).max() < 5


def test_a_pole_does_not_stand_in_for_a_hidden_side(count):
    image = framed(FRAME)
    image.paste(framed().crop((895, 0, 1200, 800)), (895, 0))
    ImageDraw.Draw(image).line((1020, 0, 1020, 800), WHITE, 16)
    assert [x.code for x in count(image).reasons if x.about == "area"] == ["no_frame"]


def test_leaves_over_both_rails_do_not_shorten_a_ladder(count):
    image = framed(FRAME, crossbars=3)
    image.paste(framed().crop((760, 0, 895, 800)), (760, 0))
    assert np.abs(count(image).quadrat.corners - FRAME).max() < 5


def test_of_two_frames_only_one_in_the_middle_is_taken(count):
    left, middle, right = (FRAME + np.array([x, 0]) for x in (-250, 200, 480))
    found = count(framed(middle, middle + np.array([730, 50]), width=1900)).quadrat
    assert np.abs(found.corners - middle).max() < 6
    assert count(framed(left, right, width=1430)).area_m2 is None


@pytest.mark.parametrize("corners", [None, Quadrat.of_user(FRAME)])
@pytest.mark.parametrize("colour", [(240, 240, 236), (35, 45, 35), (215, 160, 130), (150, 110, 70)])
def test_a_thing_inside_the_frame_is_measured(count, colour, corners):
    image = framed(FRAME)
    ImageDraw.Draw(image).rectangle((450, 250, 750, 430), colour)
    ImageDraw.Draw(image).text((540, 310), "101", "black", font_size=60)
    assert cover(count(image, corners)) == pytest.approx(0.15, abs=0.03)


def test_a_sheet_full_of_print_covers_the_frame(count):
    image = framed(FRAME)
    ImageDraw.Draw(image).rectangle((450, 250, 750, 490), WHITE)
    for y in range(260, 475, 13):
        ImageDraw.Draw(image).text((460, y), "Plot 101, variety Alpha. " * 2, "black", font_size=11)
    assert cover(count(image)) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("kind", ["tag outside", "small tag", "crossbars", "thin stand", "shade"])
def test_a_sound_frame_is_not_covered(count, kind):
    image = framed(
        FRAME, heads=4 if kind == "thin stand" else 40, crossbars=3 * (kind == "crossbars")
    )
    if kind == "tag outside":
        ImageDraw.Draw(image).rectangle((20, 200, 270, 550), WHITE)
    if kind == "small tag":
        ImageDraw.Draw(image).rectangle((400, 200, 550, 300), WHITE)
    if kind == "shade":
        image.paste(image.crop((0, 0, 600, 800)).point(lambda x: x // 4))
    counted = count(image, Quadrat.of_user(FRAME))
    assert counted.area_m2 and cover(counted) is None
