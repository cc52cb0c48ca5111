"""Where plots lie on a field map: by their polygons, or their row and column. Never by guess."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from wheatdet.data.names import words
from wheatdet.trials.rows import PlotRow

Field = dict[PlotRow, np.ndarray]  # each plot's outline

_AXES = [("row", "column"), ("row", "col")]
_AXES += [("range", across) for across in ("column", "col", "pass", "row")]
_FILLERS = {"field", "id", "no", "nr", "num", "number", "plot"}
_SQUARE = np.array([(0, 0), (0.94, 0), (0.94, 0.94), (0, 0.94)])


def fields(plots: Sequence[PlotRow], upward: bool = False) -> dict[str, Field]:
    """A map for each mosaic; for photos, for each date, and each site."""
    found: dict[str, Field] = defaultdict(dict)
    for plot in plots:
        if plot.outline is not None:
            found[f"{plot.date} {plot.mosaic}".strip()][plot] = plot.outline
    if found or not (places := _places(plots)):
        return found
    sharing, undated = defaultdict(list), "No date" if any(x.date for x in plots) else ""
    for plot, place in places.items():
        sharing[plot.date, plot.key.site, place].append(plot)
    # The fewest maps on which no plot hides another, and no two sites meet.
    columns = sorted(plots[0].attributes, key=lambda x: len({p.attributes[x] for p in plots}))
    for names in ([], *([x] for x in columns[:3]), *combinations(columns[:4], 2)):

        def title(plot: PlotRow, names: Sequence[str] = names) -> str:
            own = (f"{x} {plot.attributes[x]}" for x in names)
            return ", ".join(filter(None, (plot.date or undated, plot.key.site, *own)))

        if all(len(set(map(title, group))) == len(group) for group in sharing.values()):
            for plot, (x, y) in places.items():
                found[title(plot)][plot] = _SQUARE + np.array([x, -y if upward else y])
            break
    return dict(sorted(found.items()))


def axes(plots: Sequence[PlotRow]) -> tuple[str, str] | None:
    """The columns that give a plot's place, down and across."""
    titles = plots[0].attributes if plots else {}
    meant = {" ".join(x for x in words(title) if x not in _FILLERS): title for title in titles}
    return next(((meant[a], meant[b]) for a, b in _AXES if a in meant and b in meant), None)


def _places(plots: Sequence[PlotRow]) -> dict[PlotRow, tuple[int, int]]:
    if not (titles := axes(plots)):
        return {}
    places = {plot: [_number(plot.attributes[x]) for x in titles] for plot in plots}
    return {plot: (x, y) for plot, (y, x) in places.items() if x is not None and y is not None}


@cache
def _number(cell: str) -> int | None:
    """7, 7.0, R7 or G."""
    parts = words(cell.removesuffix(".0"))
    if len(numbers := [x for x in parts if x.isdecimal() and len(x) < 7]) == 1:
        return int(numbers[0]) * (-1 if cell.startswith("-") else 1)
    return ord(parts[0]) - ord("a") + 1 if len(cell) == 1 and cell.isalpha() else None
