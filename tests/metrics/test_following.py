import numpy as np
import pytest

from tests.helpers import result
from wheatdet.metrics.thresholds import following_images, threshold_factor, unbiased_threshold
from wheatdet.models.model_file import read_model


def fitted(info, images, dimming, seed=0):
    """Each image's scores fall by a power of its own, and the weak ones most."""
    rng, boxes = np.random.default_rng(seed), np.tile([0, 0, 9, 9], (80, 1))
    scores = [np.r_[rng.uniform(0.4, 0.95, 60), rng.uniform(0.05, 0.4, 20)] for _ in range(images)]
    scores = [x ** (1 + dimming * rng.random()) for x in scores]
    info.thresholds["count"] = unbiased_threshold(scores, 60 * images)
    results = [result(boxes[:60], boxes, x) for x in scores]
    return following_images(info, results, [100] * images), scores


def test_the_threshold_follows_where_whole_images_score_low(demo_model):
    info, scores = fitted(fixed := read_model(demo_model).info, 150, 0.6)
    own = [info.thresholds["count"] * threshold_factor(x, info.usual_score, 100) for x in scores]
    after = np.array([np.sum(x >= y) for x, y in zip(scores, own, strict=True)])
    before = np.array([np.sum(x >= fixed.thresholds["count"]) for x in scores])
    assert after.sum() == pytest.approx(before.sum(), abs=1) and after.std() < 0.9 * before.std()


@pytest.mark.parametrize(("images", "dimming"), [(40, 0), (9, 0.6)])
def test_it_stays_fixed_without_a_gain_or_enough_images(demo_model, images, dimming):
    assert fitted(read_model(demo_model).info, images, dimming)[0] is None
