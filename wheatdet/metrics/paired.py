"""Paired differences between two scorings of the same images, with 95% bootstrap intervals.

The bootstrap gives two variances: of redrawing the images in each domain, and of redrawing the
domains too. Few domains say little about the second, so the interval is Student's, with
Satterthwaite's degrees of freedom.
"""

from collections.abc import Callable, Sequence

import numpy as np

from wheatdet.data.boxes import ious
from wheatdet.metrics.intervals import t_reach
from wheatdet.metrics.matching import ImageResult, greedy_claims, image_accuracy
from wheatdet.metrics.precision import RECALLS

Statistic = Callable[[np.ndarray], np.ndarray]  # from weights (draws, images) to values (draws,)

LEVEL, DRAWS = 0.95, 1000


def statistics_of(
    domains: np.ndarray, true: np.ndarray, found: np.ndarray, hits: np.ndarray
) -> dict[str, Statistic]:
    _, domain, sizes = np.unique(domains, return_inverse=True, return_counts=True)
    accuracy, error = image_accuracy(hits, found, true), found - true
    squared, typical, square = mean_of(error**2), mean_of(true), mean_of(true**2)
    return {
        "wda": lambda w: w @ (accuracy / sizes[domain]) / (w @ (1 / sizes[domain])),
        "count_mae": mean_of(np.abs(error)),
        "count_rmse": lambda w: squared(w) ** 0.5,
        "count_rrmse": lambda w: squared(w) ** 0.5 / typical(w),
        "count_bias": mean_of(error),
        "count_r2": lambda w: 1 - squared(w) / (square(w) - typical(w) ** 2).round(9),
    }


def mean_of(values: np.ndarray) -> Statistic:
    return lambda weights: weights @ values / weights.sum(axis=1)


def ap50_of(results: Sequence[ImageResult]) -> Statistic:
    below_half = np.nextafter(0.5, 0)
    hit = [greedy_claims(ious(x.detections.boxes, x.gt_boxes), below_half) >= 0 for x in results]
    order = np.argsort(-np.concatenate([x.detections.scores for x in results]), kind="stable")
    image = np.repeat(np.arange(len(results)), list(map(len, hit)))[order]
    is_hit, true = np.concatenate(hit)[order], np.array([len(x.gt_boxes) for x in results])

    def statistic(weights: np.ndarray) -> np.ndarray:
        values, used = [], weights.sum(axis=0)[image] > 0
        owners, hits = image[used], np.flatnonzero(is_hit[used])
        for row in weights:
            right = np.cumsum(row[owners[hits]])
            precision = right / np.maximum(np.cumsum(row[owners])[hits], 1e-9)
            best = np.r_[np.maximum.accumulate(precision[::-1])[::-1], 0]
            values.append(best[np.searchsorted(right / (row @ true), RECALLS)].mean())
        return np.array(values)

    return statistic


class Resampling:
    """Of the images that are `chosen`, of all that `domains` lists."""

    def __init__(self, domains: np.ndarray, chosen: np.ndarray) -> None:
        rng = np.random.default_rng(0)
        members = [np.flatnonzero(chosen & (domains == x)) for x in np.unique(domains[chosen])]
        self.domains, self.images = len(members), int(chosen.sum())
        self.observed = chosen[None].astype(float)
        self.within, self.across = np.zeros((2, DRAWS, len(domains)))
        turns = rng.multinomial(self.domains, [1 / self.domains] * self.domains, DRAWS)
        for own, turn in zip(members, turns.T, strict=True):
            # One fewer than there are: drawing all n would understate the variance.
            drawn = max(len(own) - 1, 1)
            self.within[:, own] = (
                rng.multinomial(drawn, [1 / len(own)] * len(own), DRAWS) * len(own) / drawn
            )
            self.across[:, own] = turn[:, None]

    def interval(self, first: Statistic, second: Statistic) -> tuple[float, float] | None:
        """Of the second less the first. None where it is undefined, or there is only one image."""
        with np.errstate(all="ignore"):
            observed, within, across = (
                second(x) - first(x)
                for x in (
                    self.observed,
                    self.within,
                    self.across[: DRAWS if self.domains > 1 else 2],
                )
            )
        within, across = within[np.isfinite(within)], across[np.isfinite(across)]
        if self.images < 2 or not (np.isfinite(observed[0]) and len(within) and len(across)):
            return None
        of_images = within.var()
        of_domains = max(across.var() * self.domains / max(self.domains - 1, 1) - of_images, 0)
        unsure = of_domains**2 / max(self.domains - 1, 1) + of_images**2 / max(
            self.images - self.domains, 1
        )
        variance = of_images + of_domains
        reach = t_reach(max(variance**2 / unsure, 1), LEVEL) * variance**0.5 if unsure else 0
        return float(observed[0] - reach), float(observed[0] + reach)
