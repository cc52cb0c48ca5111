"""A trial's design, from its layout: the treatments to keep apart, and what to adjust for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache

import numpy as np

from wheatdet.trials.dates import column_dates, is_iso
from wheatdet.trials.layouts.roles import block_columns, is_design, is_treatment
from wheatdet.trials.places import axes
from wheatdet.trials.rows import PlotRow

_MOST = 2 / 3
_ONE_OCCASION = 7  # days


@lru_cache(20_000)
def level(cell: str) -> str:
    """Letter case and spaces tell no two names apart, except between digits."""
    return re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", cell).casefold()


def treatment_columns(plots: Sequence[PlotRow], genotype: str) -> list[str]:
    """Most repeated genotypes get the same levels of a treatment, unlike those of a score.

    Unless its title says so, most genotypes must get them within each block, or it could be one.
    """
    cells = _varying(plots)

    def is_crossed(title: str, within: list[str], fewest: int) -> bool:
        groups = defaultdict(list)
        for plot, own in zip(plots, cells[title], strict=True):
            groups[tuple(level(plot.attributes[x]) for x in within)].append(own)
        given = Counter(frozenset(x) for x in groups.values() if len(x) >= fewest)
        return any(len(x) > 1 and n > max(_MOST * given.total(), 1) for x, n in given.items())

    others = [x for x in cells if x != genotype and not is_design(x)]
    others = [x for x in others if not _is_one_occasion({y.attributes[x] for y in plots})]
    titled = [x for x in others if is_treatment(x) and is_crossed(x, [genotype], 2)]
    within = [genotype, *titled, *(blocks := block_columns(cells))]
    return [x for x in others if x in titled or (blocks and is_crossed(x, within, 1))]


def _is_one_occasion(cells: set[str]) -> bool:
    """A trial takes a few days to drill, while sowing dates that are compared lie weeks apart."""
    if not all(map(is_iso, days := column_dates(list(cells)))):
        return False
    return (date.fromisoformat(max(days)) - date.fromisoformat(min(days))).days < _ONE_OCCASION


def alike_in(plots: Sequence[PlotRow], titles: Sequence[str]) -> list[list[PlotRow]]:
    groups = defaultdict(list)
    for plot in plots:
        groups[tuple(level(plot.attributes[x]) for x in titles)].append(plot)
    return list(groups.values())


def random_factors(plots: Sequence[PlotRow]) -> dict[str, np.ndarray]:
    """By title, each plot's level, as a number. Blocks are nested in their replicates."""
    cells = _varying(plots)
    blocks, places = block_columns(cells), [x for x in axes(plots) or () if x in cells]

    def levels(*titles: str) -> np.ndarray:
        return np.unique([cells[x] for x in titles], axis=1, return_inverse=True)[1].ravel()

    if blocks[1:]:
        (_, largest), (_, second) = Counter(cells[blocks[0]]).most_common(2)
        if largest > 2 * second:  # it only numbers each genotype's plots, as in augmented designs
            blocks = blocks[1:]
    factors = {x: levels(*blocks[: n + 1]) for n, x in enumerate(blocks)}
    anew: list[str] = []  # the replicates or blocks that each number their own rows and columns
    for title in blocks if places else ():
        if levels(*anew, *places).max() < levels(*anew, *places, title).max():
            anew.append(title)
    return factors | {x: levels(*anew, x) for x in places}


def incomplete(plots: Sequence[PlotRow], titles: Iterable[str]) -> dict[str, int]:
    """The columns that are empty for some plots, and for how many."""
    empty = {title: sum(not x.attributes[title] for x in plots) for title in titles}
    return {title: number for title, number in empty.items() if number}


def _varying(plots: Sequence[PlotRow]) -> dict[str, list[str]]:
    cells = {title: [level(x.attributes[title]) for x in plots] for title in plots[0].attributes}
    return {title: own for title, own in cells.items() if len(set(own)) > 1}
