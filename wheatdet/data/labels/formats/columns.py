"""Columns that any table of boxes may have: the split, scores, and the image's size."""

import re
from contextlib import suppress

import numpy as np

from wheatdet.data.labels.split_names import split_named
from wheatdet.data.tables.reading import Table
from wheatdet.errors import UserError

SPLIT: dict[str, tuple[str, ...]] = {"split": ()}
_MAYBE_SPLIT = re.compile(r"(?i)(data)?.?(sub)?set|partition|stage|phase|usage|fold")
_SCORE = re.compile(r"(?i)scores?|conf(s|idences?)?|prob(s|a|abilit(y|ies))?|certainty")


def splits_in(table: Table) -> list[str]:
    """Each row's split. Under another title than `split`, a column counts if all of it fits."""
    for title in ("split", *filter(_MAYBE_SPLIT.fullmatch, table.cells)):
        values = set(cells := table.text(title)) - {""}
        named = {value: split_named(value, values) for value in values}
        if named and all(named.values()):
            return [named.get(cell, "") for cell in cells]
        if named and title == "split":
            row = next(row for row, cell in enumerate(cells) if cell and not named[cell])
            raise UserError(
                f"{table.where(row)}: the split is {cells[row]!r}. It must be train, val or test; "
                "if this column means something else, rename it."
            )
    return [""] * len(table)


def score_column(table: Table) -> str | None:
    """The column that is named like scores, or partly so and holds fractions."""
    if named := [title for title in table.cells if _SCORE.fullmatch(title)]:
        named = [title for title in named if title.lower() == "score"] or named
    else:
        named = [x for x in table.cells if _SCORE.search(x) and holds_fractions(table, x)]
    if len(named) > 1:
        raise UserError(f"{table.path}: {' and '.join(named)} look like scores. Call one `score`.")
    return named[0] if named else None


def scores_in(table: Table) -> np.ndarray:
    """Each row's score; 1 where it has none."""
    title = score_column(table)
    return (
        np.nan_to_num(table.numbers(title or "", required=False), nan=1)
        if title
        else np.ones(len(table))
    )


def holds_fractions(table: Table, title: str) -> bool:
    with suppress(UserError):
        values = table.numbers(title, required=False)
        return bool((values % 1 > 0).any() and not ((values < 0) | (values > 1)).any())
    return False
