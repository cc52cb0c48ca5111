"""LabelMe: a JSON file for each image."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import documents
from wheatdet.data.labels.label_set import LabelledImage, OtherShape
from wheatdet.data.names import posix

_WITHOUT_AREA = {"point", "points", "line", "linestrip"}


def find_label_files(files: Sequence[Path]) -> list[Path]:
    return documents.containing(files, ".json", '"shapes"', '"imagePath"')


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    document = documents.load_json(path)
    shapes, others = [], []
    for shape in document["shapes"]:
        if shape.get("shape_type") in _WITHOUT_AREA:
            others.append(OtherShape(shape["shape_type"], str(shape.get("label", "")).strip()))
        else:
            shapes.append(shape)
    yield LabelledImage(
        posix(document["imagePath"]),
        folder.find(document["imagePath"], path) or folder.find(path.stem, path),
        as_boxes([_box(shape) for shape in shapes]),
        str(path),
        tuple(str(shape["label"]).strip() for shape in shapes),
        documents.declared_size(document.get("imageWidth"), document.get("imageHeight")),
        groups=tuple("" if x.get("group_id") is None else str(x["group_id"]) for x in shapes),
        other_shapes=tuple(others),
    )


def _box(shape: dict[str, Any]) -> list[float]:
    if shape.get("shape_type") != "circle":
        return documents.enclosing(shape["points"])
    (x, y), rim = shape["points"]
    radius = math.dist((x, y), rim)
    return documents.around_ellipse(x, y, radius, radius, 0)
