"""Which detections hit a true box, by the rules of each benchmark."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wheatdet.data.boxes import Detections, ious

KAGGLE_IOUS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75)


@dataclass(frozen=True, eq=False)
class ImageResult:
    """An image's true boxes and all its detections, low-scoring ones too, best first."""

    name: str
    domain: str
    gt_boxes: np.ndarray
    detections: Detections
    factor: float = 1.0  # this image's threshold over the one that is asked for
    gt_classes: tuple[str, ...] = ()  # one for each true box, or none

    def __post_init__(self) -> None:
        object.__setattr__(self, "detections", self.detections.best_first())

    @cached_property
    def claimed(self) -> np.ndarray:
        """The true box that each detection hits, or -1, as WILDS matches them.

        A detection takes its best true box at IoU 0.5 or more; later claims of that box miss.
        """
        claimed = np.full(len(self.detections), -1)
        if len(self.gt_boxes) and len(self.detections):
            overlap = ious(self.detections.boxes, self.gt_boxes)
            close = np.flatnonzero(overlap.max(axis=1) >= 0.5)
            boxes, first = np.unique(overlap.argmax(axis=1)[close], return_index=True)
            claimed[close[first]] = boxes
        return claimed

    def counts(self, thresholds: np.ndarray | float) -> np.ndarray:
        """How many detections score at least each threshold."""
        negated = -(np.asarray(thresholds) * self.factor).astype(np.float32)
        return np.searchsorted(-self.detections.scores, negated, side="right")

    def kept(self, threshold: float) -> np.ndarray:
        return self.detections.boxes[: self.counts(threshold)]

    def hits(self, thresholds: np.ndarray | float) -> np.ndarray:
        return np.r_[0, np.cumsum(self.claimed >= 0)][self.counts(thresholds)]

    def accuracy(self, thresholds: np.ndarray | float) -> np.ndarray:
        return image_accuracy(self.hits(thresholds), self.counts(thresholds), len(self.gt_boxes))

    def kaggle_score(self, threshold: float) -> float:
        """Accuracy over IoU 0.5 to 0.75, each detection taking the best box that is still free."""
        overlap = ious(self.kept(threshold), self.gt_boxes)
        hits = np.array([np.sum(greedy_claims(overlap, limit) >= 0) for limit in KAGGLE_IOUS])
        return float(image_accuracy(hits, np.array(len(overlap)), len(self.gt_boxes)).mean())


def greedy_claims(overlap: np.ndarray, limit: float) -> np.ndarray:
    """Row by row, the best column above the limit that is still free; or -1."""
    claims, free = np.full(len(overlap), -1), np.ones(overlap.shape[1], bool)
    for row in np.flatnonzero((overlap > limit).any(axis=1)):
        best = np.argmax(overlap[row] * free)
        if free[best] and overlap[row, best] > limit:
            claims[row], free[best] = best, False
    return claims


def image_accuracy(hits: np.ndarray, found: np.ndarray, true: np.ndarray | int) -> np.ndarray:
    """TP / (TP + FP + FN), and 1 where there is nothing to find and nothing was found."""
    union = found + true - hits
    return np.where(union > 0, hits / np.maximum(union, 1), 1.0)
