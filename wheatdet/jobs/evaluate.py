"""Scoring a model, or a table of detections, against labels."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.counting.counter import Count, Counter
from wheatdet.counting.inputs import open_source
from wheatdet.data import checks
from wheatdet.data.boxes import Detections
from wheatdet.data.cells import safe_path, safe_text
from wheatdet.data.formats import box_table, read_dataset
from wheatdet.data.labels import LabelledImage
from wheatdet.data.names import NameIndex
from wheatdet.data.splits import select_split
from wheatdet.data.tables import read_table
from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.jobs.parallel import mapped
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.summary import measure_by_domain
from wheatdet.reports.count_tables import detections_table, table
from wheatdet.reports.evaluation_page import write_evaluation_page

_PER_IMAGE = "image domain true_heads heads hits misses false_alarms accuracy scale status"
_SHOWN = ("wda", "ap50", "ap", "count_mae", "count_rrmse", "count_bias")


@dataclass(frozen=True)
class Labels:
    split: str
    images: list[LabelledImage]
    others: list[LabelledImage]  # of the other splits
    notes: list[str]


def outputs(out: Path, with_detections: bool) -> list[Path]:
    names = ["metrics.json", "per_image.csv", "report.html", *["detections.csv"] * with_detections]
    return [out / name for name in names]


def load_labels(
    data: Path,
    split: str | None = None,
    head_class: str | None = None,
    format: str | None = None,
    need_images: bool = True,
) -> Labels:
    dataset = read_dataset(data, format).heads_only(head_class)
    split, images = select_split(dataset.images, split)
    others = [image for image in dataset.images if split not in ("all", image.split)]
    dataset = checks.check(replace(dataset, images=images, unlabelled=[]))
    excused = (
        () if need_images or dataset.format == "yolo" else ("missing_image", "unreadable_image")
    )
    checks.stop_on_fatal([fault for fault in dataset.faults if fault.kind not in excused])
    if not dataset.images:
        raise UserError(f"{data} has no labelled images.")
    return Labels(split, dataset.images, others, checks.summarise(dataset))


def count_all(counter: Counter, images: list[LabelledImage]) -> list[Count]:
    workers = counter.scanner.engine.workers
    return list(
        mapped(lambda image: counter.count(open_source(image.file)), images, workers, "Detecting")
    )


def as_results(images: list[LabelledImage], found: list[Detections]) -> list[ImageResult]:
    return [
        ImageResult(image.name, image.domain or "unnamed", image.boxes, detections)
        for image, detections in zip(images, found, strict=True)
    ]


def evaluate_model(counter: Counter, labels: Labels, out: Path) -> dict[str, Any]:
    counts = count_all(counter, labels.images)
    with detections_table(out / "detections.csv") as add:
        for file, count in {x.file: c for x, c in zip(labels.images, counts, strict=True)}.items():
            add(file.as_posix(), count.candidates)
    settings = {"threshold": counter.threshold, "scale": counter.fixed_scale or "auto"}
    settings["tta"] = counter.scanner.tta
    extras = [(count.scale, count.status) for count in counts]
    return _conclude(labels, [count.candidates for count in counts], settings, extras, out)


def evaluate_predictions(
    path: Path, threshold: str | None, labels: Labels, out: Path
) -> dict[str, Any]:
    try:
        if (cut := None if threshold is None else float(threshold)) and not math.isfinite(cut):
            raise ValueError
    except ValueError:
        raise UserError("With --predictions, --threshold must be a number.") from None
    predictions = read_table(path, box_table.COLUMNS, {"score": ("confidence", "conf")})
    boxes, is_box = box_table.read_corners(predictions)
    scores = np.ones(len(predictions), np.float32)
    if "score" in predictions.cells or cut is not None:
        scores = predictions.numbers("score", required=False).astype(np.float32)
    for wrong, why in (
        (np.isnan(scores), "the score is missing"),
        ((boxes[:, 2:] < boxes[:, :2]).any(axis=1), "the box is inverted; is it x, y, w, h?"),
    ):
        if (wrong & is_box).any():
            raise UserError(f"{predictions.where(int((wrong & is_box).argmax()))}: {why}.")

    rows_by_name = defaultdict(list)
    for row, name in enumerate(predictions.text("image")):
        rows_by_name[name].append(row)
    every_image = [*labels.images, *labels.others]
    index = NameIndex(
        (x.path.as_posix() if x.path else x.name, x.path or x.name) for x in every_image
    )
    rows_by_image: dict[Path | str, list[int]] = {}
    for name, rows in rows_by_name.items():
        matches = set(index.matches(name))
        if len(matches) > 1 or not rows_by_image.keys().isdisjoint(matches):
            raise UserError(f"{predictions.where(rows[0])}: several images are called {name}.")
        rows_by_image |= {image: [row for row in rows if is_box[row]] for image in matches}
    keys = [image.path or image.name for image in labels.images]
    unused = len(rows_by_name) - len(rows_by_image.keys() & keys)
    if unused and unused == len(rows_by_name):
        raise UserError(f"{path} names no image of the {labels.split} split. Is --split right?")
    if unused:
        labels.notes.append(
            f"{unused} images in {path.name} are not in this split, and are ignored."
        )
    found = [Detections(boxes, scores)[np.array(rows_by_image.get(key, []), int)] for key in keys]
    return _conclude(labels, found, {"threshold": cut, "scale": None}, [("", "")] * len(found), out)


def as_text(metrics: dict[str, Any]) -> str:
    lines = [f"{'':16}{'images':>7}" + "".join(f"{name:>13}" for name in _SHOWN)]
    for name, scores in [(f"all ({metrics['split']})", metrics), *metrics["per_domain"].items()]:
        figures = ("n/a" if scores[key] is None else f"{scores[key]:.3f}" for key in _SHOWN)
        lines.append(f"{name:16}{scores['images']:7}" + "".join(f"{x:>13}" for x in figures))
    return "\n".join(lines)


def _conclude(
    labels: Labels, found: list[Detections], settings: dict[str, Any], extras: list[Any], out: Path
) -> dict[str, Any]:
    results = as_results(labels.images, found)
    threshold = settings["threshold"] or -math.inf
    metrics = measure_by_domain(results, threshold) | settings
    metrics |= {"split": labels.split, "notes": labels.notes}
    with table(out / "per_image.csv", _PER_IMAGE.split()) as writer:
        for result, extra in zip(results, extras, strict=True):
            true, heads, hits = len(result.truth), result.counts(threshold), result.hits(threshold)
            tally = (
                true,
                heads,
                hits,
                true - hits,
                heads - hits,
                f"{result.accuracy(threshold):.4f}",
            )
            writer.writerow((safe_path(result.name), safe_text(result.domain), *tally, *extra))
    with replacing(out / "metrics.json") as partial:
        partial.write_text(json.dumps(metrics, indent=2, allow_nan=False))
    files = {result: image.path for result, image in zip(results, labels.images, strict=True)}
    write_evaluation_page(metrics, files, out / "report.html")
    return metrics
