"""Before and after further training, on images that it did not train on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wheatdet.metrics.accuracy import by_domain
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.thresholds import left_out_threshold

_FEW_IMAGES = 10


@dataclass(frozen=True)
class Scores:
    wda: float
    count_mae: float
    count_bias: float


@dataclass(frozen=True)
class Comparison:
    before: Scores
    after: Scores
    images: int

    def as_text(self) -> str:
        lines = [
            f"On the images that were not trained on ({self.images}):",
            f"{'':8}{'WDA':>8}{'count error':>14}{'count bias':>13}",
            *(
                f"{name:8}{x.wda:8.3f}{x.count_mae:14.2f}{x.count_bias:+13.2f}"
                for name, x in (("before", self.before), ("after", self.after))
            ),
        ]
        if self.after.wda <= self.before.wda:
            lines.append("The result is no better than the model that it started from.")
        elif self.after.count_mae > self.before.count_mae:
            lines.append("The boxes are better, but the counts are no better.")
        else:
            lines.append("The new model is better.")
        if self.images < _FEW_IMAGES:
            lines.append("So few images give only a rough verdict.")
        return "\n".join(lines)


def compare(
    before: Sequence[ImageResult],
    old_threshold: float,
    after: Sequence[ImageResult],
    new_threshold: float | None = None,
) -> Comparison:
    """`after` holds the same images first, then any others that help to fix the new threshold.

    Each image is scored at a threshold calibrated without it, or the new model would be favoured.
    `new_threshold` is one that was fitted on other images already.
    """
    scores, true = [x.detections.scores for x in after], [len(x.gt_boxes) for x in after]
    thresholds = [
        new_threshold
        or (left_out_threshold(scores, true, index) if len(after) > 1 else old_threshold)
        for index in range(len(before))
    ]
    return Comparison(
        _score(dict.fromkeys(before, old_threshold)),
        _score(dict(zip(after, thresholds, strict=False))),
        len(before),
    )


def _score(thresholds: dict[ImageResult, float]) -> Scores:
    groups = by_domain(list(thresholds)).values()
    wda = np.mean([np.mean([x.accuracy(thresholds[x]) for x in group]) for group in groups])
    errors = [int(x.counts(threshold)) - len(x.gt_boxes) for x, threshold in thresholds.items()]
    return Scores(float(wda), float(np.abs(errors).mean()), float(np.mean(errors)))
