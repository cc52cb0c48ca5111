"""Reading another tool's table of detections."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from wheatdet.data.boxes import Detections
from wheatdet.data.labels.formats import box_table, columns
from wheatdet.data.labels.formats.cleaning import are_fractions
from wheatdet.data.names import NameIndex
from wheatdet.data.tables.reading import Table, read_table
from wheatdet.errors import UserError
from wheatdet.jobs.evaluation.held_out import Labels


def read_predictions(
    path: Path, labels: Labels, head_class: str | None, need_scores: bool
) -> tuple[list[Detections], list[str]]:
    """The detections in each of the labelled images, and notes."""
    table = read_table(path, box_table.COLUMNS, box_table.LABEL)
    boxes, is_box = box_table.read_corners(table)
    scores = _scores(table, need_scores)
    for wrong, why in (
        (np.isnan(scores), "the score is missing"),
        ((boxes[:, 2:] < boxes[:, :2]).any(axis=1), "the box is inverted; is it x, y, w, h?"),
    ):
        if (wrong & is_box).any():
            raise UserError(f"{table.where(int((wrong & is_box).argmax()))}: {why}.")
    is_head = is_box & _of_head_class(table, is_box, labels, head_class)

    rows_by_name = defaultdict(list)
    for row, name in enumerate(table.text("image")):
        rows_by_name[name].append(row)
    every_image = [*labels.images, *labels.others]
    index = NameIndex(
        (x.path.as_posix() if x.path else x.name, x.path or x.name) for x in every_image
    )
    rows_by_image: dict[Path | str, list[int]] = {}
    for name, rows in rows_by_name.items():
        matches = set(index.matches(name))
        if len(matches) > 1 or not rows_by_image.keys().isdisjoint(matches):
            raise UserError(f"{table.where(rows[0])}: several images are called {name}.")
        rows_by_image |= {image: [row for row in rows if is_head[row]] for image in matches}
    keys = [image.path or image.name for image in labels.images]
    unused = len(rows_by_name) - len(rows_by_image.keys() & keys)
    if unused and unused == len(rows_by_name):
        raise UserError(f"{path} names no image of the {labels.split} split. Is --split right?")
    names = np.array(table.text("label"), str)
    has_classes = len(labels.head_classes) > 1 and set(names[is_head]) <= labels.head_classes
    every = Detections(boxes, scores, names if has_classes else None)
    found = [every[np.array(rows_by_image.get(key, []), int)] for key in keys]
    if are_fractions(boxes[is_box]):
        found = [x.moved(factor=y.known_size) for x, y in zip(found, labels.images, strict=True)]
    notes = []
    if unused:
        notes.append(f"{unused} images in {path.name} are not in this split, and are ignored.")
    if others := int(np.sum(is_box & ~is_head)):
        notes.append(f"{others} detections are of other classes, and are ignored.")
    return found, notes


def _scores(table: Table, required: bool) -> np.ndarray:
    if title := columns.score_column(table):
        return table.numbers(title, required=False).astype(np.float32)
    for title in table.cells:
        is_geometry = title in box_table.COLUMNS or title.lower() in ("width", "height", "area")
        if not is_geometry and columns.holds_fractions(table, title):
            raise UserError(
                f"{table.path}: the column {title} looks like scores. If it is, call it `score`; "
                "if not, remove it."
            )
    if required:
        raise UserError(f"{table.path} has no column `score`, which --threshold needs.")
    return np.ones(len(table), np.float32)


def _of_head_class(
    table: Table, is_box: np.ndarray, labels: Labels, head_class: str | None
) -> np.ndarray:
    classes = np.array(table.text("label"), str)
    present = set(classes[is_box].tolist())
    named = {head_class, *map(str.strip, head_class.split(","))} if head_class else set()
    wanted = present & (named | labels.head_classes)
    if not wanted and len(unknown := present - labels.other_classes) > 0:
        if len(present) > 1:
            raise UserError(
                f"{table.path} has the classes {', '.join(sorted(present))}, and none is the "
                "labels' class for a head. Give both files the same names."
            )
        wanted = unknown  # a detector of one class may call it anything
    return np.isin(classes, list(wanted))
