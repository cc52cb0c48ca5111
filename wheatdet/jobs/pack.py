"""Adding the fastest faithful CPU graph to a model file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wheatdet.counting.counter import HeadCounter
from wheatdet.data.images.identity import photo_id
from wheatdet.data.images.reading import read_scaled
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.splits import train_and_val
from wheatdet.errors import UserError
from wheatdet.export.onnx_graph import export_graph
from wheatdet.export.quantize import quantize
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.jobs.evaluation.held_out import load_labels, seen_by
from wheatdet.metrics.accuracy import wda
from wheatdet.models.model_file import ModelFile

MAX_WDA_LOSS = 0.005
MAX_COUNT_CHANGE = 0.005
_VAL_SHARE = 0.15  # of data that the model never saw, and that declares no split
_EXAMPLES, _EXAMPLE_SIDE = 48, 512


def images_for_packing(
    model: ModelFile, data: Path, head_class: str | None, format: str | None
) -> tuple[list[LabelledImage], list[LabelledImage], list[Path]]:
    """The run's own training and validation images, and every file of the data set."""
    seen = seen_by(model, data, head_class, format)
    labels = load_labels(data, "all", head_class, format, seen=seen, classes=model.info.classes)
    train, val = train_and_val(labels.images, _VAL_SHARE, model.info.provenance.get("seed", 0))
    ids = {image: photo_id(image.file) for image in val}
    val = [x for x in val if ids[x] in seen.val] or val
    if not (val := [x for x in val if ids[x] not in seen.train]):
        raise UserError(f"{data} lacks the model's validation images, on which 8 bits are judged.")
    return train, val, labels.files


def pack_model(
    model: ModelFile, train: list[LabelledImage], val: list[LabelledImage], any_loss: bool = False
) -> ModelFile:
    """Training images set the 8-bit ranges, and validation images judge the result."""
    model = replace(model, weights={name: halved(x) for name, x in model.weights.items()})
    graph = export_graph(model)
    examples = (
        read_scaled(train[index].file, model.info.scale)[:_EXAMPLE_SIDE, :_EXAMPLE_SIDE]
        for index in np.random.default_rng(0).permutation(len(train))[:_EXAMPLES]
    )
    exact = replace(model, graph=graph.SerializeToString())
    quick = replace(model, graph=quantize(graph, examples))
    (exact_wda, exact_total), (quick_wda, quick_total) = _score(exact, val), _score(quick, val)
    wda_change, count_change = (
        quick_wda - exact_wda,
        (quick_total - exact_total) / max(exact_total, 1),
    )
    if model.info.keeps_detection:  # it was judged before, and mostly on more images than these
        any_loss |= model.info.provenance["started_from"].get("packed", {}).get("graph") == "8-bit"
    faithful = any_loss or (wda_change >= -MAX_WDA_LOSS and abs(count_change) <= MAX_COUNT_CHANGE)
    record = {
        "graph": "8-bit" if faithful else "float32",
        "images": len(val),
        "wda_change": wda_change,
        "count_change": count_change,
    }
    info = replace(model.info, provenance=model.info.provenance | {"packed": record})
    return replace(quick if faithful else exact, info=info)


def describe_packing(packed: ModelFile) -> str:
    return (
        "On {images} validation images, 8 bits change WDA by {wda_change:+.4f} and the count by "
        "{count_change:+.2%}, so the model is packed with the {graph} graph."
    ).format(**packed.info.provenance["packed"])


def halved(weights: np.ndarray) -> np.ndarray:
    """Kernels are nearly all of the size; BatchNorm's statistics need float32's range."""
    return weights.astype(np.float16) if weights.ndim > 1 and weights.dtype.kind == "f" else weights


def _score(model: ModelFile, images: list[LabelledImage]) -> tuple[float, int]:
    counter = HeadCounter(model, device="cpu")
    results, counts = detect_all(counter, images)
    return float(wda(results, counter.threshold)), sum(count.count for count in counts)
