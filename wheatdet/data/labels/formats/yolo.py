"""YOLO as Ultralytics, Roboflow and darknet write it: a text file for each image."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import yaml

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import documents
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.split_names import split_named
from wheatdet.data.names import words
from wheatdet.data.tables.text import read_text
from wheatdet.errors import UserError

_SAMPLED_ROWS = 200
_ROW = re.compile(r"^[ \t]*\d+(\.0*)?([ \t]+[-+\d.,eE]+){4}", re.MULTILINE)
_NAME_LISTS = ("classes.txt", "_darknet.labels")


def find_label_files(files: Sequence[Path]) -> list[Path]:
    texts = [path for path in files if path.suffix.lower() == ".txt"]
    starts = {path: read_text(path, 4096).strip() for path in texts}
    if not any(_ROW.search(start) for start in starts.values()):
        return [path for path in texts if not starts[path] and "labels" in path.parts]
    return [
        path
        for path, start in starts.items()
        if _ROW.search(start) or not (start or _names_a_list(path))
    ]


def _names_a_list(path: Path) -> bool:
    """An empty `test.txt` lists no images, but an empty `test_07.txt` is an image without heads."""
    return bool(split_named(path.stem)) and not any(map(str.isdecimal, words(path.stem)))


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    names, keypoint_values = _class_names(folder), _keypoint_values(folder)
    boxes, classes, rows, scores = [], [], [], []
    for row, fields in _rows(path):
        try:
            kind, *values = map(documents.number, fields)
            if keypoint_values and len(values) >= 4 + keypoint_values:
                del values[4 : 4 + keypoint_values]
            if len(values) % 2 and len(values) > 4:
                scores.append(values.pop())
            boxes.append(_box(values))
        except ValueError as error:
            raise UserError(f"{path}, row {row}: {error}.") from None
        classes.append(names.get(int(kind), str(int(kind))))
        rows.append(row)
    image = folder.find(path.stem, path)
    yield LabelledImage(
        image.name if image else path.stem,
        image,
        as_boxes(boxes),
        str(path),
        tuple(classes),
        box_rows=tuple(rows),
        scores=tuple(scores),
        in_fractions=True,
    )


def write(
    images: Sequence[LabelledImage], out: Path, split: str, classes: Sequence[str] = ()
) -> None:
    (labels := out / "labels" / split).mkdir(parents=True)
    names = list(classes or [documents.HEAD_CLASS])
    for image in images:
        boxes = image.boxes.astype(float) / (image.known_size * 2)
        rows = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]
        own = zip(map(names.index, documents.classes_written(image, classes)), rows, strict=True)
        text = "".join("{} {:.8f} {:.8f} {:.8f} {:.8f}\n".format(n, *row) for n, row in own)
        (labels / Path(image.name).with_suffix(".txt")).write_text(text)
    splits = {x.name: f"images/{x.name}" for x in sorted((out / "labels").iterdir())}
    (out / "data.yaml").write_text(yaml.safe_dump(splits | {"names": dict(enumerate(names))}))


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for row, line in enumerate(read_text(path).splitlines(), 1):
        if fields := line.partition("#")[0].split():
            yield row, fields


def _box(values: list[float]) -> list[float]:
    """A centre and size, or the corners of a polygon."""
    if len(values) < 4:
        raise ValueError("a row must be a class and a box, or a class and a polygon")
    if max(values) > 2:
        raise ValueError("YOLO coordinates are fractions of the image, not pixels")
    if len(values) > 4:
        return documents.enclosing(values)
    x, y, width, height = values
    return documents.sized(x - width / 2, y - height / 2, width, height)


@lru_cache(maxsize=1)
def _keypoint_values(folder: Folder) -> int:
    """How many numbers follow each box, in labels for pose. They would pass for a polygon."""
    for description in folder.descriptions.values():
        if shape := description.get("kpt_shape"):
            return int(shape[0]) * int(shape[1])
    texts = (path for path in folder.files if path.suffix.lower() == ".txt")
    rows = (
        fields[1:] for path in texts for _, fields in _rows(path) if _ROW.match(" ".join(fields))
    )
    sample = [np.array(list(map(documents.number, row))) for row in islice(rows, _SAMPLED_ROWS)]
    if len({len(row) for row in sample}) == 1 and np.mean(list(map(_is_pose, sample))) > 0.5:
        raise UserError(
            f"The YOLO rows in {folder.root} look like boxes with keypoints. Put their data.yaml, "
            "with its kpt_shape, in that folder."
        )
    return 0


def _is_pose(values: np.ndarray) -> bool:
    centre, size, rest = values[:2], values[2:4], values[4:]
    if len(rest) and len(rest) % 3 == 0 and np.isin(rest[2::3], (0, 1, 2)).all():
        return True
    if not len(rest) or len(rest) % 2:
        return False
    # In a polygon, what is taken here for the size is a corner, and lies among the others.
    points = rest.reshape(-1, 2)
    inside = (np.abs(np.r_[points, [size]] - centre) <= 0.75 * size).all(axis=1)
    return bool((inside[:-1] | ~points.any(axis=1)).all() and not inside[-1])


@lru_cache(maxsize=1)
def _class_names(folder: Folder) -> dict[int, str]:
    lists = (
        x for x in folder.files if x.suffix.lower() == ".names" or x.name.lower() in _NAME_LISTS
    )
    for names in chain(
        (description.get("names") for description in folder.descriptions.values()),
        (read_text(path).strip().splitlines() for path in lists),
    ):
        if isinstance(names, list | dict):
            pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
            if not all(isinstance(name, str) for _, name in pairs):
                raise ValueError("each of the class names must be plain text")
            return {int(index): name.strip() for index, name in pairs}
    return {}
