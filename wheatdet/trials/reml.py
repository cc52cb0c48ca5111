"""A trial's two mixed models, by REML: genotype fixed for the means, random for heritability.

Genotypes are absorbed, so the work is on a matrix as large as the replicates, rows and columns.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

_LARGEST_RATIO = 1e6  # of a variance over the residual one


class Means(NamedTuple):
    means: np.ndarray  # of each genotype
    standard_errors: np.ndarray
    residual_variance: float
    difference_error: float  # the standard error of a difference, as a root mean square over pairs


class Design:
    """`genotypes` and each of the random `factors` give every plot's level, numbered from 0."""

    def __init__(
        self, values: np.ndarray, genotypes: np.ndarray, factors: Sequence[np.ndarray]
    ) -> None:
        self.plots, self.sizes, self._middle = len(values), np.bincount(genotypes), values.mean()
        self._levels = [x.max() + 1 for x in factors]
        # The columns are each factor's levels, the intercept, and the values.
        indicators = (np.eye(n)[x] for n, x in zip(self._levels, factors, strict=True))
        columns = np.column_stack([*indicators, np.ones(self.plots), values - self._middle])
        self._sums = np.zeros((len(self.sizes), columns.shape[1]))
        np.add.at(self._sums, genotypes, columns)
        self._between = {
            size: (own := self._sums[self.sizes == size]).T @ own / size
            for size in np.unique(self.sizes)
        }
        self._within = columns.T @ columns - sum(self._between.values())

    def means(self) -> Means:
        freedom = self.plots - len(self.sizes)
        products = np.delete(np.delete(self._within, -2, 0), -2, 1)  # genotypes hold the intercept
        ends = np.cumsum([0, *self._levels])
        # A factor that never varies within a genotype cannot be told from it.
        seen = [products.diagonal()[a:b].sum() > 1e-6 for a, b in pairwise(ends)]

        def deviance(ratios: np.ndarray) -> float:
            return _deviance(self._shrunk(products, ratios * seen), freedom)

        ratios = _least(deviance, len(seen)) * seen
        matrix, scales = self._shrunk(products, ratios), np.repeat(ratios, self._levels) ** 0.5
        averages = self._sums / self.sizes[:, None]
        shares, right = averages[:, :-2] * scales, matrix[:-1, -1]
        solved = cho_solve(cho_factor(matrix[:-1, :-1]), np.column_stack([right, shares.T]))
        variance = float(matrix[-1, -1] - right @ solved[:, 0]) / freedom
        spreads = 1 / self.sizes + np.sum(shares * solved[:, 1:].T, axis=1)
        means = self._middle + averages[:, -1] - shares @ solved[:, 0]
        of_the_sum = np.sum(1 / self.sizes) + shares.sum(axis=0) @ solved[:, 1:].sum(axis=1)
        apart = 2 * (spreads.sum() - of_the_sum / len(means)) / (len(means) - 1)
        return Means(means, np.sqrt(variance * spreads), variance, (variance * apart) ** 0.5)

    def genotypic_ratio(self) -> float:
        """The genotypes' variance over the residual one."""

        def deviance(ratios: np.ndarray) -> float:
            products = self._within + sum(x / (1 + ratios[0] * n) for n, x in self._between.items())
            own = float(np.log1p(ratios[0] * self.sizes).sum())
            return own + _deviance(self._shrunk(products, ratios[1:]), self.plots - 1)

        return float(_least(deviance, len(self._levels) + 1)[0])

    def _shrunk(self, products: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """Henderson's equations, scaled so that they hold at a variance of 0."""
        random = np.arange(sum(self._levels))
        scales = np.ones(len(products))
        scales[random] = np.repeat(ratios, self._levels) ** 0.5
        matrix = products * scales
        matrix *= scales[:, None]
        matrix[random, random] += 1
        return matrix


def _deviance(matrix: np.ndarray, freedom: int) -> float:
    """The last pivot is the residual sum of squares, and the others give the determinant."""
    # It is symmetric, and LAPACK factors the transpose in place. A copy would double the time.
    pivots = 2 * np.log(cho_factor(matrix.T, overwrite_a=True, check_finite=False)[0].diagonal())
    return float(pivots[:-1].sum() + freedom * pivots[-1])


def _least(deviance: Callable[[np.ndarray], float], ratios: int) -> np.ndarray:
    """Searched as log(1 + ratio), which reaches 0 and yet takes large ratios in a few steps."""
    if not ratios:
        return np.zeros(0)
    found = minimize(
        lambda x: deviance(np.expm1(x)),
        np.full(ratios, 0.3),
        method="L-BFGS-B",
        bounds=[(0, np.log1p(_LARGEST_RATIO))] * ratios,
        options={"eps": 1e-6, "ftol": 1e-12},
    )
    return np.expm1(found.x)
