"""The full check of a data set: the quick checks, then every image decoded and compared."""

from collections import Counter, defaultdict
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.data.boxes import areas
from wheatdet.data.images.reading import ImageError, read_image
from wheatdet.data.labels import checks
from wheatdet.data.labels.formats import read_dataset
from wheatdet.data.labels.label_set import Fault, LabelledImage, LabelSet
from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.jobs.parallel import thread_map
from wheatdet.similarity.overlaps import describe, overlaps

_SHOWN_OF_EACH_KIND = 10


def inspect(
    path: Path, head_class: str | None, format: str | None
) -> tuple[LabelSet, dict[str, Any]]:
    """Counts are of all classes, before faulty boxes are left out."""
    written = read_dataset(path, format)
    dataset = checks.check(written)
    found, leaks = _decode_and_compare(dataset)
    faults = [*dataset.faults, *found]
    try:
        chosen = written.heads_only(head_class)
        heads = sum(len(image.boxes) for image in chosen.images)
        faults += chosen.faults[len(written.faults) :]
    except UserError as error:
        if head_class is not None:
            raise
        heads = None
        faults.append(Fault("several_classes", str(path), str(error), fatal=True))
    if not written.images:
        faults.append(Fault("no_images", str(path), "it has no labelled images.", fatal=True))

    images = written.images
    in_pixels = [x for x in dataset.images if not x.in_fractions]
    summary = {
        "format": written.format,
        "images": len(images),
        "boxes": sum(len(image.boxes) for image in images),
        "heads": heads,
        "images_without_boxes": sum(not len(image.boxes) for image in images),
        "unlabelled_images": len(written.unlabelled),
        "splits": dict(Counter(image.split for image in images if image.split)),
        "domains": dict(Counter(image.domain for image in images if image.domain)),
        "classes": dict(Counter(name for image in images for name in image.classes)),
        "image_sizes": dict(Counter("{} x {}".format(*x.size) for x in dataset.images if x.size)),
        "boxes_per_image": _spread(np.array([len(image.boxes) for image in images])),
        "box_side_px": _spread(np.sqrt(np.concatenate([[], *(areas(x.boxes) for x in in_pixels)]))),
        "leaks": leaks,
        "faults": [asdict(fault) for fault in sorted(faults, key=lambda fault: not fault.fatal)],
    }
    return replace(dataset, faults=faults), summary


def as_text(summary: dict[str, Any]) -> str:
    lines = [
        "{images} images with {boxes} boxes, in {format} format; {images_without_boxes} have no "
        "boxes, and {unlabelled_images} other images have no labels.".format(**summary)
    ]
    for key in ("splits", "domains", "classes", "image_sizes", "boxes_per_image", "box_side_px"):
        if values := list(summary[key].items()):
            listed = ", ".join(f"{name}: {value}" for name, value in values[:50])
            more = ", ..." if len(values) > 50 else ""
            lines.append(f"{key.replace('_', ' ').capitalize()}: {listed}{more}")
    by_kind = defaultdict(list)
    for fault in summary["faults"]:
        by_kind[fault["kind"]].append(fault)
    for faults in by_kind.values():
        grade = "Stops training" if faults[0]["fatal"] else "Note"
        lines += [f"{grade}: {x['where']}: {x['message']}" for x in faults[:_SHOWN_OF_EACH_KIND]]
        if len(faults) > _SHOWN_OF_EACH_KIND:
            lines.append(f"  and {len(faults) - _SHOWN_OF_EACH_KIND} more; --json lists them all.")
    return "\n".join(lines if by_kind else [*lines, "No faults."])


def _spread(values: np.ndarray) -> dict[str, float]:
    values = values[np.isfinite(values)]
    quantiles = {"min": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "max": 1}
    return {x: round(float(np.quantile(values, q)), 1) for x, q in quantiles.items() if len(values)}


def _decode_and_compare(dataset: LabelSet) -> tuple[list[Fault], list[list[dict[str, Any]]]]:
    """A header can be sound where the pixels are cut short; and no ground may be in two splits."""
    known_bad = {fault.where for fault in dataset.faults if fault.kind == "unreadable_image"}
    images = [x for x in dataset.images if x.path and not x.disputed and x.source not in known_bad]
    compare = len({image.split for image in images}) > 1
    faults: list[Fault] = []
    by_split: dict[str, list[tuple[LabelledImage, Any]]] = defaultdict(list)

    def look(image: LabelledImage) -> Any:
        try:
            return describe(image.file) if compare else read_image(image.file, 1 / 8).size
        except ImageError as error:
            return Fault("unreadable_image", image.source, str(error), fatal=True)

    results = thread_map(look, images, min(usable_cores(), 4), "Reading")
    for result, image in zip(results, images, strict=True):
        if isinstance(result, Fault):
            faults.append(result)
        else:
            by_split[image.split].append((image, result))
    leaks = []
    # Training comes first, so that every held-out image that shares its ground is named.
    splits = [by_split[name] for name in sorted(by_split, key=lambda name: name != "train")]
    for first, second in combinations(splits, 2):
        for a, b, overlap in overlaps(*([x for _, x in split] for split in (second, first))):
            image, twin = second[a][0], first[b][0]
            how = (
                "is the same picture as" if overlap.is_copy else "shows some of the same ground as"
            )
            message = (
                f"{image.name} ({image.split}) {how} {twin.name} ({twin.split}), "
                "which makes scores too high."
            )
            faults.append(Fault("near_duplicate", image.source, message))
            pair = (image, overlap.box), (twin, overlap.other_box)
            leaks.append([{"image": x.name, "split": x.split, "box": box} for x, box in pair])
    return faults, leaks
