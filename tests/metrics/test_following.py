from dataclasses import replace

import numpy as np
import pytest

from tests.helpers import result
from wheatdet.counting.review.evidence import detection_stats
from wheatdet.counting.review.limits import with_limits
from wheatdet.counting.review.trust import job_warning, review_reasons
from wheatdet.metrics.thresholds import following_images, unbiased_threshold
from wheatdet.models.model_file import ModelInfo, read_model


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
    own = [info.thresholds["count"] * info.threshold_rule.factor(x, 100) for x in scores]
    after = np.array([np.sum(x >= y) for x, y in zip(scores, own, strict=True)])
    before = np.array([np.sum(x >= fixed.thresholds["count"]) for x in scores])
    assert after.sum() == pytest.approx(before.sum(), abs=1) and after.std() < 0.9 * before.std()


@pytest.mark.parametrize(("images", "dimming"), [(40, 0), (9, 0.6)])
def test_it_stays_fixed_without_a_gain_or_enough_images(demo_model, images, dimming):
    assert fitted(read_model(demo_model).info, images, dimming)[0] is None


def scored(seed, top, images=25):
    rng, boxes = np.random.default_rng(seed), np.tile([0, 0, 37, 37], (60, 1))
    draws = (np.r_[rng.uniform(0.4, top, 50), rng.uniform(0.05, 0.4, 10)] for _ in range(images))
    return [result(boxes[:50], boxes, x) for x in draws]


def test_a_model_s_own_limits_keep_its_usual_pictures_ok_and_still_doubt_others(demo_model):
    info = replace(read_model(demo_model).info, thresholds={"count": 0.35, "wda": 0.35})
    info = replace(info, usual_score=None, limits={})
    own = with_limits(info, scored(0, 0.8), [200] * 25)

    def doubts(info, results):
        seen = [detection_stats(x.detections, 1, info) for x in results]
        flags = [
            review_reasons(x.detections, None, y, None, info)
            for x, y in zip(results, seen, strict=True)
        ]
        return sum(map(bool, flags)), bool(job_warning(np.array([x.confidence for x in seen])))

    flagged, warned = doubts(info, scored(1, 0.8))
    assert flagged > 10 and warned
    assert doubts(own, scored(1, 0.8)) == (0, False)
    assert doubts(own, scored(1, 0.55)) == (25, True)
    assert ModelInfo.from_json(own.to_json(), demo_model) == own
    assert not with_limits(own, scored(0, 0.8, 19), [200] * 19).limits
