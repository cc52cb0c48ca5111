"""Plots made of plain photos: a table of image,plot, with the photos' scale if it is known."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from wheatdet.counting.ground import GroundScale
from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.data.names import NameIndex, first_difference, folded_parts, words
from wheatdet.data.tables.reading import IMAGE_NAMES, Table, read_table
from wheatdet.errors import UserError
from wheatdet.metrics.intervals import count_interval

_SCALES = ("gsd_mm", "area_m2", "height_m")
# Columns with these words may differ between the photos of one plot. Any other splits its rows.
_OF_A_PHOTO = set(
    """camera comment comments file filename frame image img note notes operator photo photographer
    picture position quadrat remark remarks sample shot subsample""".split()
)
# Here an empty cell may mean another occasion. Elsewhere it is a value that was typed only once.
_OCCASION = set("block date day env id loc location rep replicate site time trial year".split())
_TIME_OF_DAY = re.compile(r"[ t]?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|[+-]\d\d:?\d\d)?$")


class PhotoPlots:
    def __init__(
        self, path: Path, files: Sequence[Path], given: GroundScale, encoding: str | None = None
    ) -> None:
        columns = {"image": IMAGE_NAMES, "plot": ("plot_id", "plot_name")}
        self._table = table = read_table(path, columns, encoding=encoding)
        if "" in (plots := table.text("plot")):
            raise UserError(f"{table.where(plots.index(''))}: the plot is empty.")
        self._files, self._by_name_alone = _match_rows(table, files)
        if not any(self._files):
            raise UserError(f"{path} names none of the images to count. Are its folders right?")
        listed = set(self._files)
        self.unlisted = [file for file in files if file not in listed]
        scales = {title: title.lower() for title in table.cells if title.lower() in _SCALES}
        self._own = ["plot", *(x for x in table.cells if x not in ("image", "plot", *scales))]
        self.grounds = self._read_grounds(scales, given)
        self._members, self._dividing = self._group_rows()
        self.notes = ([] if encoding else table.notes) + [
            f"The column {title} is taken as the plot's. If it is the photo's, call it {name}."
            for title in self._own
            for name in _SCALES
            if "".join(words(title.replace("²", "2"))) == name.replace("_", "")
        ]
        if self._dividing:
            self.notes.append(f"A plot has a row for each {' and '.join(self._dividing)}.")

    def plot_rows(
        self, images: Sequence[ImageRow], spread: dict[str, float] | None
    ) -> list[PlotRow]:
        by_file = defaultdict(list)
        for image in images:
            by_file[image.path].append(image)
        return [self._plot_row(rows, by_file, spread) for rows in self._members]

    def _read_grounds(self, scales: dict[str, str], given: GroundScale) -> dict[Path, GroundScale]:
        values = {name: self._table.numbers(x, required=False) for x, name in scales.items()}
        grounds = {}
        for row, file in enumerate(self._files):
            own = {name: float(x[row]) for name, x in values.items() if not np.isnan(x[row])}
            if file is None or not own:
                continue
            try:
                grounds[file] = GroundScale(**own)
                if given not in (GroundScale(), grounds[file]):
                    raise UserError(
                        f"its {grounds[file]} conflicts with the option's {given}. Leave out the "
                        "option, or rename the column if it describes the plot and not the photo."
                    )
            except UserError as error:
                raise UserError(f"{self._table.where(row)}: {error}") from None
        return grounds

    def _group_rows(self) -> tuple[list[list[int]], list[str]]:
        """The rows of each plot and occasion, and the columns that tell occasions apart."""
        by_plot = defaultdict(list)
        for row, plot in enumerate(self._table.text("plot")):
            by_plot[plot].append(row)
        keys = {row: [plot] for plot, rows in by_plot.items() for row in rows}
        dividing = []
        for title in self._own[1:]:
            is_occasion = not _OCCASION.isdisjoint(words(title))
            if _OF_A_PHOTO.intersection(words(title)) and not {"date", "day", "site"} & {
                *words(title)
            }:
                continue
            cells = [_TIME_OF_DAY.sub("", x.casefold()) for x in self._table.cells[title]]
            for rows in by_plot.values():
                if len({cells[row] for row in rows if cells[row] or is_occasion}) > 1:
                    dividing += [title] * (title not in dividing)
                    for row in rows:
                        keys[row].append(cells[row])
        members = defaultdict(list)
        for row in sorted(keys):
            members[tuple(keys[row])].append(row)
        return list(members.values()), dividing

    def _plot_row(
        self, rows: list[int], by_file: dict[Path, list[ImageRow]], spread: dict[str, float] | None
    ) -> PlotRow:
        cells = self._table.cells
        attributes = {
            name: " | ".join(dict.fromkeys(filter(None, (cells[name][row] for row in rows))))
            for name in self._own
        }
        occasion = ", ".join(filter(None, (attributes[name] for name in self._dividing)))
        files = [self._files[row] for row in rows]
        listed = [image for file in files if file for image in by_file[file]]
        counted, total = [x for x in listed if x.heads is not None], len(listed) + files.count(None)
        if not counted:
            note = "none of its images was counted"
            return PlotRow(attributes=attributes, occasion=occasion, coverage=0, note=note)
        images = list({x.repeats or x.name: x for x in reversed(counted)}.values())[::-1]
        areas = [image.area_m2 for image in images if image.area_m2]
        doubts = {
            "are missing or failed": total - len(counted),
            "need review": sum(image.status == "review" for image in counted),
            "have no scale": len(images) - len(areas) if areas else 0,
            "are in another folder than the table says": len(
                self._by_name_alone.intersection(rows)
            ),
        }
        heads = sum(image.heads or 0 for image in images)
        return PlotRow(
            attributes=attributes,
            occasion=occasion,
            heads=heads,
            heads_inside=sum(image.heads_inside for image in images),
            area_m2=sum(areas) if len(areas) == len(images) else None,
            coverage=len(counted) / total,
            interval=count_interval(heads, spread) if spread else None,
            note="; ".join(f"{n} of {total} images {why}" for why, n in doubts.items() if n),
        )


def _match_rows(table: Table, files: Sequence[Path]) -> tuple[list[Path | None], set[int]]:
    """The file that each row's `image` means, and the rows whose folder does not fit that file.

    A whole path from another computer cannot be expected to fit. No file may be meant twice.
    """
    index = NameIndex((path.as_posix(), path) for path in files)
    names = table.text("image")
    paths = list(map(folded_parts, names))
    folders, uses = {x for parts in paths for x in parts[:-1]}, Counter(x[-1] for x in paths)
    matched: list[Path | None] = []
    first_row: dict[Path, int] = {}
    doubtful = set()
    for row, (name, wanted) in enumerate(zip(names, paths, strict=True)):
        found = []
        for file in index.matches(name):
            parts = folded_parts(file.as_posix())
            if depth := first_difference(parts, wanted):
                if parts[-depth] in folders or (depth == 2 and uses[wanted[-1]] > 1):
                    continue  # the table tells these folders apart
                if not PureWindowsPath(name).anchor:
                    doubtful.add(row)
            found.append(file)
        if len(found) > 1:
            raise UserError(
                f"{table.where(row)}: {name} could be {found[0]} or {found[1]}. Add its folder."
            )
        if found and first_row.setdefault(found[0], row) != row:
            earlier = table.lines[first_row[found[0]]]
            raise UserError(f"{table.where(row)}: {name} is already in row {earlier}.")
        matched.append(found[0] if found else None)
    return matched, doubtful
