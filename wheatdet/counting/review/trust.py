"""Why a count may be doubtful."""

import numpy as np

from wheatdet.counting.ground import FLAGGED_GSD_MM
from wheatdet.counting.review.evidence import DetectionStats
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.data.boxes import Detections
from wheatdet.models.model_file import ModelInfo

# Chosen on the validation split, and abroad out of fold. `limits` fits them to each model.
_NEAR = 1.5  # a score within this factor of the threshold is near it
_MANY_NEAR, _MANY_NEAR_ITS_OWN = 0.4, 0.3  # of the count: near a fixed threshold, or its own
_FEWEST_NEAR = 3
_UNLIKE_WHEAT = 0.2  # confidence
_UNFAMILIAR, _FEWEST_IMAGES = 0.48, 3  # a job's median confidence


def review_reasons(
    candidates: Detections,
    own_threshold: float | None,
    seen: DetectionStats,
    gsd_mm: float | None,
    info: ModelInfo,
) -> list[Reason]:
    """`own_threshold` is the picture's, where the threshold follows its scores."""
    reasons = []
    heads = len(candidates.above(own_threshold or info.thresholds["count"]))
    if gsd_mm and gsd_mm > FLAGGED_GSD_MM:
        reasons.append(because("coarse", gsd_mm))
    # Calibrating moves the threshold into fainter scores, which says nothing new of the picture.
    calibration = info.thresholds["count"] / info.trained_threshold
    yardstick = own_threshold / calibration if own_threshold else info.trained_threshold
    near = near_threshold(candidates.scores, yardstick)
    share = max(
        _MANY_NEAR_ITS_OWN if own_threshold else _MANY_NEAR, info.limits.get("many_near", 0)
    )
    many = share * len(candidates.above(yardstick))
    if not heads:
        reasons.append(because("no_heads"))
    elif seen.confidence < _UNLIKE_WHEAT:
        reasons.append(because("unlike_wheat"))
    elif heads < _FEWEST_NEAR and seen.confidence < _UNFAMILIAR:
        reasons.append(because("few_heads"))
    elif near >= max(many, _FEWEST_NEAR):
        reasons.append(because("near_threshold", near))
    return reasons


def near_threshold(scores: np.ndarray, threshold: float) -> int:
    return int(np.sum((scores / threshold >= 1 / _NEAR) & (scores / threshold < _NEAR)))


def job_warning(confidences: np.ndarray) -> str:
    """One doubtful photo says little of a field, but a run of them does."""
    if len(confidences) < _FEWEST_IMAGES or np.median(confidences) >= _UNFAMILIAR:
        return ""
    return (
        "These pictures look unlike the fields that the model learnt from, so its counts may be "
        "off throughout. To calibrate, check ten in `wheatdet app`, or count ten by hand for "
        "`wheatdet calibrate`."
    )
