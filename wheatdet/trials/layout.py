"""A trial's plots, whatever kind of file they came from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from wheatdet.data.names import words

_PLOT_WORDS = set("plot plots parcelle parcela parzelle parcella unit observationunit eu".split())
_ID_WORDS = set("id name barcode code label tag uid unique qr plotid plotname".split())
_FILLER_WORDS = set("no nr num number n field observation db experimental plotno".split())
_GENOTYPES = (
    "genotype germplasm accession variety cultivar line hybrid sorte variété entry treatment"
)
_NOT_A_PLOT = re.compile(
    r"(fill(er)?|border|guard|buffer|road|alley|path|blank|empty|total|sum|mean|average)s?|x|\W*"
)


@dataclass(frozen=True)
class Listed:
    """A photo that the file itself assigns to a plot."""

    image: str
    plot: int
    date: str
    row: int  # of the file
    scale: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    file: str
    kind: Literal["photos", "export", "list", "map"]  # photos: a table of image,plot
    plots: list[dict[str, str]]  # each has every column
    id_columns: list[str]  # those that a photo may name, the likeliest first
    listed: list[Listed] = field(default_factory=list)
    dividing: list[str] = field(default_factory=list)  # what tells plots of one id apart
    upward: bool = False  # row 1 is at the bottom
    notes: list[str] = field(default_factory=list)
    pattern: str | None = None  # where the id is in a photo's name

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        values["listed"] = [Listed(**x) for x in values["listed"]]
        return cls(**values)

    @cached_property
    def labels(self) -> list[str]:
        """What a person calls each plot."""
        occasions = (", ".join(filter(None, map(x.get, self.dividing))) for x in self.plots)
        ids = (next(filter(None, map(x.get, self.id_columns)), "") for x in self.plots)
        return [f"{x} ({y})" if y else x for x, y in zip(ids, occasions, strict=True)]


def id_rank(title: str) -> int:
    """How surely a column's title means a plot's id: 3 for "Plot ID", 0 for "Plot size"."""
    own = set(words(title)) - _FILLER_WORDS
    if title.casefold() == "plotno" or (own and own <= _PLOT_WORDS):
        return 2
    if not own or not own <= _PLOT_WORDS | _ID_WORDS:
        return 0
    return 1 if own == {"name"} else 3


def genotype_column(titles: Iterable[str]) -> str | None:
    named = {word: x for x in reversed(list(titles)) for word in words(x) if "type" not in words(x)}
    return next((named[word] for word in _GENOTYPES.split() if word in named), None)


def is_filler(cell: str) -> bool:
    return bool(_NOT_A_PLOT.fullmatch(re.sub(r"[\d_ ]+$", "", cell.casefold()) or cell))
