import numpy as np
import pytest
from scipy import stats

from tests.helpers import result
from wheatdet.metrics.errors import breakdown
from wheatdet.metrics.intervals import t_reach
from wheatdet.metrics.paired import Resampling, ap50_of, mean_of, statistics_of
from wheatdet.metrics.summary import compute_metrics


@pytest.mark.parametrize("freedom", [1, 2.5, 9, 400])
def test_student_s_t(freedom):
    assert t_reach(freedom, 0.95) == pytest.approx(stats.t.ppf(0.975, freedom), 1e-4)


def test_weights_are_repeats_of_images():
    rng, results = np.random.default_rng(0), []
    for index in range(6):
        true = np.tile(rng.uniform(0, 300, (8 + index, 2)), 2) + np.array([0, 0, 40, 40])
        found = true[rng.integers(len(true), size=12)] + rng.normal(0, 6, (12, 4))
        results.append(result(true, found, rng.random(12), "ab"[index % 2]))
    tallies = np.array([(len(x.gt_boxes), x.counts(0.3), x.hits(0.3)) for x in results], float).T
    found = statistics_of(np.array([x.domain for x in results]), *tallies) | {
        "ap50": ap50_of(results)
    }
    weights = np.array([[2, 0, 1, 1, 0, 2]])
    expected = compute_metrics(np.repeat(results, weights[0]).tolist(), 0.3)
    assert {x: y(weights)[0] for x, y in found.items()} == pytest.approx(
        {x: expected[x] for x in found}, abs=1e-3
    )


@pytest.mark.parametrize(
    ("domains", "images", "between"), [(1, 20, 0), (2, 30, 0), (7, 10, 1), (9, 2, 0.5)]
)
def test_intervals_cover_the_true_difference(domains, images, between):
    rng, names = np.random.default_rng(0), np.arange(domains).repeat(images)
    draws, covered = Resampling(names, names >= 0), []
    for _ in range(300):
        first = rng.normal(0, 5, len(names))
        second = first + 1 + rng.normal(0, between, domains)[names] + rng.normal(0, 1, len(names))
        low, high = draws.interval(mean_of(first), mean_of(second))
        covered.append(low < 1 < high)
    assert 0.9 <= np.mean(covered) <= 0.995


def test_each_error_has_one_kind():
    hit, lost, near, crowded = (
        [0, 0, 40, 40],
        [100, 0, 140, 40],
        [200, 50, 240, 90],
        [220, 50, 260, 90],
    )
    found = [hit, [2, 2, 42, 42], [180, 50, 220, 90], crowded, [300, 300, 340, 340]]
    own = breakdown({result([hit, lost, near, crowded], found): (400, 400)}, 0.5)
    assert own["errors"] == {"missed": 1, "duplicate": 1, "misplaced": 1, "false": 1}
    assert (
        own["recall"]["at the edge"] == own["recall"]["in a crowd"] == {"heads": 2, "recall": 0.5}
    )
