"""The quick checks, which read only image headers: mend what is harmless, list every fault."""

from collections import Counter
from dataclasses import replace

import numpy as np

from wheatdet.data.boxes import areas, clip
from wheatdet.data.images.reading import ImageError, upright_size
from wheatdet.data.labels.label_set import Fault, LabelledImage, LabelSet
from wheatdet.errors import UserError

_GIANT = 30  # times the median box's area
_MOSTLY_OUTSIDE = 0.2  # more boxes than this share outside their image mean wrong coordinates
_FAULTS_SHOWN = 5


def check(dataset: LabelSet) -> LabelSet:
    """Return the data set with clipped boxes, true image sizes, and its faults."""
    faults = list(dataset.faults)
    every_area = np.concatenate([np.zeros(0), *(areas(image.boxes) for image in dataset.images)])
    giant = _GIANT * np.median(every_area) if len(every_area) else np.inf
    images = [_check_boxes(_check_file(image, faults), giant, faults) for image in dataset.images]
    outside = sum(fault.kind == "box_outside" for fault in faults)
    if outside > _MOSTLY_OUTSIDE * len(every_area):
        message = f"{outside} of {len(every_area)} boxes lie wholly outside their image."
        faults.append(Fault("wrong_coordinates", "labels", message, fatal=True))
    return replace(dataset, images=images, faults=faults)


def stop_on_fatal(faults: list[Fault]) -> None:
    if fatal := [str(fault) for fault in faults if fault.fatal]:
        more = len(fatal) - _FAULTS_SHOWN
        rest = [f"and {more} more; `wheatdet data check` lists them all."] if more > 0 else []
        raise UserError("\n".join(["The data set has faults:", *fatal[:_FAULTS_SHOWN], *rest]))


def summarise(dataset: LabelSet) -> list[str]:
    """A line for each kind of harmless fault, with its first example."""
    harmless = [fault for fault in dataset.faults if not fault.fatal]
    first = {fault.kind: fault for fault in reversed(harmless)}
    lines = [
        str(first[kind]) + (f" ({count - 1} more like it.)" if count > 1 else "")
        for kind, count in Counter(fault.kind for fault in harmless).items()
    ]
    if dataset.unlabelled:
        count, example = len(dataset.unlabelled), dataset.unlabelled[0]
        lines.append(f"{count} images have no labels and are left out, such as {example}.")
    return lines


def _check_file(image: LabelledImage, faults: list[Fault]) -> LabelledImage:
    if image.path is None:
        message = f"the image {image.name} is missing."
        faults.append(Fault("missing_image", image.source, message, fatal=True))
        return image
    try:
        size = upright_size(image.path)
    except ImageError as error:
        faults.append(Fault("unreadable_image", image.source, str(error), fatal=True))
        return image
    if image.size and image.size != size:
        message = "the labels are for {} x {} pixels, but the upright image has {} x {}."
        faults.append(
            Fault("size_mismatch", image.source, message.format(*image.size, *size), True)
        )
        return image
    return replace(image, size=size)


def _check_boxes(image: LabelledImage, giant: float, faults: list[Fault]) -> LabelledImage:
    boxes = image.boxes
    inside = clip(boxes, image.size) if image.size else boxes
    extent = boxes[:, 2:] - boxes[:, :2]
    broken, inverted = ~np.isfinite(boxes).all(axis=1), (extent < 0).any(axis=1)
    empty = ~inverted & (extent == 0).any(axis=1)
    outside = (extent > 0).all(axis=1) & (areas(inside) == 0)
    crossing = ~outside & (np.abs(inside - boxes) > 0.5).any(axis=1)
    for kind, mask, message, fatal in (
        ("box_not_finite", broken, "is not four finite numbers.", True),
        ("box_inverted", inverted, "is inverted. Is it x, y, width, height?", True),
        ("box_empty", empty, "has no area, and is left out.", False),
        ("box_outside", outside, "is outside the image, and is left out.", False),
        ("box_clipped", crossing, "leaves the image, and is clipped.", False),
        ("box_giant", areas(inside) > giant, "is giant; it is kept, so look at it.", False),
    ):
        for index in np.flatnonzero(mask):
            corners = " ".join(f"{x:g}" for x in boxes[index])
            where = image.box_source(int(index))
            faults.append(Fault(kind, where, f"the box {corners} {message}", fatal))
    usable = areas(inside) > 0
    image = replace(image, boxes=inside)
    return image if usable.all() else image.keeping(usable)
