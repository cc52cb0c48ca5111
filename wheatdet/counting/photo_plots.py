"""Plots made of plain photos: a table of image,plot, with the photos' scale if it is known."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wheatdet.counting.ground import Ground
from wheatdet.counting.results import ImageRow, PlotRow
from wheatdet.data.names import NameIndex, folded_parts
from wheatdet.data.tables import IMAGE_NAMES, Table, read_table
from wheatdet.errors import UserError
from wheatdet.metrics.intervals import count_interval

_SCALES: dict[str, tuple[str, ...]] = {"gsd_mm": (), "area_m2": (), "height_m": ()}


def match_rows(table: Table, files: Sequence[Path]) -> list[Path | None]:
    """The file that each row's `image` means. No file may be meant twice."""
    index = NameIndex((path.as_posix(), path) for path in files)
    matched: list[Path | None] = []
    first_row: dict[Path, int] = {}
    file_names = [folded_parts(name)[-1] for name in table.text("image")]
    uses = Counter(file_names)
    for row, name in enumerate(table.text("image")):
        found = index.matches(name, strict=uses[file_names[row]] > 1)
        if len(found) > 1:
            raise UserError(
                f"{table.where(row)}: {name} could be {found[0]} or {found[1]}. Add its folder."
            )
        if found and first_row.setdefault(found[0], row) != row:
            earlier = table.lines[first_row[found[0]]]
            raise UserError(f"{table.where(row)}: {name} is already in row {earlier}.")
        matched.append(found[0] if found else None)
    return matched


class PhotoPlots:
    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        columns = {"image": IMAGE_NAMES, "plot": ("plot_id", "plot_name")}
        self._table = table = read_table(path, columns, _SCALES)
        self._files = match_rows(table, files)
        if not any(self._files):
            raise UserError(f"{path} names none of the images to count.")
        self.unlisted = len(files) - sum(map(bool, self._files))
        self._members: dict[str, list[int]] = defaultdict(list)
        self.grounds: dict[Path, Ground] = {}
        scales = np.transpose([table.numbers(name, required=False) for name in _SCALES])
        for row, (plot, file) in enumerate(zip(table.text("plot"), self._files, strict=True)):
            if not plot:
                raise UserError(f"{table.where(row)}: the plot is empty.")
            self._members[plot].append(row)
            if file and not np.isnan(scales[row]).all():
                try:
                    self.grounds[file] = Ground(
                        *(None if np.isnan(x) else x for x in scales[row].tolist())
                    )
                except UserError as error:
                    raise UserError(f"{table.where(row)}: {error}") from None

    def plot_rows(
        self, images: Sequence[ImageRow], spread: dict[str, float] | None
    ) -> list[PlotRow]:
        counted = {image.path: image for image in images if image.heads is not None}
        return [self._plot_row(rows, counted, spread) for rows in self._members.values()]

    def _plot_row(
        self, rows: list[int], counted: dict[Path, ImageRow], spread: dict[str, float] | None
    ) -> PlotRow:
        table = self._table
        own = ["plot", *(name for name in table.cells if name not in ("image", "plot", *_SCALES))]
        attributes = {
            name: " | ".join(dict.fromkeys(filter(None, (table.cells[name][row] for row in rows))))
            for name in own
        }
        images = [counted[file] for row in rows if (file := self._files[row]) in counted]
        if not images:
            return PlotRow(attributes=attributes, coverage=0, note="none of its images was counted")
        areas = [image.area_m2 for image in images if image.area_m2]
        doubts = {
            "are missing or failed": len(rows) - len(images),
            "need review": sum(image.status == "review" for image in images),
            "have no scale": len(images) - len(areas) if areas else 0,
        }
        heads = sum(image.heads or 0 for image in images)
        return PlotRow(
            attributes=attributes,
            heads=heads,
            area_m2=sum(areas) if len(areas) == len(images) else None,
            coverage=len(images) / len(rows),
            interval=count_interval(heads, spread) if spread else None,
            note="; ".join(f"{n} of {len(rows)} images {why}" for why, n in doubts.items() if n),
        )
