"""Learning-rate schedules: the rate's factor at a fraction of the run, by steps or time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cosine:
    final: float = 0.01

    def __call__(self, fraction: float) -> float:
        return self.final + (1 - self.final) * (1 + math.cos(math.pi * fraction)) / 2


@dataclass(frozen=True)
class Linear:
    final: float = 0.01

    def __call__(self, fraction: float) -> float:
        return self.final + (1 - self.final) * (1 - fraction)


@dataclass(frozen=True)
class Steps:
    at: Sequence[float] = ()
    factor: float = 0.1

    def __call__(self, fraction: float) -> float:
        return self.factor ** sum(fraction >= start for start in self.at)
