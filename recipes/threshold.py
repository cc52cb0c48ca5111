"""Give a model a counting threshold that follows each image, and that is fitted abroad too.

python -m recipes.threshold MODEL DATA OUT ABROAD FOLD_RUN...

On the training domains alone it would undercount everywhere else. So it is lowered until the folds'
unseen domains are unbiased, or until the validation split is overcounted by MOST_BIAS.
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy import out_of_fold
from wheatdet.counting.counter import HeadCounter
from wheatdet.data.boxes import Detections
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.thresholds import (
    COUNTED_SCORES,
    calibrated,
    typical_score,
    unbiased_threshold,
)
from wheatdet.models.model_file import ModelFile, read_model

MOST_BIAS = 0.033


def fitted(results: list[ImageResult], bias: float) -> float:
    scores = [x.detections.scores / x.factor for x in results]
    return unbiased_threshold(scores, round((1 + bias) * sum(len(x.gt_boxes) for x in results)))


def with_threshold(model: ModelFile, data: Path, abroad: Path | None, *folds: str) -> ModelFile:
    """Without `abroad`, the validation split alone decides."""
    images = load_labels(data, "val").images
    native = detect_all(HeadCounter(model, scale="native"), images)[0]  # averaged weights are new
    model = replace(model, info=calibrated(model.info, native, model.info.provenance["step"]))
    found = Detections.join([x.detections for x in detect_all(HeadCounter(model), images)[0]])
    usual = round(typical_score(found.above(COUNTED_SCORES).scores), 3)
    model = replace(model, info=replace(model.info, usual_score=usual))
    limits = [fitted(detect_all(HeadCounter(model), images)[0], MOST_BIAS)]
    limits += [fitted(out_of_fold(model, list(folds), abroad)[0], 0)] if abroad else []
    thresholds = model.info.thresholds | {"count": round(max(limits), 3)}
    print(f"Usual score {usual}; thresholds {thresholds}")
    return replace(model, info=replace(model.info, thresholds=thresholds))


def main(source: str, data: str, out: str, abroad: str, *folds: str) -> None:
    with_threshold(read_model(source), Path(data), Path(abroad), *folds).save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
