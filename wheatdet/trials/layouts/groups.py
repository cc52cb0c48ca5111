"""A value that is typed once for a group of rows, with ditto marks or empty cells below it."""

import re
from itertools import accumulate, pairwise

from wheatdet.trials.layouts.roles import genotype_column, groups_plots

_DITTO = re.compile(r"""[-\s]*(["“”„〃]|''|,,|ditto|idem)[-\s]*""", re.I)


def filled_down(plots: list[dict[str, str]]) -> tuple[list[dict[str, str]], list[str]]:
    """Also the titles of the columns whose empty cells were filled."""
    columns, filled, genotype = {}, [], genotype_column(plots[0])
    for title in plots[0]:
        cells = [x[title] for x in plots]
        cells = list(accumulate(cells, lambda above, x: above if _DITTO.fullmatch(x) else x))
        # Where only the checks are named, the plots between them are not theirs.
        names_once = title == genotype and len(set(cells) - {""}) == sum(map(bool, cells))
        if (names_once or (title != genotype and groups_plots(title))) and _heads_groups(cells):
            cells = list(accumulate(cells, lambda above, x: x or above))
            filled.append(title)
        columns[title] = cells
    return [dict(zip(columns, x, strict=True)) for x in zip(*columns.values(), strict=True)], filled


def _heads_groups(cells: list[str]) -> bool:
    """Otherwise an empty cell means something of its own, such as no treatment."""
    places = [n for n, x in enumerate(cells) if x]
    if len({cells[x] for x in places}) < 2:
        return False
    shortest = min(b - a for a, b in pairwise([*places, len(cells)]))
    return shortest > max(places[0], 1)  # a guard plot may come before the first group
