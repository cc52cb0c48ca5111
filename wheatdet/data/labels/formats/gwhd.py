"""GWHD 2021 and its AIcrowd and WILDS editions: a row for each image."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import columns
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.names import posix
from wheatdet.data.tables.cells import plain_text, safe_path, safe_text
from wheatdet.data.tables.reading import IMAGE_NAMES, has_columns, read_table
from wheatdet.errors import UserError

_COLUMNS = {"image": IMAGE_NAMES, "BoxesString": ()}
_NO_BOX = "no_box"


def find_label_files(files: Sequence[Path]) -> list[Path]:
    tables = [path for path in files if has_columns(path, _COLUMNS)]
    # WILDS ships other splits of the same images beside the official one.
    return [path for path in tables if path.name.lower().startswith("official_")] or tables


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    table = read_table(path, _COLUMNS, {"domain": ()} | columns.SPLIT)
    cells = (*map(table.text, ("image", "BoxesString", "domain")), columns.splits_in(table))
    for row, (name, boxes, domain, split) in enumerate(zip(*cells, strict=True)):
        where = table.where(row)
        yield LabelledImage(
            posix(name),
            folder.find(name, path),
            _parse_boxes(boxes, where),
            where,
            domain=plain_text(domain),
            split=split,
        )


def write(images: Sequence[LabelledImage], out: Path, split: str) -> None:
    write_file(images, out / f"competition_{split}.csv")


def write_file(images: Sequence[LabelledImage], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["image_name", "BoxesString", "domain"])
        for image in images:
            boxes = ";".join(" ".join(f"{x:.7g}" for x in box) for box in image.boxes)
            writer.writerow([safe_path(image.name), boxes or _NO_BOX, safe_text(image.domain)])


def _parse_boxes(text: str, where: str) -> np.ndarray:
    if text.lower().replace(" ", "_") == _NO_BOX:
        return as_boxes([])
    boxes = [box.split() for box in text.replace(",", ".").split(";") if box.strip()]
    try:
        if not boxes or any(len(box) != 4 for box in boxes):
            raise ValueError
        return as_boxes(boxes)
    except ValueError:
        raise UserError(
            f"{where}: BoxesString must be 'x1 y1 x2 y2' boxes joined by ';', or {_NO_BOX} "
            f"for an image without heads, not {text[:60]!r}."
        ) from None
