"""What a set of detections says about how well the model reads a picture."""

from dataclasses import dataclass

import numpy as np

from wheatdet.data.boxes import Detections, areas
from wheatdet.models.model_file import ModelInfo
from wheatdet.models.threshold_rule import typical_score

PLAUSIBLE_SIZE = (0.55, 1.9)  # chosen on the validation split
USUAL_CONFIDENCE = 0.55  # of a sound picture; every limit on confidence was chosen beside this
_FAINT = 0.5  # of the threshold: weaker detections than this are noise


@dataclass(frozen=True)
class DetectionStats:
    heads: int
    size: float  # the typical box over the training heads' of its class; 1 without heads
    score: float  # of a typical detection
    confidence: float  # how far that score is above the threshold; alike for all models

    @property
    def plausible_size(self) -> bool:
        return PLAUSIBLE_SIZE[0] <= self.size <= PLAUSIBLE_SIZE[1]


def lowest_score_used(info: ModelInfo) -> float:
    return _FAINT * info.trained_threshold


def detection_stats(found: Detections, scale: float, info: ModelInfo) -> DetectionStats:
    """Calibrating on counts changes none of this, so it cannot change the scale that is found."""
    threshold = info.trained_threshold
    scores, heads = found.above(lowest_score_used(info)).scores, found.above(threshold)
    score = typical_score(scores)
    confidence = (score - threshold) / max(1 - threshold, 1e-6)
    confidence *= USUAL_CONFIDENCE / info.limits.get("usual_confidence", USUAL_CONFIDENCE)
    if not len(heads):
        return DetectionStats(0, 1.0, score, confidence)
    usual = [info.class_sizes.get(x, 1) for x in heads.class_names()] or 1
    sides = np.sqrt(areas(heads.boxes)) / usual
    side = np.quantile(sides, 0.5, weights=heads.scores, method="inverted_cdf")
    return DetectionStats(len(heads), float(side) * scale / info.head_px, score, confidence)
