"""What every format needs once it is read: fractions, scores, groups and repeats."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.images.reading import ImageError, upright_size
from wheatdet.data.labels.label_set import Fault, LabelledImage

_LARGEST_FRACTION = 1.5  # a box may leave its image a little


def are_fractions(boxes: np.ndarray) -> bool:
    """No file in pixels has all its boxes inside the first pixel or two."""
    return bool(np.abs(boxes).max(initial=0) <= _LARGEST_FRACTION and (boxes % 1).any())


def clean_file(images: list[LabelledImage], faults: list[Fault]) -> list[LabelledImage]:
    """`images` are those of one label file."""
    if doubtful := next((x for x in images if any(score != 1 for score in x.scores)), None):
        score = next(score for score in doubtful.scores if score != 1)
        message = (
            f"the boxes have scores, such as {score:g}, so they are a model's detections and not "
            "labels. Score them with `evaluate --predictions`, or correct them and drop the scores."
        )
        faults.append(Fault("scored_boxes", doubtful.source, message, fatal=True))
    faults += [
        Fault("other_shape", image.source, f"a {shape.kind} is not a box, and is left out.")
        for image in images
        for shape in image.other_shapes
    ]
    fractions = are_fractions(np.concatenate([as_boxes([]), *(x.boxes for x in images)]))
    return [_grouped(_in_pixels(x) if fractions or x.in_fractions else x) for x in images]


def without_repeated_boxes(image: LabelledImage, faults: list[Fault]) -> LabelledImage:
    first: dict[object, int] = {}
    keep = [first.setdefault(key, index) == index for index, key in enumerate(_box_keys(image))]
    if all(keep):
        return image
    message = "the same box is there already, and is used once."
    faults += [
        Fault("repeated_box", image.box_source(i), message) for i, x in enumerate(keep) if not x
    ]
    return image.keeping(np.array(keep))


def without_repeated_images(
    images: list[LabelledImage], faults: list[Fault]
) -> list[LabelledImage]:
    """Two sets of labels for one image are never added together, and neither is trusted."""
    groups = defaultdict(list)
    for image in images:
        groups[image.path or (image.split, image.name)].append(image)
    kept = []
    for first, *others in groups.values():
        if not others:
            kept.append(first)
            continue
        where, again = others[0].source, f"{first.name} is also labelled at {first.source}"
        # A table of all images beside the splits' own says nothing of any split.
        by_split = {x.split: x for x in (*others[::-1], first) if x.split} or {"": first}
        if not all(_same_boxes(first, other) for other in others):
            message = f"{again}, with other boxes. Both are left out of training."
            faults.append(Fault("duplicate_name", where, message))
            kept += [replace(image, disputed=True) for image in (first, *others)]
        elif len(by_split) > 1:
            message = f"{again}, in another split. It is left out of training."
            faults.append(Fault("in_two_splits", where, message))
            kept += [replace(x, disputed=x.split == "train") for x in by_split.values()]
        else:
            faults.append(Fault("repeated_row", where, f"{again}, identically. It is used once."))
            kept += by_split.values()
    return kept


def _box_keys(image: LabelledImage) -> list[tuple[bytes, str]]:
    corners = np.ascontiguousarray(image.boxes).view("V16").ravel().tolist()
    return list(zip(corners, image.classes or [""] * len(corners), strict=True))


def _same_boxes(a: LabelledImage, b: LabelledImage) -> bool:
    return sorted(a.boxes.round(2).tolist()) == sorted(b.boxes.round(2).tolist())


def _in_pixels(image: LabelledImage) -> LabelledImage:
    size = image.size
    with suppress(ImageError):  # the checks report it
        size = upright_size(image.path) if image.path else size
    if size is None:
        return replace(image, in_fractions=True)
    return replace(image, boxes=as_boxes(image.boxes * (size * 2)), size=size, in_fractions=False)


def _grouped(image: LabelledImage) -> LabelledImage:
    if not any(image.groups):
        return image
    boxes, first = image.boxes.copy(), dict[object, int]()
    for index, key in enumerate(zip(image.groups, image.classes, strict=True)):
        own = first.setdefault(key if key[0] else index, index)
        if own != index:
            both = boxes[[own, index]]
            boxes[own] = *both[:, :2].min(axis=0), *both[:, 2:].max(axis=0)
    whole = replace(image, boxes=boxes, groups=())
    return whole.keeping(np.isin(np.arange(len(boxes)), list(first.values())))
