"""How often `compare`'s 95% interval holds the true difference in WDA, in simulated evaluations."""

import numpy as np

from wheatdet.metrics.paired import Resampling, statistics_of

TRIALS, HEADS, GAIN = 1000, 40, 0.03
DESIGNS = ((1, 20), (2, 60), (4, 20), (9, 2), (18, 30))  # domains, and images in each


def coverage(domains: int, images: int, between: float) -> float:
    """The second model finds GAIN more of the heads, give or take `between` in each domain."""
    rng, names = np.random.default_rng(0), np.arange(domains).repeat(images)
    draws, true, covered = Resampling(names, names >= 0), np.full(len(names), float(HEADS)), 0
    for _ in range(TRIALS):
        recall = rng.uniform(0.6, 0.8, domains)[names] + rng.uniform(-0.05, 0.05, len(names))
        gains = (0, GAIN + rng.normal(0, between, domains)[names])
        hits = [rng.binomial(HEADS, np.clip(recall + x, 0, 1)) for x in gains]
        low, high = draws.interval(*(statistics_of(names, true, x, x)["wda"] for x in hits)) or (
            0,
            0,
        )
        covered += low <= GAIN <= high
    return covered / TRIALS


if __name__ == "__main__":
    for domains, images in DESIGNS:
        shares = [f"{coverage(domains, images, x):.0%}" for x in (0, GAIN)]
        print(
            f"{domains} x {images}: {shares[0]} if the gain is the same in all, {shares[1]} if not"
        )
