"""Weighted domain accuracy (WDA): image accuracy, averaged in each domain and then over domains."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wheatdet.metrics.matching import ImageResult

BOOTSTRAP_DRAWS = 1000


def by_domain(results: Sequence[ImageResult]) -> dict[str, list[ImageResult]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.domain].append(result)
    return dict(sorted(groups.items()))


def wda(results: Sequence[ImageResult], thresholds: np.ndarray | float) -> np.ndarray:
    """WDA at one threshold, or at each of several."""
    groups = by_domain(results).values()
    return np.mean([np.mean([r.accuracy(thresholds) for r in g], axis=0) for g in groups], axis=0)


def wda_interval(results: Sequence[ImageResult], threshold: float) -> list[float]:
    """A 95% bootstrap interval, resampling images within each domain."""
    rng = np.random.default_rng(0)
    draws = [
        rng.choice([r.accuracy(threshold) for r in group], (BOOTSTRAP_DRAWS, len(group))).mean(1)
        for group in by_domain(results).values()
    ]
    return np.quantile(np.mean(draws, axis=0), [0.025, 0.975]).tolist()


def wda_interval_over_domains(
    results: Sequence[ImageResult], threshold: float
) -> list[float] | None:
    """A 95% bootstrap interval, resampling the domains and then the images in each."""
    groups = [[r.accuracy(threshold) for r in group] for group in by_domain(results).values()]
    if len(groups) < 2:
        return None
    rng = np.random.default_rng(0)
    means = np.array([rng.choice(x, (BOOTSTRAP_DRAWS, len(x))).mean(axis=1) for x in groups])
    # Every domain has as many resampled means, so this draws a domain and then one of its means.
    draws = rng.choice(means.ravel(), (BOOTSTRAP_DRAWS, len(groups))).mean(axis=1)
    return np.quantile(draws, [0.025, 0.975]).tolist()
