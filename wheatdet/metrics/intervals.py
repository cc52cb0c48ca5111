"""Calibrating on known counts, and the 90% intervals that follow.

A count of n errs by noise that grows as sqrt(n), and by the threshold's own error, which grows as
n and shrinks with the heads that it was fitted to. So a plot's errors do not all average out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wheatdet.metrics.thresholds import left_out_threshold, unbiased_threshold

LEVEL = 0.9


@dataclass(frozen=True)
class Calibration:
    threshold: float
    left_out_counts: np.ndarray  # each image's, at the threshold fitted to the others
    spread: dict[str, float]


def fit_counts(scores: Sequence[np.ndarray], true: np.ndarray) -> Calibration:
    from scipy.stats import t

    total = int(true.sum())
    left_out = np.array(
        [
            np.sum(own >= left_out_threshold(scores, true.tolist(), i))
            for i, own in enumerate(scores)
        ]
    )
    variances = [_variance(n, total - own) for n, own in zip(left_out, true, strict=True)]
    noise = math.sqrt(np.mean((left_out - true) ** 2 / variances))
    width = noise * float(t.ppf((1 + LEVEL) / 2, len(true) - 1))
    spread = {"width": width, "calibration_heads": total}
    return Calibration(unbiased_threshold(scores, total), left_out, spread)


def count_interval(heads: int, spread: dict[str, float]) -> tuple[int, int]:
    half = spread["width"] * math.sqrt(_variance(heads, spread["calibration_heads"]))
    return max(math.ceil(heads - half), 0), math.floor(heads + half)


def _variance(heads: int, calibration_heads: float) -> float:
    return heads + 1 + heads**2 / max(calibration_heads, 1)
