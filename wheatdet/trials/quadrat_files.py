"""Tables of frames' corners, as `--quadrats` takes them and `quadrats.csv` holds them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.data.tables.reading import IMAGE_NAMES, read_table
from wheatdet.errors import UserError
from wheatdet.trials.listed import match_names

CORNERS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]


def read_corners(path: Path) -> list[tuple[str, int, Quadrat | None]]:
    """Each row's image, number and corners. Without corners, its frame is left to be found."""
    table = read_table(path, {"image": IMAGE_NAMES} | dict.fromkeys(CORNERS, ()))
    corners = np.transpose([table.numbers(x, required=False) for x in CORNERS]).reshape(-1, 8)
    rows = []
    for row, (name, own) in enumerate(zip(table.text("image"), corners, strict=True)):
        try:
            rows.append(
                (name, table.lines[row], None if np.isnan(own).all() else Quadrat.of_user(own))
            )
        except UserError as error:
            raise UserError(f"{table.where(row)}: {error}") from None
    return rows


def read_quadrats(path: Path, files: Sequence[str]) -> dict[tuple[str, int | None], Quadrat]:
    """By file and page."""
    rows = [(*name.partition("#page="), line, own) for name, line, own in read_corners(path)]
    frames = {}
    for page in {x[2] for x in rows}:
        names, _, _, lines, own = zip(*(x for x in rows if x[2] == page), strict=True)
        for file, quadrat in zip(match_names(names, lines, str(path), files)[0], own, strict=True):
            if file and quadrat:
                frames[file, int(page) - 1 if page.isdecimal() else None] = quadrat
    return frames
