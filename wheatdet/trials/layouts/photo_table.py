"""A table of image,plot, with each photo's scale and date if they are known."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from wheatdet.data.names import words
from wheatdet.data.tables.reading import IMAGE_NAMES, Table
from wheatdet.errors import UserError
from wheatdet.trials.dates import column_dates, is_iso
from wheatdet.trials.layout import Layout, Listed
from wheatdet.trials.layouts.groups import filled_down

COLUMNS = {"image": IMAGE_NAMES, "plot": ("plot_id", "plot_name")}
_SCALES = ("gsd_mm", "area_m2", "height_m")
# Columns with these words may differ between the photos of one plot. Any other splits its rows.
_OF_A_PHOTO = set(
    """camera comment comments file filename frame image img note notes operator photo photographer
    picture position quadrat remark remarks sample shot subsample""".split()
)
# Here an empty cell may mean another occasion. Elsewhere it is a value that was typed only once.
_OCCASION = set("block date day env id loc location rep replicate site time trial year".split())
_TIME_OF_DAY = re.compile(r"[ t]?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|[+-]\d\d:?\d\d)?$")


def read_photo_table(table: Table) -> Layout:
    whole, notes = filled_down(table.cells, table.path)
    table = replace(table, cells=whole)
    if "" in (ids := table.text("plot")):
        raise UserError(f"{table.where(ids.index(''))}: the plot is empty.")
    scales = {title: title.lower() for title in table.cells if title.lower() in _SCALES}
    own = ["plot", *(x for x in table.cells if x not in ("image", "plot", *scales))]
    groups, dividing = _group_rows(table, own)
    title, dates = _dates(table, own, dividing)
    dividing = [x for x in dividing if x != title]
    kept = [x for x in own if x.lower() != "date"]
    values = {name: table.numbers(x, required=False) for x, name in scales.items()}
    plots, listed = [], []
    for plot, rows in enumerate(groups):
        cells = {
            x: dict.fromkeys(filter(None, (table.cells[x][row] for row in rows))) for x in kept
        }
        plots.append({x: " | ".join(own_cells) for x, own_cells in cells.items()})
        for row in rows:
            scale = {name: float(x[row]) for name, x in values.items() if not np.isnan(x[row])}
            listed.append(
                Listed(table.cells["image"][row], plot, dates[row], table.lines[row], scale)
            )
    notes += [
        f"The column {title} is taken as the plot's. If it is the photo's, call it {name}."
        for title in own
        for name in _SCALES
        if "".join(words(title.replace("²", "2"))) == name.replace("_", "")
    ]
    if dividing:
        notes.append(f"A plot has a row for each {' and '.join(dividing)}.")
    listed.sort(key=lambda x: x.row)
    return Layout(str(table.path), "photos", plots, ["plot"], listed, dividing, notes=notes)


def _dates(table: Table, own: list[str], dividing: list[str]) -> tuple[str, list[str]]:
    """The column called date, or else one of dates that a plot's photos differ in."""
    for title in (*(x for x in own if x.lower() == "date"), *dividing):
        dates = column_dates(table.cells[title])
        if title.lower() == "date" or all(map(is_iso, filter(None, dates))):
            return title, dates
    return "", [""] * len(table)


def _group_rows(table: Table, own: list[str]) -> tuple[list[list[int]], list[str]]:
    """The rows of each plot and occasion, and the columns that tell occasions apart."""
    by_plot = defaultdict(list)
    for row, plot in enumerate(table.text("plot")):
        by_plot[plot].append(row)
    keys = {row: [plot] for plot, rows in by_plot.items() for row in rows}
    dividing = []
    for title in own[1:]:
        named = set(words(title))
        if named & _OF_A_PHOTO and not named & {"date", "day", "site"}:
            continue
        cells = [_TIME_OF_DAY.sub("", x.casefold()) for x in table.cells[title]]
        for rows in by_plot.values():
            if len({cells[row] for row in rows if cells[row] or named & _OCCASION}) > 1:
                dividing += [] if title in dividing else [title]
                for row in rows:
                    keys[row].append(cells[row])
    members = defaultdict(list)
    for row in sorted(keys):
        members[tuple(keys[row])].append(row)
    return list(members.values()), dividing
