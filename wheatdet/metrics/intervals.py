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
    total = int(true.sum())
    left_out = np.array(
        [
            np.sum(own >= left_out_threshold(scores, true.tolist(), i))
            for i, own in enumerate(scores)
        ]
    )
    variances = [_variance(n, total - own) for n, own in zip(left_out, true, strict=True)]
    noise = math.sqrt(np.mean((left_out - true) ** 2 / variances))
    width = noise * t_reach(len(true) - 1, LEVEL)
    spread = {"width": width, "calibration_heads": total}
    return Calibration(unbiased_threshold(scores, total), left_out, spread)


def bias_interval(found: np.ndarray, true: np.ndarray) -> tuple[float, float, float]:
    """By what share a total is off, with its 90% interval: a ratio estimate, from 2 images up."""
    ratio = found.sum() / true.sum()
    # A few images may agree by chance, so each is taken to be unsure by at least a head.
    spread = max(float(np.std(found - ratio * true, ddof=1)), 1)
    half = t_reach(len(true) - 1, LEVEL) * spread / (true.mean() * len(true) ** 0.5)
    return float(ratio - 1), float(ratio - 1 - half), float(ratio - 1 + half)


def count_interval(heads: int, spread: dict[str, float]) -> tuple[int, int]:
    half = spread["width"] * math.sqrt(_variance(heads, spread["calibration_heads"]))
    return max(math.ceil(heads - half), 0), math.floor(heads + half)


def t_reach(freedom: float, level: float) -> float:
    """Student's t lies this far from 0 with this chance. SciPy would add 80 MB to the bundle."""
    angles = np.linspace(0, math.pi / 2, 20_001)
    mass = np.r_[0, np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))]
    return math.sqrt(freedom) * math.tan(np.interp(level * mass[-1], mass, angles))


def _variance(heads: int, calibration_heads: float) -> float:
    return heads + 1 + heads**2 / max(calibration_heads, 1)
