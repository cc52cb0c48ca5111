"""Where plots lie on a field map: by their polygons, or their row and column. Never by guess."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wheatdet.counting.rows import PlotRow
from wheatdet.data.names import words

Layout = dict[PlotRow, np.ndarray]  # each plot's outline

_AXES = [("row", "column"), ("row", "col")]
_AXES += [("range", across) for across in ("column", "col", "pass", "row")]
_FILLERS = {"field", "id", "no", "nr", "num", "number", "plot"}
_SQUARE = np.array([(0, 0), (0.94, 0), (0.94, 0.94), (0, 0.94)])


def field_layouts(plots: Sequence[PlotRow]) -> dict[str, Layout]:
    """A layout for each mosaic; for photos, for each date, site and so on that shares places."""
    layouts: dict[str, Layout] = defaultdict(dict)
    for plot in plots:
        if plot.outline is not None:
            layouts[str(plot.raster)][plot] = plot.outline
    if layouts or not (places := _places(plots)):
        return layouts
    sharing = defaultdict(list)
    for plot, place in places.items():
        sharing[place].append(plot)
    # The fewest maps on which no plot hides another: by no column, by one, or by its occasion.
    columns = sorted(plots[0].attributes, key=lambda x: len({p.attributes[x] for p in plots}))
    for title_of in (
        lambda plot: "",
        *(lambda plot, name=name: f"{name} {plot.attributes[name]}" for name in columns[:3]),
        lambda plot: plot.occasion,
    ):
        if all(len(set(map(title_of, group))) == len(group) for group in sharing.values()):
            for plot, place in places.items():
                layouts[title_of(plot)][plot] = _SQUARE + place
            break
    return layouts


def _places(plots: Sequence[PlotRow]) -> dict[PlotRow, tuple[int, int]]:
    titles = plots[0].attributes if plots else {}
    meant = {" ".join(x for x in words(title) if x not in _FILLERS): title for title in titles}
    for down, across in _AXES:
        if down in meant and across in meant:
            places = {
                plot: (
                    _number(plot.attributes[meant[across]]),
                    _number(plot.attributes[meant[down]]),
                )
                for plot in plots
            }
            return {
                plot: (x, y) for plot, (x, y) in places.items() if x is not None and y is not None
            }
    return {}


def _number(cell: str) -> int | None:
    """7, 7.0, R7 or G."""
    parts = words(cell.removesuffix(".0"))
    if len(numbers := [x for x in parts if x.isdecimal() and len(x) < 7]) == 1:
        return int(numbers[0]) * (-1 if cell.startswith("-") else 1)
    return ord(parts[0]) - ord("a") + 1 if len(cell) == 1 and cell.isalpha() else None
