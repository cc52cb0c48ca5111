"""A value that is typed once for a group of rows: in a heading, or above dittos or empty cells."""

import re
from itertools import accumulate, pairwise

from wheatdet.trials.layouts.roles import genotype_column, groups_plots

Columns = dict[str, list[str]]

_DITTO = re.compile(r"""[-\s]*(["“”„〃]|''|,,|ditto|do\.|idem|same|(same )?as above)[-\s]*""", re.I)
_HEADING = re.compile(r"([^:=]+?)\s*[:=]\s*(.+)|(\S+) (.+)")


def filled_down(columns: Columns, file: object) -> tuple[Columns, list[str]]:
    """Also a note, if empty cells were filled."""
    whole, filled, genotype = {}, [], genotype_column(columns)
    for title, typed in columns.items():
        cells = list(accumulate(typed, _undittoed))
        # Where only the checks are named, the plots between them are not theirs.
        names_once = title == genotype and len(set(cells) - {""}) == sum(map(bool, cells))
        if (names_once or (title != genotype and groups_plots(title))) and _heads_groups(cells):
            cells = list(accumulate(cells, _unblanked))
            filled.append(title)
        whole[title] = cells
    note = f"In {file}, the empty cells of {' and '.join(filled)} take the value above them."
    return whole, [note] if filled else []


def heading_of(line: str) -> dict[str, str]:
    """What a line such as `Site: Mons` or `Block 2` says of the rows below it."""
    title, value = filter(None, found.groups()) if (found := _HEADING.fullmatch(line)) else ("", "")
    return {title.casefold(): value} if groups_plots(title) else {}


def _undittoed(above: str, cell: str) -> str:
    return above if _DITTO.fullmatch(cell) else cell


def _unblanked(above: str, cell: str) -> str:
    return cell or above


def _heads_groups(cells: list[str]) -> bool:
    """Otherwise an empty cell means something of its own, such as no treatment."""
    places = [n for n, x in enumerate(cells) if x]
    if len({cells[x] for x in places}) < 2:
        return False
    shortest = min(b - a for a, b in pairwise([*places, len(cells)]))
    return shortest > max(places[0], 1)  # a guard plot may come before the first group
