"""Phenotype files for Breedbase and T3. Every column but the first is read as a trait."""

import re
from collections import defaultdict
from collections.abc import Sequence

from wheatdet.counting.rows import PlotRow
from wheatdet.data.names import words
from wheatdet.data.tables.cells import as_csv, safe_text

_HEADER = ("observationunit_name", "Spike number - spike/m2|CO_321:0001599")
_NAMES = ("observationunitname", "plotname")  # the database's own, where the layout came from it
_MISSING = "."


def breedbase_files(plots: Sequence[PlotRow], id_column: str) -> tuple[dict[str, bytes], list[str]]:
    """One for each date, because the older parser keeps only a plot's last row; and notes."""
    titles = {"".join(words(title)): title for title in plots[0].attributes}
    title = next((titles[x] for x in _NAMES if x in titles), id_column)
    values: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for plot in plots:
        day = re.sub(r"\W+", "-", plot.date).strip("-")[:40] or "undated"
        own = values[f"breedbase/{day}.csv"][plot.attributes.get(title) or plot.label]
        if plot.status == "ok" and plot.heads_per_m2 is not None:
            own.append(f"{plot.heads_per_m2:.1f}")
    twice = [name for names in values.values() for name, own in names.items() if own[1:]]
    note = f"breedbase/ leaves {len(twice)} plots missing: they have two figures for one date."
    return {
        file: as_csv(
            [
                _HEADER,
                *((safe_text(x), y[0] if len(y) == 1 else _MISSING) for x, y in names.items()),
            ],
            False,
        )
        for file, names in values.items()
    }, [note] * bool(twice)
