"""Field Book's database export: a row for each observation, after the field's own columns."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from wheatdet.data.images.reading import SUFFIXES
from wheatdet.data.names import words
from wheatdet.data.tables.reading import header_of
from wheatdet.data.tables.workbooks import Sheet
from wheatdet.errors import UserError
from wheatdet.trials.dates import column_dates
from wheatdet.trials.layout import Layout, Listed
from wheatdet.trials.layouts.roles import as_layout

_OF_AN_OBSERVATION = (
    "trait value timestamp person location number devicename attachedphoto "
    "attachedvideo attachedaudio"
).split()


def read_export(file: str, sheet: Sheet, plot_id: str | None) -> Layout | None:
    """Of an observation only the photo and its date are kept: the rest is personal."""
    if not (first := header_of(sheet.rows, {"trait": (), "value": (), "timestamp": ()})):
        return None
    header = sheet.rows[first - 1]
    place = {"".join(words(title)): index for index, title in enumerate(header)}
    own = {place[x] for x in _OF_AN_OBSERVATION if x in place}  # the field may have a location too
    columns = {title: index for index, title in enumerate(header) if title and index not in own}
    titles = list(columns)
    rows = {n: x for n, x in enumerate(sheet.rows[first:], first + 1) if any(x) and x != header}
    plots = [{title: x[index] for title, index in columns.items()} for x in rows.values()]
    distinct = list({tuple(x.values()): x for x in plots}.values())
    layout = (
        titles
        and rows
        and (as_layout(file, distinct, plot_id) or as_layout(file, distinct, plot_id or titles[0]))
    )
    if not layout:
        raise UserError(f"{file} has no plot ids. Export it with the unique identifier.")
    index = {tuple(x.values()): number for number, x in enumerate(layout.plots)}
    dates = column_dates([row[place["timestamp"]] for row in rows.values()])
    listed = [
        Listed(name, index[key], date, number, {}, row[place["trait"]], column != "value")
        for (number, row), plot, date in zip(rows.items(), plots, dates, strict=True)
        for column in ("value", "attachedphoto")
        if column in place
        and (name := photo_name(row[place[column]]))
        and (key := tuple(plot.values())) in index
    ]
    return replace(layout, kind="export", listed=listed)


def photo_name(value: str) -> str:
    """The file that a URI, a phone's path or a bare name means; empty for any other value."""
    name = re.split(r"[/\\]", unquote(value) if "://" in value else value)[-1]
    return name if PurePosixPath(name).suffix.lower() in SUFFIXES else ""
