"""Reading the ears that were counted on the ground, and finding their plots."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from wheatdet.data.tables.reading import Table, read_table
from wheatdet.errors import UserError
from wheatdet.results.library import Library
from wheatdet.results.records import EarsCounted
from wheatdet.results.whereabouts import Whereabouts
from wheatdet.trials.dates import column_dates, is_iso
from wheatdet.trials.ears import GroundCount
from wheatdet.trials.layout import Layout, PlotKey
from wheatdet.trials.layouts.roles import is_filler

_COLUMNS = {
    "plot": ("plot_id", "plot_name"),
    "ears_per_m2": ("ears_m2", "ears_per_m²", "ears/m2", "ears/m²"),
}
_MOST_EARS = 3000  # per square metre; more is a slip of the unit


def new_ground_counts(library: Library, where: Whereabouts, typed: bool) -> list[EarsCounted]:
    """A record, if the table says something new. One that has gone since is not missed."""
    if not library.options.ground_counts:
        return []
    path = where.path_of(library.options.ground_counts)
    if not (typed or path.is_file()):
        return []
    if not library.layout:
        raise UserError("--ground-counts are of plots, so they need a layout as --plots.")
    counts = _read(path, library, library.layout, typed)
    return [EarsCounted(counts)] if counts != library.ground_counts else []


def _read(path: Path, library: Library, layout: Layout, typed: bool) -> list[GroundCount]:
    """Unless it was `typed` just now, a plot that the layout has lost is no obstacle."""
    sites = [x for x in layout.site_columns if x.lower() != "date"]
    optional: dict[str, tuple[str, ...]] = {"date": ()}
    optional |= dict.fromkeys(sites, () if sites[1:] else ("site", "location"))
    table = read_table(path, _COLUMNS, optional, library.options.encoding)
    table.cells["ears_per_m2"] = ["" if x == "NA" else x for x in table.text("ears_per_m2")]  # R's
    ears, dates = table.numbers("ears_per_m2", required=False), column_dates(table.text("date"))
    earlier, visits = {x.plot: x.date for x in library.ground_counts}, defaultdict(set)
    for match in library.matches.values():
        visits[library.plot_key(match.plot).site if library.matcher else None].add(match.date)
    counts = []
    for row in np.flatnonzero(~np.isnan(ears)).tolist():  # an empty cell was not counted
        if is_filler(name := table.text("plot")[row]) and name not in layout.labels:
            continue
        if not 0 <= ears[row] <= _MOST_EARS:
            raise UserError(f"{table.where(row)}: ears_per_m2 must be from 0 to {_MOST_EARS:,}.")
        if (date := dates[row]) and not is_iso(date):
            raise UserError(f"{table.where(row)}: write the date as year-month-day, not {date}.")
        try:
            key = layout.keys[_plot_of(table, row, library, layout)]
        except UserError:
            if typed:
                raise
            counts.append(GroundCount(PlotKey("", f"{name} (row {table.lines[row]})"), date, 0))
            continue
        days = visits[key.site if library.matcher else None]
        days = days - {""} or days
        if not date and len(days) > 1 and key not in earlier:
            raise UserError(
                f"{table.where(row)}: the photos are of several dates, so add a column `date` "
                f"that says which they are to be compared with, such as {max(days)}."
            )
        # Without a date it is of the visit that there was, also once the season has more.
        date = date or earlier.get(key, min(days, default=""))
        counts.append(GroundCount(key, date, float(ears[row])))
    if not counts:
        raise UserError(f"{path} has no figure under ears_per_m2.")
    return counts


def _plot_of(table: Table, row: int, library: Library, layout: Layout) -> int:
    name, site = table.text("plot")[row], [table.text(x)[row] for x in layout.site_columns]
    if name.removesuffix(".0").isdecimal():  # pandas writes 7 as 7.0 in a column with gaps
        name = name if name in layout.labels else name.removesuffix(".0")
    label = f"{name} ({', '.join(site)})" if any(site) else name
    plot = layout.labels.index(label) if label in layout.labels else None
    if plot is None and library.matcher:
        plot = library.matcher.plot_named(label)
    if plot is None:
        sites = " and ".join(layout.site_columns)
        advice = (
            f" Where sites share ids, add the column {sites}." if sites and not any(site) else ""
        )
        raise UserError(f"{table.where(row)}: no single plot of the layout is {label}.{advice}")
    return plot
