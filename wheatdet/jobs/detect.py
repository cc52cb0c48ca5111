"""Running a model over labelled images, for validation, `evaluate` and `pack` alike."""

from collections.abc import Sequence
from dataclasses import replace

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.inputs import open_source
from wheatdet.data.boxes import Detections
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.parallel import thread_map
from wheatdet.metrics.matching import ImageResult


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


def as_results(images: Sequence[LabelledImage], found: Sequence[Detections]) -> list[ImageResult]:
    return [
        ImageResult(image.name, image.domain or "unnamed", image.boxes, detections)
        for image, detections in zip(images, found, strict=True)
    ]
