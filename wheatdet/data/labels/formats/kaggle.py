"""Kaggle's Global Wheat Detection 2020: a row for each box, and none for an image without heads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import columns, documents
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.tables.reading import has_columns, read_table
from wheatdet.errors import UserError

_COLUMNS: dict[str, tuple[str, ...]] = {"image_id": (), "bbox": ()}
_OPTIONAL: dict[str, tuple[str, ...]] = {"width": (), "height": (), "source": ()}


def find_label_files(files: Sequence[Path]) -> list[Path]:
    return [path for path in files if has_columns(path, _COLUMNS)]


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    table = read_table(path, _COLUMNS, _OPTIONAL | columns.SPLIT)
    groups, corners = defaultdict(list), []
    for row, (name, text) in enumerate(zip(*map(table.text, _COLUMNS), strict=True)):
        groups[name].append(row)
        try:
            x, y, width, height = map(float, text.strip("[]()").split(","))
        except ValueError:
            raise UserError(f"{table.where(row)}: bbox is {text!r}, not [x, y, w, h].") from None
        corners.append(documents.sized(x, y, width, height))

    boxes, splits, scores = as_boxes(corners), columns.splits_in(table), columns.scores_in(table)
    widths, heights = (np.nan_to_num(table.numbers(x, required=False)) for x in ("width", "height"))
    sources = table.text("source")
    found = {name: folder.find(name, path) for name in groups}
    for name, rows in groups.items():
        yield LabelledImage(
            name,
            found[name],
            boxes[rows],
            table.where(rows[0]),
            size=documents.declared_size(widths[rows[0]], heights[rows[0]]),
            domain=sources[rows[0]],
            split=splits[rows[0]],
            scores=tuple(set(scores[rows].tolist())),
            box_rows=tuple(table.lines[row] for row in rows),
        )
    # Only the folder named after the table: a table cut from it must not empty the other images.
    listed, own_folder = set(found.values()), path.stem.lower()
    for image in folder.images:
        if image not in listed and image.parent.name.lower() == own_folder:
            yield LabelledImage(image.stem, image, as_boxes([]), str(path))
