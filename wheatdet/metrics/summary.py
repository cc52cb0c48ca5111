"""Every metric of a set of images, as `metrics.json` holds them. Undefined ones are None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wheatdet.metrics.accuracy import by_domain, wda, wda_interval, wda_interval_over_domains
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.precision import precision_table


def count_errors(predicted: np.ndarray, true: np.ndarray) -> dict[str, float | None]:
    error = predicted.astype(float) - true
    rmse = float(np.sqrt(np.mean(error**2)))
    return {
        "count_mae": float(np.abs(error).mean()),
        "count_rmse": rmse,
        "count_rrmse": float(rmse / true.mean()) if true.any() else None,
        "count_bias": float(error.mean()),
        "count_r2": float(1 - rmse**2 / true.var()) if true.var() else None,
    }


def compute_metrics(results: Sequence[ImageResult], threshold: float) -> dict[str, Any]:
    precision = precision_table(results)
    true = np.array([len(result.gt_boxes) for result in results])
    return {
        "wda": float(wda(results, threshold)),
        "kaggle_score": float(np.mean([result.kaggle_score(threshold) for result in results])),
        "ap50": None if precision is None else float(precision[0].mean()),
        "ap": None if precision is None else float(precision.mean()),
        **count_errors(np.array([result.counts(threshold) for result in results]), true),
        "images": len(results),
        "heads": int(true.sum()),
        "wda_interval": wda_interval(results, threshold),
    }


def compute_metrics_by_domain(results: Sequence[ImageResult], threshold: float) -> dict[str, Any]:
    per_domain = {
        name: compute_metrics(group, threshold) for name, group in by_domain(results).items()
    }
    return compute_metrics(results, threshold) | {
        "wda_interval_over_domains": wda_interval_over_domains(results, threshold),
        "per_domain": per_domain,
    }
