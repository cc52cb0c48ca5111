"""A plain table with a row for each box, DeepForest's included."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import columns, documents
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.names import posix
from wheatdet.data.tables.cells import as_csv, safe_path, safe_text
from wheatdet.data.tables.reading import IMAGE_NAMES, Table, has_columns, read_table
from wheatdet.errors import UserError

CORNERS = {"xmin": ("x1",), "ymin": ("y1",), "xmax": ("x2",), "ymax": ("y2",)}
COLUMNS = {"image": IMAGE_NAMES, **CORNERS}
LABEL = {"label": ("class", "class_name", "label_name", "category", "category_name")}
_OPTIONAL = {**LABEL, "domain": (), "annotator": ()}
_SIZE = {
    side: tuple(f"{x}_{name}" for x in ("image", "img", "original") for name in (side, side[0]))
    for side in ("width", "height")
}


def find_label_files(files: Sequence[Path]) -> list[Path]:
    return [path for path in files if has_columns(path, COLUMNS)]


def holds_detections(path: Path) -> bool:
    with suppress(UserError):  # reading it as labels reports that
        return bool((columns.scores_in(read_table(path, COLUMNS)) != 1).any())
    return False


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    sizes = {f"image_{side}": (*names, side) for side, names in _SIZE.items()}
    table = read_table(path, COLUMNS, _OPTIONAL | columns.SPLIT | sizes)
    boxes, is_box = read_corners(table)
    labels, domains, annotators = map(table.text, _OPTIONAL)
    splits, scores = columns.splits_in(table), columns.scores_in(table)
    image_sizes = _image_sizes(table, boxes, is_box)
    groups = defaultdict(list)
    for row, name in enumerate(table.text("image")):
        groups[posix(name), splits[row], annotators[row]].append(row)
    for (name, split, _), rows in groups.items():
        kept = [row for row in rows if is_box[row]]
        yield LabelledImage(
            name,
            folder.find(name, path, near=[split, table.text("split")[rows[0]]] if split else []),
            boxes[kept],
            table.where(rows[0]),
            tuple(labels[row] for row in kept) if "label" in table.cells else (),
            documents.declared_size(*image_sizes[rows[0]]),
            domain=domains[rows[0]],
            split=split,
            box_rows=tuple(table.lines[row] for row in kept),
            scores=tuple(set(scores[kept].tolist())),
        )


def write_file(images: Sequence[LabelledImage], path: Path) -> None:
    """The images must have classes. One without heads gets a row without a box."""
    lines = [["image", *CORNERS, "label", "domain"]]
    for image in images:
        heads = zip(image.boxes, image.classes, strict=True)
        own = [[*(f"{x:.7g}" for x in box), safe_text(name)] for box, name in heads] or [[""] * 5]
        lines += [[safe_path(image.name), *x, safe_text(image.domain)] for x in own]
    path.write_bytes(as_csv(lines))


def _image_sizes(table: Table, boxes: np.ndarray, is_box: np.ndarray) -> np.ndarray:
    """(N, 2), or zeros: `width` and `height` may be the box's own, in pixels or another unit."""
    with suppress(UserError):
        sizes = np.transpose([table.numbers(f"image_{side}", required=False) for side in _SIZE])
        sizes, own = np.nan_to_num(sizes), boxes[is_box, 2:] - boxes[is_box, :2]
        alike = len(set(zip(table.text("image"), *sizes.T.tolist(), strict=True)))
        if alike == len(set(table.text("image"))) and (sizes[is_box] > own + 1.5).any():
            return sizes
    return np.zeros((len(table), 2))


def read_corners(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each row's box, and whether it is one: blanks or four zeros mark an image without heads."""
    boxes = as_boxes(np.transpose([table.numbers(name, required=False) for name in CORNERS]))
    blank = np.isnan(boxes)
    if (partial := blank.any(axis=1) & ~blank.all(axis=1)).any():
        raise UserError(f"{table.where(int(partial.argmax()))}: the box lacks a coordinate.")
    if "" in (names := table.text("image")):
        raise UserError(f"{table.where(names.index(''))}: the image's name is empty.")
    return boxes, ~blank.all(axis=1) & boxes.any(axis=1)
