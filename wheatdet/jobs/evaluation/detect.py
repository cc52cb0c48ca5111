"""Running a model over labelled images, for validation, `evaluate` and `pack` alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.inputs import open_source
from wheatdet.data.boxes import Detections
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.errors import UserError
from wheatdet.jobs.parallel import thread_map
from wheatdet.metrics.matching import ImageResult
from wheatdet.models.model_file import ModelFile


def detect_all(
    counter: HeadCounter, images: Sequence[LabelledImage]
) -> tuple[list[ImageResult], list[Count]]:
    workers = counter.predictor.engine.workers
    counts = list(
        thread_map(lambda x: counter.count(open_source(x.file)), images, workers, "Detecting")
    )
    results = as_results(images, [count.candidates for count in counts])
    pairs = zip(results, counts, strict=True)
    return [replace(x, factor=y.threshold / counter.threshold) for x, y in pairs], counts


def detect_with_rooms(
    model: ModelFile, images: Sequence[LabelledImage]
) -> tuple[list[ImageResult], list[float]]:
    """With default settings; and for each image, how many heads would tile it."""
    results, counts = detect_all(HeadCounter(model), images)
    return results, [x.ground_pixels * (x.scale / model.info.head_px) ** 2 for x in counts]


def own_labels(model: ModelFile | None, images: Sequence[LabelledImage]) -> list[dict[str, Any]]:
    """For self-training: each image's heads, from six views of it, and its scale."""
    if model is None:
        raise UserError("Unlabelled images need a trained model to label them: give init.")
    counts = detect_all(HeadCounter(model, tta=True), images)[1]
    return [{"boxes": x.boxes.tolist(), "scale": x.scale} for x in counts]


def as_results(images: Sequence[LabelledImage], found: Sequence[Detections]) -> list[ImageResult]:
    return [
        ImageResult(
            image.name, image.domain or "unnamed", image.boxes, detections, gt_classes=image.classes
        )
        for image, detections in zip(images, found, strict=True)
    ]
