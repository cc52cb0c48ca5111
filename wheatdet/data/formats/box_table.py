"""A plain table with a row for each box, DeepForest's included."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.folder import Folder, split_named
from wheatdet.data.labels import LabelledImage
from wheatdet.data.names import posix
from wheatdet.data.tables import IMAGE_NAMES, Table, has_columns, read_table
from wheatdet.errors import UserError

CORNERS = {"xmin": ("x1",), "ymin": ("y1",), "xmax": ("x2",), "ymax": ("y2",)}
COLUMNS = {"image": IMAGE_NAMES, **CORNERS}
_OPTIONAL = {"label": ("class", "class_name"), "domain": (), "split": (), "annotator": ()}


def claim(files: Sequence[Path]) -> list[Path]:
    tables = [path for path in files if has_columns(path, COLUMNS)]
    if len(files) == 1:
        return tables
    return [path for path in tables if not has_columns(path, COLUMNS | {"score": ()})]  # results


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    table = read_table(path, COLUMNS, _OPTIONAL)
    boxes, is_box = read_corners(table)
    labels, domains, splits, annotators = map(table.text, _OPTIONAL)
    groups = defaultdict(list)
    for row, name in enumerate(table.text("image")):
        groups[posix(name), splits[row], annotators[row]].append(row)
    for (name, split, _), rows in groups.items():
        kept = [row for row in rows if is_box[row]]
        yield LabelledImage(
            name,
            folder.find(name, path, near=[split]),
            boxes[kept],
            table.where(rows[0]),
            tuple(labels[row] for row in kept) if "label" in table.cells else (),
            domain=domains[rows[0]],
            split=split_named(split) or folder.split_of(path),
            box_rows=tuple(table.lines[row] for row in kept),
        )


def read_corners(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each row's box, and whether it is one: blanks or four zeros mark an image without heads."""
    boxes = as_boxes(np.transpose([table.numbers(name, required=False) for name in CORNERS]))
    blank = np.isnan(boxes)
    if (partial := blank.any(axis=1) & ~blank.all(axis=1)).any():
        raise UserError(f"{table.where(int(partial.argmax()))}: the box lacks a coordinate.")
    if "" in (names := table.text("image")):
        raise UserError(f"{table.where(names.index(''))}: the image's name is empty.")
    return boxes, ~blank.all(axis=1) & boxes.any(axis=1)
