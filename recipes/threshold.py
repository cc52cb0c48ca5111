"""Give a model a counting threshold that follows each image, and that is fitted abroad too.

python -m recipes.threshold MODEL DATA OUT ABROAD FOLD_RUN...

On the training domains alone it would undercount everywhere else. So it is lowered until the folds'
unseen domains are unbiased, or until the validation split is overcounted by MOST_BIAS.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from wheatdet.counting.counter import HeadCounter
from wheatdet.jobs.detect import detect_all
from wheatdet.jobs.held_out import load_labels, seen_by
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.thresholds import (
    COUNTED_SCORES,
    threshold_factor,
    typical_score,
    unbiased_threshold,
)
from wheatdet.models.model_file import read_model

MOST_BIAS = 0.033


def detect(source: str, data: Path) -> list[ImageResult]:
    model = read_model(source)
    images = load_labels(data, seen=seen_by(model, data, None, None), split=None).images
    return detect_all(HeadCounter(model), images)[0]


def fitted(results: list[ImageResult], usual: float, bias: float) -> float:
    scores = [x.detections.scores / threshold_factor(x.detections.scores, usual) for x in results]
    return unbiased_threshold(scores, round((1 + bias) * sum(len(x.gt_boxes) for x in results)))


def main(source: str, data: str, out: str, abroad: str, *folds: str) -> None:
    model = read_model(source)
    val = detect_all(HeadCounter(model), load_labels(Path(data), "val").images)[0]
    scores = np.concatenate([x.detections.above(COUNTED_SCORES).scores for x in val])
    usual = round(typical_score(scores), 3)
    unseen = [result for fold in folds for result in detect(fold, Path(abroad))]
    limits = (fitted(unseen, usual, 0), fitted(val, usual, MOST_BIAS))
    thresholds = model.info.thresholds | {"count": round(max(limits), 3)}
    replace(model, info=replace(model.info, thresholds=thresholds, usual_score=usual)).save(out)
    print(f"Usual score {usual}; unbiased abroad at {limits[0]:.3f}; thresholds {thresholds}")


if __name__ == "__main__":
    main(*sys.argv[1:])
