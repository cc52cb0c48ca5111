"""Reading the ears that were counted on the ground, and finding their plots."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wheatdet.data.tables.cells import whole
from wheatdet.data.tables.reading import Table, read_tables
from wheatdet.errors import UserError
from wheatdet.results.library import Library
from wheatdet.results.records import EarsCounted
from wheatdet.results.whereabouts import Whereabouts
from wheatdet.trials.dates import column_dates, is_iso
from wheatdet.trials.ears import GroundCount
from wheatdet.trials.layout import Layout, PlotKey
from wheatdet.trials.layouts.groups import filled_down
from wheatdet.trials.layouts.roles import is_filler

_COLUMNS = {
    "plot": ("plot_id", "plot_name"),
    "ears_per_m2": ("ears_m2", "ears_per_m²", "ears/m2", "ears/m²"),
}
_NOT_COUNTED = ("NA", ".", "-", "*")  # as R, SAS, people and Genstat write it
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
    read = _read(path, library, library.layout, typed)
    return [read] if read != library.ears else []


def _read(path: Path, library: Library, layout: Layout, typed: bool) -> EarsCounted:
    """Unless it was `typed` just now, a plot that the layout has lost is no obstacle."""
    sites = [x for x in layout.site_columns if x.lower() != "date"]
    optional: dict[str, tuple[str, ...]] = {"date": ()}
    optional |= dict.fromkeys(sites, () if sites[1:] else ("site", "location"))
    tables, unread = read_tables(path, _COLUMNS, optional, library.options.encoding)
    notes = []
    for table in tables:
        whole_cells, filled = filled_down(table.cells, path.name)
        table.cells.update(whole_cells)
        notes += filled
    earlier = {x.plot: x.date for x in library.ears.counts} if library.ears else {}
    visits = defaultdict(set)
    for match in library.matches.values():
        visits[library.plot_key(match.plot).site if library.matcher else None].add(match.date)
    counts, undated = [], dict[PlotKey, str]()
    for table, row, date, ears in (y for x in tables for y in _counted_rows(x)):
        if not (name := table.text("plot")[row]):
            raise UserError(f"{table.where(row)}: the plot is empty.")
        if is_filler(name) and name not in layout.labels:
            continue
        if not 0 <= ears <= _MOST_EARS:
            raise UserError(f"{table.where(row)}: ears_per_m2 must be from 0 to {_MOST_EARS:,}.")
        if date and not is_iso(date):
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
        if not date and (sheet := undated.setdefault(key, table.sheet)) != table.sheet:
            raise UserError(
                f"{table.where(row)}: the sheet {sheet} has {key.label} too. Add a column `date` "
                "to both; a plot's counts of one date are averaged."
            )
        # Without a date it is of the visit that there was, also once the season has more.
        date = date or earlier.get(key, min(days, default=""))
        counts.append(GroundCount(key, date, ears))
    if not counts:
        raise UserError(f"{path} has no figure under ears_per_m2.")
    note = (
        f"No ground counts are read from these sheets of {path.name}, which are hidden or lack "
        f"the columns plot and ears_per_m2: {', '.join(unread)}."
    )
    return EarsCounted(counts, [*notes, note] if unread else notes)


def _counted_rows(table: Table) -> Iterator[tuple[Table, int, str, float]]:
    """With each one's date and ears."""
    table.cells["ears_per_m2"] = ["" if x in _NOT_COUNTED else x for x in table.text("ears_per_m2")]
    ears, dates = table.numbers("ears_per_m2", required=False), column_dates(table.text("date"))
    for row in np.flatnonzero(~np.isnan(ears)).tolist():
        yield table, row, dates[row], float(ears[row])


def _plot_of(table: Table, row: int, library: Library, layout: Layout) -> int:
    name, site = table.text("plot")[row], [table.text(x)[row] for x in layout.site_columns]
    name = name if name in layout.labels else whole(name)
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
