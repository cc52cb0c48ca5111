"""How well each head's class is told, as `metrics.json` holds it. Undefined figures are None."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.precision import precision_table


def class_metrics(
    results: Sequence[ImageResult], threshold: float, classes: Sequence[str]
) -> dict[str, Any]:
    """Of the images in which every true head has one of the classes; nothing if none has a head.

    The confusion table has a row for each true class and a column for each found one. Its last
    row holds the false boxes, and its last column the missed heads.
    """
    results = [x for x in results if sum(y in classes for y in x.gt_classes) == len(x.gt_boxes)]
    if not (classes and any(x.gt_classes for x in results)):
        return {}
    tables = np.array([_confusion(x, threshold, classes) for x in results])
    true, found = tables[:, :-1].sum(axis=2), tables[:, :, :-1].sum(axis=1)  # (images, classes)
    shares = [x / x.sum(axis=1, keepdims=True).clip(1) for x in (true, found)]
    share_errors = np.abs(shares[0] - shares[1])[true.any(axis=1)].mean(axis=0)
    table, each = tables.sum(axis=0), {}
    for place, name in enumerate(classes):
        precision = precision_table([_of_class(x, name) for x in results])
        right, heads, boxes = map(
            int, (table[place, place], table[place].sum(), table[:, place].sum())
        )
        each[name] = {
            "heads": heads,
            "ap50": None if precision is None else float(precision[0].mean()),
            "precision": right / boxes if boxes else None,
            "recall": right / heads if heads else None,
            "share_mae": float(share_errors[place]),
        }
    matched = table[:-1, :-1]
    return {
        "classes": each,
        "class_accuracy": float(matched.trace() / matched.sum()) if matched.any() else None,
        "confusion": table.tolist(),
    }


def class_table(metrics: dict[str, Any]) -> str:
    classes, titles = metrics["classes"], ("ap50", "precision", "recall", "share_mae")
    rows = [["class", "heads", *titles, *(f"as {x}" for x in classes), "missed"]]
    for (name, own), line in zip(classes.items(), metrics["confusion"], strict=False):
        figures = ("n/a" if own[x] is None else f"{own[x]:.3f}" for x in titles)
        rows.append([name, str(own["heads"]), *figures, *map(str, line)])
    rows.append(
        ["(no head)", *[""] * (len(titles) + 1), *map(str, metrics["confusion"][-1][:-1]), ""]
    )
    first, *widths = (max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    return "\n".join(
        (x.ljust(first) + "".join(map(str.rjust, rest, widths))).rstrip() for x, *rest in rows
    )


def _confusion(result: ImageResult, threshold: float, classes: Sequence[str]) -> np.ndarray:
    kept, none = result.counts(threshold), len(classes)
    true = np.array([*map(classes.index, result.gt_classes), none])
    found = np.array(list(map(classes.index, result.detections.class_names()[:kept])), int)
    table, claimed = np.zeros((none + 1, none + 1), int), result.claimed[:kept]
    np.add.at(table, (true[claimed], found), 1)  # a claim of -1 is a false box
    np.add.at(table[:, none], np.delete(true[:-1], claimed[claimed >= 0]), 1)
    return table


def _of_class(result: ImageResult, name: str) -> ImageResult:
    true, found = (
        np.array(x, str) == name for x in (result.gt_classes, result.detections.class_names())
    )
    return replace(result, gt_boxes=result.gt_boxes[true], detections=result.detections[found])
