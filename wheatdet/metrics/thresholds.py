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

COUNTED_SCORES = 0.15  # weaker ones say nothing of the image
PRIOR_COVER, FEWEST_PRIOR = 0.15, 4
FACTOR_POWER, FACTOR_LIMITS = 3, (0.65, 1.15)
_FEWEST_TO_JUDGE = 10  # images with heads
_RECORDED = ("wda", "ap50", "count_rrmse", "class_accuracy")


def typical_score(scores: np.ndarray) -> float:
    """Their mean, weighted by themselves, so that weak detections weigh little."""
    return float(scores @ scores / scores.sum()) if len(scores) else 0.0


def threshold_factor(scores: np.ndarray, usual: float | None, room: float) -> float:
    """Where a stand is dense and the model unsure, heads hide each other, so the threshold falls.

    `room` is how many heads would tile the picture. A share of it counts as heads of the usual
    score, so the weak detections in a thin stand move the threshold only in a tiny picture.
    """
    if not usual:
        return 1.0
    prior = np.full(max(round(PRIOR_COVER * room), FEWEST_PRIOR), usual)
    typical = typical_score(np.r_[scores[scores >= COUNTED_SCORES], prior])
    return round(float(np.clip((typical / usual) ** FACTOR_POWER, *FACTOR_LIMITS)), 3)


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


def following_images(
    info: ModelInfo, results: Sequence[ImageResult], rooms: Sequence[float]
) -> ModelInfo | None:
    """With a threshold that follows each image, if that counts these better beyond their noise.

    It gives the same total on them as the fixed one. `rooms` are as in `threshold_factor`.
    """
    scores, true = [x.detections.scores for x in results], [len(x.gt_boxes) for x in results]
    every = np.concatenate(scores)
    usual = round(typical_score(every[every >= COUNTED_SCORES]), 3)
    if np.count_nonzero(true) < _FEWEST_TO_JUDGE or not usual:
        return None
    before = np.array([x.counts(info.thresholds["count"]) for x in results])
    moved = [x / threshold_factor(x, usual, room) for x, room in zip(scores, rooms, strict=True)]
    threshold = unbiased_threshold(moved, int(before.sum()))
    after = np.array([np.count_nonzero(x >= threshold) for x in moved])
    gain = (before - true) ** 2 - (after - true) ** 2
    if gain.mean() <= gain.std(ddof=1) / len(gain) ** 0.5:
        return None
    return replace(info, usual_score=usual, thresholds=info.thresholds | {"count": threshold})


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
