"""Scoring a model, or a table of detections, against labels."""

import json
import math
from pathlib import Path
from typing import Any

from wheatdet.counting.counter import HeadCounter
from wheatdet.data.tables.cells import as_csv, safe_path, safe_text
from wheatdet.errors import UserError
from wheatdet.jobs.evaluation.detect import as_results, detect_all
from wheatdet.jobs.evaluation.held_out import Labels
from wheatdet.jobs.evaluation.predictions import read_predictions
from wheatdet.metrics.classes import class_metrics, class_table
from wheatdet.metrics.errors import breakdown
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.summary import compute_metrics_by_domain
from wheatdet.outputs.folder import OutputFolder
from wheatdet.reports.count_tables import write_detections
from wheatdet.reports.evaluation_page import evaluation_page
from wheatdet.results.evaluation import BOXES, write_boxes

OUTPUTS = ("metrics.json", "per_image.csv", "report.html", BOXES)
_PER_IMAGE = (
    "image domain true_heads heads hits misses false_alarms accuracy scale status threshold"
)
_SHOWN = ("wda", "ap50", "ap", "count_mae", "count_rrmse", "count_bias")


def evaluate_model(counter: HeadCounter, labels: Labels, out: OutputFolder) -> dict[str, Any]:
    results, counts = detect_all(counter, labels.images)
    found = {x.file.as_posix(): y.candidates for x, y in zip(labels.images, counts, strict=True)}
    with out.writing("detections.csv") as path:
        write_detections(path, list(found), found.values(), counter.info.classes)
    settings = {"threshold": counter.threshold, "scale": counter.fixed_scale or "auto"}
    settings |= {"tta": counter.predictor.tta, "threshold_follows_image": bool(counter.rule)}
    extras = [(count.scale, count.status, count.threshold) for count in counts]
    return _conclude(labels, results, settings, extras, counter.info.classes, out)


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
    settings, extras = {"threshold": cut, "scale": None}, [("", "", cut)] * len(found)
    classes = sorted(labels.head_classes) if found[0].classes is not None else []
    return _conclude(labels, as_results(labels.images, found), settings, extras, classes, out)


def as_text(metrics: dict[str, Any]) -> str:
    lines = [f"{'':16}{'images':>7}" + "".join(f"{name:>13}" for name in _SHOWN)]
    for name, scores in [(f"all ({metrics['split']})", metrics), *metrics["per_domain"].items()]:
        figures = ("n/a" if scores[key] is None else f"{scores[key]:.3f}" for key in _SHOWN)
        lines.append(f"{name:16}{scores['images']:7}" + "".join(f"{x:>13}" for x in figures))
    return "\n".join([*lines, *(["", class_table(metrics)] if "classes" in metrics else [])])


def _conclude(
    labels: Labels,
    results: list[ImageResult],
    settings: dict[str, Any],
    extras: list[Any],
    classes: list[str],
    out: OutputFolder,
) -> dict[str, Any]:
    threshold = settings["threshold"] or -math.inf
    metrics = compute_metrics_by_domain(results, threshold) | settings
    metrics |= class_metrics(results, threshold, classes)
    if classes and "classes" not in metrics:
        labels.notes.append(f"The labels lack {', '.join(classes)}, so classes are not scored.")
    sizes = {result: image.size for result, image in zip(results, labels.images, strict=True)}
    metrics |= breakdown(sizes, threshold) | {"split": labels.split, "notes": labels.notes}
    metrics["overlap"] = labels.overlap._asdict()
    lines: list[list[Any]] = [_PER_IMAGE.split()]
    for result, extra in zip(results, extras, strict=True):
        true, heads, hits = len(result.gt_boxes), result.counts(threshold), result.hits(threshold)
        tally = (true, heads, hits, true - hits, heads - hits, f"{result.accuracy(threshold):.4f}")
        lines.append([safe_path(result.name), safe_text(result.domain), *tally, *extra])
    out.write("per_image.csv", as_csv(lines))
    out.write("metrics.json", json.dumps(metrics, indent=2, allow_nan=False))
    files = {result: image.path for result, image in zip(results, labels.images, strict=True)}
    out.write("report.html", evaluation_page(metrics, files, sizes))
    write_boxes(results, list(files.values()), out)
    out.clear(keep=out.written)
    return metrics
