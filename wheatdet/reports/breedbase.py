"""Phenotype files for Breedbase and T3. Every column but the first is read as a trait."""

import re
from collections import defaultdict
from collections.abc import Sequence

from wheatdet.data.names import distinct_names, words
from wheatdet.data.tables.cells import as_csv, safe_text
from wheatdet.trials.layout import Layout
from wheatdet.trials.rows import PlotRow

_TRAIT = "Spike number - spike/m2|CO_321:0001599"
_BY_NAME, _BY_ID = "observationunit_name", "observationUnitDbId"
# The database's own columns, where the layout came from it: the finest unit first.
_NAMES = ("observationunitname", "plantname", "subplotname", "plotname")
_MISSING = "."


def breedbase_files(
    plots: Sequence[PlotRow], layout: Layout | None
) -> tuple[dict[str, bytes], list[str]]:
    """One for each date, because the older parser keeps only a plot's last row; and notes."""
    filled = [x for x in plots[0].attributes if any(y.attributes[x] for y in plots)]
    titles = {"".join(words(title)): title for title in filled}
    own = layout.id_column if layout and layout.kind != "polygons" else ""
    title = next((titles[x] for x in (*_NAMES, _BY_ID.lower()) if x in titles), own)
    header = _BY_ID if title == titles.get(_BY_ID.lower()) else _BY_NAME

    # Where an id is used at two sites, each site has files of its own.
    units = (
        {(x.get(title), key.site) for x, key in zip(layout.plots, layout.keys, strict=True)}
        if layout and title
        else set()
    )
    sites = list(dict.fromkeys(x.key.site for x in plots))
    shared = len({name for name, _ in units}) < len(units)
    prefixes = dict(zip(sites, distinct_names(map(_as_name, sites)), strict=True)) if shared else {}

    values: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for plot in plots:
        name = "_".join(
            filter(None, (prefixes.get(plot.key.site), _as_name(plot.date) or "undated"))
        )
        figures = values[f"breedbase/{name}.csv"][plot.attributes.get(title) or plot.label]
        if plot.usable and plot.heads_per_m2 is not None:
            figures.append(f"{plot.heads_per_m2:.1f}")
    files = {
        file: as_csv(
            [
                (header, _TRAIT),
                *((safe_text(x), y[0] if len(y) == 1 else _MISSING) for x, y in names.items()),
            ],
            False,
        )
        for file, names in values.items()
    }
    twice = sum(len(x) > 1 for names in values.values() for x in names.values())
    note = f"breedbase/ leaves {twice} plots missing: they have two figures for one date."
    return files, [note] if twice else []


def _as_name(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")[:40]
