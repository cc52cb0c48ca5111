import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.helpers import result
from wheatdet.metrics.accuracy import wda
from wheatdet.metrics.comparison import compare
from wheatdet.metrics.intervals import count_interval, fit_counts
from wheatdet.metrics.summary import compute_metrics, count_errors
from wheatdet.metrics.thresholds import calibrate

BOX, FAR = [0, 0, 10, 10], [50, 50, 60, 60]


def noisy_results(seed, heads=150):
    rng = np.random.default_rng(seed)
    results = []
    for count in (heads, 0, 30):
        corners = rng.uniform(0, 1000, (count + 20, 2))
        boxes = np.c_[corners, corners + rng.uniform(20, 90, (count + 20, 2))]
        found = (boxes + rng.normal(0, 4, boxes.shape))[count // 10 :]
        results.append(result(boxes[:count], found, rng.uniform(0.03, 1, len(found))))
    return results


@pytest.mark.parametrize(
    ("truth", "found", "expected"),
    [
        ([BOX], [[0, 0, 10, 5]], 1),
        ([BOX], [[0, 0, 10, 4.99]], 0),
        ([BOX], [BOX, BOX], 0.5),
        ([], [], 1),
        ([BOX], [], 0),
        ([], [BOX], 0),
        ([BOX, [0, 0, 10, 11]], [BOX, BOX], 1 / 3),  # a repeat does not move on to a free box
    ],
)
def test_image_accuracy(truth, found, expected):
    assert wda([result(truth, found)], 0) == pytest.approx(expected)


def test_domains_weigh_the_same():
    assert wda([result([BOX], [BOX])] * 3 + [result([BOX], [FAR], domain="b")], 0) == 0.5


@pytest.mark.parametrize(
    ("truth", "found", "expected"),
    [
        ([BOX], [[0, 0, 10, 5]], 0),  # IoU must be above the threshold
        ([BOX], [[0, 0, 10, 6.2]], 3 / 6),
        ([BOX, [0, 0, 10, 11]], [BOX, BOX], 1),
        ([], [], 1),
    ],
)
def test_kaggle_score(truth, found, expected):
    assert result(truth, found).kaggle_score(0) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(2))
def test_ap_matches_pycocotools_beyond_100_heads(seed):
    results = noisy_results(seed)

    def entries(image, boxes):
        sized = np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]].tolist()
        return [{"image_id": image, "category_id": 1, "bbox": box} for box in sized]

    truth = COCO()
    boxes = [entry for image, x in enumerate(results) for entry in entries(image, x.gt_boxes)]
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(3)],
        "categories": [{"id": 1}],
        "annotations": [x | {"id": i, "area": 99, "iscrowd": 0} for i, x in enumerate(boxes, 1)],
    }
    truth.createIndex()
    found = [
        entry | {"score": float(score)}
        for image, x in enumerate(results)
        for entry, score in zip(
            entries(image, x.detections.boxes), x.detections.scores, strict=True
        )
    ]
    oracle = COCOeval(truth, truth.loadRes(found), "bbox")
    oracle.params.maxDets = [1000]
    oracle.evaluate()
    oracle.accumulate()
    precision, ours = oracle.eval["precision"][:, :, 0, 0, 0], compute_metrics(results, 0.5)
    assert (ours["ap50"], ours["ap"]) == pytest.approx((precision[0].mean(), precision.mean()))
    assert ours["wda_interval"][0] < ours["wda"] < ours["wda_interval"][1]


def test_150_perfect_detections_score_1():
    boxes = [[20 * i, 0, 20 * i + 10, 10] for i in range(150)]
    assert compute_metrics([result(boxes, boxes)], 0)["ap"] == pytest.approx(1)


def test_undefined_metrics_are_none():
    scores = compute_metrics([result([], [BOX])], 0)
    assert [scores[name] for name in ("ap", "count_rrmse", "count_r2")] == [None] * 3


def test_count_errors():
    errors = count_errors(np.array([13, 16]), np.array([10, 20]))
    assert list(errors.values()) == pytest.approx([3.5, 12.5**0.5, 12.5**0.5 / 15, -0.5, 0.5])


def test_calibration_removes_the_bias_and_finds_the_best_wda():
    results = noisy_results(0)
    thresholds = calibrate(results)
    assert compute_metrics(results, thresholds["count"])["count_bias"] == 0
    assert wda(results, thresholds["wda"]) >= wda(results, np.linspace(0.02, 0.97, 20)).max()


def test_intervals_cover_nine_counts_in_ten():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(150):
        true = rng.integers(15, 80, 30)
        scores = [np.r_[rng.beta(4, 3, n), rng.beta(2, 8, rng.poisson(n))] for n in true]
        fit = fit_counts(scores[:10], true[:10])
        for own, n in zip(scores[10:], true[10:], strict=True):
            low, high = count_interval(int(np.sum(own >= fit.threshold)), fit.spread)
            covered.append(low <= n <= high)
    assert 0.86 < np.mean(covered) < 0.94


def test_comparison_says_plainly_when_nothing_was_gained():
    good = [result([BOX], [BOX, FAR], [0.9, 0.1]) for _ in range(3)]
    bad = [result([BOX], [FAR], [0.9]) for _ in range(3)]
    assert "no better" in compare(good, 0.5, bad).as_text()
    assert "no better" in compare(good, 0.5, good).as_text()
    assert "is better" in compare(bad, 0.5, good).as_text()
