"""Choosing score thresholds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wheatdet.metrics.accuracy import wda
from wheatdet.metrics.classes import class_metrics
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.summary import compute_metrics
from wheatdet.models.architecture import SCORE_FLOOR
from wheatdet.models.model_file import ModelInfo
from wheatdet.models.threshold_rule import COUNTED_SCORES, typical_score

# From `benchmarks.threshold_rules`, which cross-validates over domains.
RULE = {"power": 30, "prior_cover": 1.5, "fewest_prior": 200, "lowest_factor": 0.5}
_GENTLER = (1, 3)  # a model whose scores spread more needs a lower power
_FEWEST_TO_JUDGE = 10  # images with heads
_RECORDED = ("wda", "ap50", "count_rrmse", "class_accuracy")


def unbiased_threshold(scores: Sequence[np.ndarray], true_total: int) -> float:
    """The threshold that leaves `true_total` detections, or as near as the scores allow."""
    ranked = np.r_[1.0, np.sort(np.concatenate(scores))[::-1], SCORE_FLOOR]
    kept = min(true_total, len(ranked) - 2)
    return float(ranked[kept] + ranked[kept + 1]) / 2


def left_out_threshold(scores: Sequence[np.ndarray], true: Sequence[int], index: int) -> float:
    """The unbiased threshold of every image but one."""
    return unbiased_threshold([*scores[:index], *scores[index + 1 :]], sum(true) - true[index])


def best_wda_threshold(results: Sequence[ImageResult]) -> float:
    grid = np.arange(SCORE_FLOOR, 1, 0.005)
    scores = wda(results, grid)
    best = grid[scores == scores.max()]
    return round(float(best[len(best) // 2]), 3)


def calibrate(results: Sequence[ImageResult]) -> dict[str, float]:
    """The two thresholds that a model file holds."""
    total = sum(len(result.gt_boxes) for result in results)
    return {
        "count": unbiased_threshold([result.detections.scores for result in results], total),
        "wda": best_wda_threshold(results),
    }


def following(
    info: ModelInfo,
    results: Sequence[ImageResult],
    rooms: Sequence[float],
    total: int,
    rule: dict[str, float] = RULE,
) -> ModelInfo:
    """With a threshold that follows each image, and that finds `total` heads in these.

    `rooms` are as in `ThresholdRule.factor`.
    """
    every = np.concatenate([x.detections.scores for x in results])
    usual = round(typical_score(every[every >= COUNTED_SCORES]), 3)
    info = replace(info, usual_score=usual or None, rule=rule if usual else {})
    threshold = unbiased_threshold(scaled_scores(info, results, rooms), total)
    return replace(info, thresholds=info.thresholds | {"count": threshold})


def counts_of(
    info: ModelInfo, results: Sequence[ImageResult], rooms: Sequence[float]
) -> np.ndarray:
    scores = scaled_scores(info, results, rooms)
    return np.array([np.sum(x >= info.thresholds["count"]) for x in scores])


def scaled_scores(
    info: ModelInfo, results: Sequence[ImageResult], rooms: Sequence[float]
) -> list[np.ndarray]:
    """Each image's, so that the model's counting threshold serves them all."""
    rule, scores = info.threshold_rule, [x.detections.scores for x in results]
    return [x / rule.factor(x, room) if rule else x for x, room in zip(scores, rooms, strict=True)]


def following_images(
    info: ModelInfo, results: Sequence[ImageResult], rooms: Sequence[float]
) -> ModelInfo | None:
    """As `following`, with the fixed threshold's total, if that counts better beyond the noise."""
    true = np.array([len(x.gt_boxes) for x in results])
    if np.count_nonzero(true) < _FEWEST_TO_JUDGE:
        return None
    before = np.array([x.counts(info.thresholds["count"]) for x in results])
    rules = (RULE | {"power": RULE["power"] / x} for x in _GENTLER)
    tried = [following(info, results, rooms, int(before.sum()), x) for x in rules]
    errors = [(counts_of(x, results, rooms) - true) ** 2 for x in tried]
    best = int(np.sum(errors, axis=1).argmin())
    new, gain = tried[best], (before - true) ** 2 - errors[best]
    return new if new.usual_score and gain.mean() > gain.std(ddof=1) / len(gain) ** 0.5 else None


def calibrated(
    info: ModelInfo, results: Sequence[ImageResult], step: int, others: Sequence[ImageResult] = ()
) -> ModelInfo:
    """With the thresholds that fit `others`, or else `results`; and the scores of `results`."""
    thresholds = info.thresholds if info.keeps_detection else calibrate(others or results)
    metrics = compute_metrics(results, thresholds["count"])
    metrics |= class_metrics(results, thresholds["count"], info.classes)
    scores = {x: metrics[x] for x in _RECORDED if metrics.get(x) is not None}
    record = {"step": step, "validation": scores | {"threshold": thresholds["count"]}}
    return replace(info, thresholds=thresholds, provenance=info.provenance | record)
