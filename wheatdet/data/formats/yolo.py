"""YOLO as Ultralytics, Roboflow and darknet write it: a text file for each image."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import yaml

from wheatdet.data.boxes import as_boxes
from wheatdet.data.folder import Folder
from wheatdet.data.formats import documents
from wheatdet.data.images import ImageError, upright_size
from wheatdet.data.labels import LabelledImage
from wheatdet.data.text import read_text
from wheatdet.errors import UserError

DESCRIPTION_SUFFIXES = {".yaml", ".yml", ".data"}  # such a file stands for its whole folder
_ROW = re.compile(r"^[ \t]*\d+(\.0*)?([ \t]+[-+\d.,eE]+){4}", re.MULTILINE)
_NAME_LISTS = ("classes.txt", "_darknet.labels")


def claim(files: Sequence[Path]) -> list[Path]:
    texts = [path for path in files if path.suffix.lower() == ".txt"]
    starts = {path: read_text(path, 4096).strip() for path in texts}
    if not any(_ROW.search(start) for start in starts.values()):
        return [path for path in texts if not starts[path] and "labels" in path.parts]
    return [
        path
        for path, start in starts.items()
        if _ROW.search(start)
        or not (start or path.stem.lower() in ("train", "val", "valid", "test"))
    ]


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    names = _class_names(folder)
    boxes, classes, rows = [], [], []
    for row, line in enumerate(read_text(path).splitlines(), 1):
        if fields := line.partition("#")[0].split():
            try:
                kind, *values = map(documents.number, fields)
                boxes.append(_box(values))
            except ValueError as error:
                raise UserError(f"{path}, row {row}: {error}.") from None
            classes.append(names.get(int(kind), str(int(kind))))
            rows.append(row)
    image = folder.find(path.stem, path)
    try:
        size = upright_size(image) if image else None
    except ImageError:  # the checks report it
        size = None
    yield LabelledImage(
        image.name if image else path.stem,
        image,
        as_boxes(np.reshape(boxes, (-1, 4)) * ((size or (1, 1)) * 2)),
        str(path),
        tuple(classes),
        size,
        split=folder.split_of_image_labels(path),
        box_rows=tuple(rows),
    )


def write(images: Sequence[LabelledImage], out: Path, split: str) -> None:
    (labels := out / "labels" / split).mkdir(parents=True)
    for image in images:
        boxes = image.boxes.astype(float) / (image.known_size * 2)
        rows = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]
        text = "".join("0 {:.8f} {:.8f} {:.8f} {:.8f}\n".format(*row) for row in rows)
        (labels / Path(image.name).with_suffix(".txt")).write_text(text)
    splits = {x.name: f"images/{x.name}" for x in sorted((out / "labels").iterdir())}
    (out / "data.yaml").write_text(yaml.safe_dump(splits | {"names": {0: documents.HEAD_CLASS}}))


def _box(values: list[float]) -> list[float]:
    """A centre and size, perhaps with a score after them, or the corners of a polygon."""
    if len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise ValueError("a row must be a class and a box, or a class and a polygon")
    if max(values) > 2:
        raise ValueError("YOLO coordinates are fractions of the image, not pixels")
    if len(values) > 5:
        return documents.enclosing(values)
    x, y, width, height = values[:4]
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]


@lru_cache(maxsize=1)
def _class_names(folder: Folder) -> dict[int, str]:
    for path in folder.files:
        names = None
        if path.suffix.lower() in (".yaml", ".yml"):
            description = yaml.safe_load(read_text(path))
            names = description.get("names") if isinstance(description, dict) else None
        elif path.suffix.lower() == ".names" or path.name.lower() in _NAME_LISTS:
            names = read_text(path).strip().splitlines()
        if isinstance(names, list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {int(index): str(name).strip() for index, name in pairs}
    return {}
