import numpy as np
import pytest

import wheatdet
from tests.helpers import field
from wheatdet.counting import tiling
from wheatdet.counting.tta import fuse
from wheatdet.data.boxes import Detections, as_boxes, ious


def detections(boxes, scores):
    return Detections(as_boxes(boxes), np.float32(scores))


@pytest.mark.parametrize("seed", range(20))
def test_cores_partition_the_picture(seed):
    rng = np.random.default_rng(seed)
    size, side = tuple(rng.integers(1, 2500, 2).tolist()), int(rng.integers(320, 1300))
    covered = np.zeros(size, int)
    for tile in tiling.plan_tiles(size, side, 64):
        x1, y1, x2, y2 = tile.core
        covered[x1:x2, y1:y2] += 1
        left, top, right, bottom = tile.window
        assert max(right - left, bottom - top) <= side and left % 32 == top % 32 == 0
        assert (left, right) == (max(x1 - 64, 0), min(x2 + 64, size[0]))
    assert (covered == 1).all()


def test_a_head_on_a_seam_counts_once_and_touching_heads_stay_two():
    tiles = tiling.plan_tiles((512, 100), 320, 64)
    assert tiles[0].core[2] == 256
    # Each tile puts the first head's centre in the other's core.
    left = detections([[238, 0, 278, 30], [220, 50, 256, 80], [256, 50, 292, 80]], [0.8, 0.7, 0.6])
    right = detections([[234, 0, 274, 30], [220, 50, 256, 80], [256, 50, 292, 80]], [0.9, 0.6, 0.7])
    joined = tiling.join(tiles, [tiles[0].own(left), tiles[1].own(right)], 0.45)
    assert sorted(joined.boxes[:, 0]) == [220, 234, 256]


def test_a_head_longer_than_the_margin_counts_once():
    tiles = tiling.plan_tiles((512, 100), 320, 64)
    parts = [detections([[160, 0, 320, 30]], [0.8]), detections([[192, 5, 350, 20]], [0.7])]
    assert tiling.join(tiles, parts, 0.45).scores.tolist() == pytest.approx([0.8])


def test_tiles_give_the_count_of_one_pass(demo_model):
    image, truth = field((4000, 3800), 1450)
    whole = wheatdet.load(demo_model, scale="native", tile=8192).count(image)
    assert whole.count > 1000 and abs(whole.count - len(truth)) < 0.05 * len(truth)
    for tile in (640, 1111):
        tiled = wheatdet.load(demo_model, scale="native", tile=tile).count(image)
        assert abs(tiled.count - whole.count) <= 0.01 * whole.count
        assert np.mean(ious(tiled.boxes, whole.boxes).max(axis=1) > 0.7) > 0.98


def test_small_tiles_are_refused(demo_model):
    with pytest.raises(wheatdet.UserError, match="--tile must be from 640"):
        wheatdet.load(demo_model, tile=300)


def test_fusion_averages_boxes_and_marks_down_what_one_view_saw():
    fused = fuse(
        [
            detections([[0, 0, 10, 10], [50, 50, 60, 60]], [0.6, 0.8]),
            detections([[0, 0, 13, 10]], [0.3]),
        ]
    )
    assert fused.boxes.tolist() == [[50, 50, 60, 60], pytest.approx([0, 0, 11, 10])]
    assert fused.scores.tolist() == pytest.approx([0.4, 0.45])
