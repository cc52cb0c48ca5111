"""A counting threshold that follows each picture's scores."""

from dataclasses import dataclass

import numpy as np

COUNTED_SCORES = 0.15  # weaker ones say nothing of the picture
HIGHEST_FACTOR = 1.15


def typical_score(scores: np.ndarray) -> float:
    """Their mean, weighted by themselves, so that weak detections weigh little."""
    return float(scores @ scores / scores.sum()) if len(scores) else 0.0


@dataclass(frozen=True)
class ThresholdRule:
    """Where a stand is dense and the model unsure, heads hide each other, so the threshold falls.

    A picture's scores are pooled with imagined heads of the usual score, in number a multiple of
    its area. So a thin stand hardly moves the threshold, however unsure the model is there.
    The defaults are the constants of a file that holds none.
    """

    usual_score: float
    power: float = 3
    prior_cover: float = 0.15
    fewest_prior: float = 4
    lowest_factor: float = 0.65

    def factor(self, scores: np.ndarray, room: float) -> float:
        """`room` is how many heads would tile the picture."""
        own, usual = scores[scores >= COUNTED_SCORES].astype(float), self.usual_score
        prior = max(round(self.prior_cover * room), self.fewest_prior)
        typical = (own @ own + prior * usual**2) / (own.sum() + prior * usual)
        factor = np.clip((typical / usual) ** self.power, self.lowest_factor, HIGHEST_FACTOR)
        return round(float(factor), 3)
