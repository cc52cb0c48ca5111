"""Scoring a model, or a table of detections, against labels."""

import json
import math
from pathlib import Path
from typing import Any

from wheatdet.counting.counter import Count, Counter
from wheatdet.counting.inputs import open_source
from wheatdet.data.boxes import Detections
from wheatdet.data.cells import safe_path, safe_text
from wheatdet.data.labels import LabelledImage
from wheatdet.errors import UserError
from wheatdet.jobs.held_out import Labels
from wheatdet.jobs.parallel import mapped
from wheatdet.jobs.predictions import read_predictions
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.summary import measure_by_domain
from wheatdet.reports.count_tables import as_csv, detections_table
from wheatdet.reports.evaluation_page import evaluation_page
from wheatdet.results.folder import OutputFolder

OUTPUTS = ("metrics.json", "per_image.csv", "report.html")
_PER_IMAGE = "image domain true_heads heads hits misses false_alarms accuracy scale status"
_SHOWN = ("wda", "ap50", "ap", "count_mae", "count_rrmse", "count_bias")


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


def evaluate_model(counter: Counter, labels: Labels, out: OutputFolder) -> dict[str, Any]:
    counts = count_all(counter, labels.images)
    with (
        out.writing("detections.csv") as path,
        detections_table(path, (x.file for x in labels.images)) as add,
    ):
        for file, count in {x.file: c for x, c in zip(labels.images, counts, strict=True)}.items():
            add(file.as_posix(), count.candidates)
    settings = {"threshold": counter.threshold, "scale": counter.fixed_scale or "auto"}
    settings["tta"] = counter.scanner.tta
    extras = [(count.scale, count.status) for count in counts]
    return _conclude(labels, [count.candidates for count in counts], settings, extras, out)


def evaluate_predictions(
    path: Path, threshold: str | None, head_class: str | None, labels: Labels, out: OutputFolder
) -> dict[str, Any]:
    try:
        if (cut := None if threshold is None else float(threshold)) and not math.isfinite(cut):
            raise ValueError
    except ValueError:
        raise UserError("With --predictions, --threshold must be a number.") from None
    found, notes = read_predictions(path, labels, head_class, need_scores=cut is not None)
    labels.notes.extend(notes)
    return _conclude(labels, found, {"threshold": cut, "scale": None}, [("", "")] * len(found), out)


def as_text(metrics: dict[str, Any]) -> str:
    lines = [f"{'':16}{'images':>7}" + "".join(f"{name:>13}" for name in _SHOWN)]
    for name, scores in [(f"all ({metrics['split']})", metrics), *metrics["per_domain"].items()]:
        figures = ("n/a" if scores[key] is None else f"{scores[key]:.3f}" for key in _SHOWN)
        lines.append(f"{name:16}{scores['images']:7}" + "".join(f"{x:>13}" for x in figures))
    return "\n".join(lines)


def _conclude(
    labels: Labels,
    found: list[Detections],
    settings: dict[str, Any],
    extras: list[Any],
    out: OutputFolder,
) -> dict[str, Any]:
    results = as_results(labels.images, found)
    threshold = settings["threshold"] or -math.inf
    metrics = measure_by_domain(results, threshold) | settings
    metrics |= {"split": labels.split, "notes": labels.notes}
    lines: list[list[Any]] = [_PER_IMAGE.split()]
    for result, extra in zip(results, extras, strict=True):
        true, heads, hits = len(result.truth), result.counts(threshold), result.hits(threshold)
        tally = (true, heads, hits, true - hits, heads - hits, f"{result.accuracy(threshold):.4f}")
        lines.append([safe_path(result.name), safe_text(result.domain), *tally, *extra])
    out.write("per_image.csv", as_csv(lines))
    out.write("metrics.json", json.dumps(metrics, indent=2, allow_nan=False))
    files = {result: image.path for result, image in zip(results, labels.images, strict=True)}
    out.write("report.html", evaluation_page(metrics, files))
    out.clear(keep=out.written)
    return metrics
