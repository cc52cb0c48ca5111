from dataclasses import replace

import numpy as np
import pytest
import shapely

from benchmarks.simulated_walks import Conditions, Strip, along
from tests.walks.strips import HEIGHT, WIDTH, boxes_in, cut, features_of, strip
from wheatdet.counting.review.filming import joining_doubts
from wheatdet.counting.walk import Piece, Walk
from wheatdet.data.boxes import Detections, as_boxes, centres
from wheatdet.walks.filming import tilt_of
from wheatdet.walks.links import Link, Move, placed
from wheatdet.walks.panorama import stitched
from wheatdet.walks.parallax import at_the_heads
from wheatdet.walks.parts import Ground, parts_of
from wheatdet.walks.registration import register

WHOLE = Ground([(0, 0), (WIDTH, 0), (WIDTH, HEIGHT), (0, HEIGHT)])


def links_of(pictures):
    return register([features_of(x) for x in pictures], lambda _: as_boxes([]))


def test_each_head_counts_once_in_any_order_and_turn():
    tops = [600, 0, 1700, 420, 200, 610, 850]
    pictures, boxes = [cut(x) for x in tops], [boxes_in(x) for x in tops]
    pictures[3], boxes[3] = pictures[3][::-1, ::-1], (WIDTH, HEIGHT) * 2 - boxes[3][:, [2, 3, 0, 1]]
    links = register([features_of(x) for x in pictures], boxes.__getitem__)
    placing = placed([WHOLE.middle] * 7, links)
    assert placing.groups == [0, 0, 2, 0, 0, 0, 0] and not placing.doubtful
    parts, y = parts_of([WHOLE] * 7, placing), centres(strip()[1])[:, 1]
    heads = sum(part.holds_heads(own).sum() for part, own in zip(parts, boxes, strict=True))
    assert heads == pytest.approx(((y < 1250) | ((y >= 1700) & (y < 2100))).sum(), abs=1)
    assert sum(x.share for x in parts) * HEIGHT == pytest.approx(1650, rel=0.01)

    pixels, _, outlines = stitched(parts, placing, lambda x: (np.ascontiguousarray(pictures[x]), 1))
    drawn = [shapely.Polygon(x[0]) for x in outlines]
    assert shapely.union_all(drawn).area == pytest.approx(sum(x.area for x in drawn), rel=0.01)
    assert [x.area / drawn[2].area for x in drawn] == pytest.approx(
        [x.share for x in parts], abs=0.02
    )
    for own, part, picture in zip(drawn, parts, pictures, strict=True):
        here, there = own.centroid, shapely.Polygon(part.outlines()[0]).centroid
        near = picture[int(there.y) - 4 : int(there.y) + 5, int(there.x) - 4 : int(there.x) + 5]
        colour = pixels[int(here.y), int(here.x)]
        assert (near.min(axis=(0, 1)) - 9 <= colour).all() and (colour < 200).any()


def test_other_ground_does_not_overlap_though_a_cart_and_a_label_are_in_every_picture():
    rng = np.random.default_rng(0)
    cart, label = (rng.integers(0, 255, (x, 12, 3)).repeat(8, 0).repeat(8, 1) for x in (50, 8))
    pictures = [cut(top, seed) for top in range(0, 2000, HEIGHT) for seed in (0, 1)]
    for picture in pictures:
        x, y = rng.integers(100, 330, 2)
        picture[:, :96], picture[y : y + 64, x : x + 96] = cart, label
    assert not links_of(pictures)
    moved = cut(150)
    moved[:, :96] = cart
    assert links_of([pictures[0], moved])[0].move(300 + 200j) == pytest.approx(300 + 50j, abs=3)


@pytest.mark.parametrize("seed", range(5))
def test_the_parts_add_up_to_the_union(seed):
    rng = np.random.default_rng(seed)
    poses = [
        Move(np.exp(1j * rng.uniform(0, 7)), complex(*rng.uniform(0, 500, 2))) for _ in range(6)
    ]
    poses.append(poses[0])
    links = [Link.of(n, n + 1, poses[n + 1].back().after(poses[n]), 20) for n in range(6)]
    crop = [[(0, 0), (300, 0), (200, 400), (0, 400)], [(100, 0), (640, 0), (640, 90), (100, 90)]]
    grounds = [WHOLE, None, replace(WHOLE, crop=crop), *[WHOLE] * 4]
    shapes = [
        shapely.Polygon([(z.real, z.imag) for z in pose(np.array(outline) @ (1, 1j))])
        for pose, x in zip(poses, grounds, strict=True)
        for outline in (x.crop or [x.outline] if x else [])
    ]
    parts = parts_of(grounds, placed([WHOLE.middle] * 7, links))
    area = sum(x.share for x in parts if x) * WIDTH * HEIGHT
    marked = shapely.Polygon([(z.real, z.imag) for z in poses[2](WHOLE.corners)])
    not_crop = marked - shapely.union_all(shapes[1:3])
    assert area == pytest.approx((shapely.union_all(shapes) - not_crop).area, rel=0.005)


def test_each_class_counts_once():
    def piece(top):
        boxes = boxes_in(top)
        names = np.where(centres(boxes)[:, 0] < 200, "sick", "sound")
        heads = Detections(boxes, np.ones(len(boxes)), names)
        return Piece(WHOLE, heads, heads, 1.0, None, 80)

    walk = Walk([piece(0), piece(150)], [Link.of(0, 1, Move(1, -150j), 20)])
    x, y = centres(strip()[1]).T
    truth = {"sick": sum((x < 200) & (y < 550)), "sound": sum((x >= 200) & (y < 550))}
    assert walk.figures().classes == truth


def test_a_doubtful_link_joins_nothing_and_matters_only_between_strangers():
    links = [Link.of(0, 1, Move(), 20), Link.of(1, 2, Move(), 20), Link.of(0, 2, Move(), 0)]
    placing = placed([0j] * 4, [*links, doubtful := Link.of(2, 3, Move(), 0)])
    assert (placing.groups, placing.doubtful) == ([0, 0, 0, 3], [doubtful])


def test_the_heads_and_not_the_leaves_give_the_shift():
    one, other = features_of(cut(0)), features_of(cut(200))
    move = at_the_heads(Move(1, -140j), one, boxes_in(0), other, boxes_in(200))
    assert move.shift == pytest.approx(-200j, abs=6)


@pytest.mark.parametrize("degrees", [0, 25])
def test_the_tilt_is_measured(degrees):
    weather = Conditions(view=480, picture=(480, 320), tilt=degrees, relief=0, depth=0, wind_mm=0)
    pictures = Strip(*strip()).film(along([(320, 300, 0), (320, 1300, 0)], 12), weather, False)
    assert tilt_of(links_of(pictures), weather.picture) == pytest.approx(degrees, abs=5)


@pytest.mark.parametrize(
    ("is_gone", "codes"), [("under a boot", ["in_view"]), ("in a row's gap", [])]
)
def test_heads_that_vanish_in_one_part_of_the_view_are_hidden(is_gone, codes):
    points = np.random.default_rng(0).uniform(0, (WIDTH, 1400), (250, 2))

    def piece(top):
        x, y = (own := points - (0, top)).T
        gone = (np.abs(x - 320) < 130) & ((y > 200) | (is_gone == "in a row's gap"))
        own = own[(y > 0) & (y < HEIGHT) & ~gone]
        heads = Detections(np.c_[own - 15, own + 15], np.ones(len(own)))
        return Piece(WHOLE, heads, heads, 1.0, None, 30)

    links = [Link.of(n, n + 1, Move(1, -200j), 20) for n in range(5)]
    walk = Walk([piece(200 * n) for n in range(6)], links)
    assert [x.code for x in joining_doubts(walk, links)] == codes
