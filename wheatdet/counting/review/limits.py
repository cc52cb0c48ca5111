"""Fitting the limits for `review` to how a model scores sound pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wheatdet.counting.review.evidence import USUAL_CONFIDENCE, detection_stats
from wheatdet.counting.review.trust import near_threshold
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.thresholds import scaled_scores
from wheatdet.models.model_file import ModelInfo

_FEWEST_IMAGES = 20  # with heads
_MANY_NEAR = 2.3  # times the median share; about 2% of the validation split's images have more
_CONFIDENCES = (0.6, 1.25)  # times the usual one, so that a poor model still doubts itself
_MOST_NEAR = 0.6  # likewise


def with_limits(
    info: ModelInfo, results: Sequence[ImageResult], rooms: Sequence[float]
) -> ModelInfo:
    """From held-out images, once the threshold is final. Too few leave the common limits."""
    info, threshold = replace(info, limits={}), info.thresholds["count"]
    measured = [
        (detection_stats(x.detections, 1, info).confidence, near_threshold(y, threshold) / heads)
        for x, y in zip(results, scaled_scores(info, results, rooms), strict=True)
        if (heads := np.count_nonzero(y >= threshold)) and len(x.gt_boxes)
    ]
    if len(measured) < _FEWEST_IMAGES:
        return info
    confidence, near = np.median(measured, axis=0)
    limits = {
        "usual_confidence": np.clip(confidence, *np.multiply(_CONFIDENCES, USUAL_CONFIDENCE)),
        "many_near": min(_MANY_NEAR * near, _MOST_NEAR),
    }
    return replace(info, limits={name: round(float(x), 3) for name, x in limits.items() if x})
