"""Tables of frames' corners, as `--quadrats` takes them and `quadrats.csv` holds them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.data.tables.reading import IMAGE_NAMES, read_table
from wheatdet.errors import UserError
from wheatdet.trials.listed import match_names

CORNERS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]


def read_quadrats(path: Path, files: Sequence[str]) -> dict[tuple[str, int | None], Quadrat]:
    """By file and page. A row without corners leaves its frame to be found."""
    table = read_table(path, {"image": IMAGE_NAMES} | dict.fromkeys(CORNERS, ()))
    corners = np.transpose([table.numbers(x, required=False) for x in CORNERS]).reshape(-1, 8)
    parts = [name.partition("#page=") for name in table.text("image")]
    frames = {}
    for page in {x[2] for x in parts}:
        rows = [row for row, x in enumerate(parts) if x[2] == page]
        names, lines = [parts[x][0] for x in rows], [table.lines[x] for x in rows]
        for row, file in zip(rows, match_names(names, lines, str(path), files)[0], strict=True):
            if file and not np.isnan(corners[row]).all():
                try:
                    frames[file, int(page) - 1 if page.isdecimal() else None] = Quadrat.of_user(
                        corners[row]
                    )
                except UserError as error:
                    raise UserError(f"{table.where(row)}: {error}") from None
    return frames
