"""A trial's plots, whatever kind of file they came from."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

NO_COLUMN = "-"  # the user says that no column has this role


class PlotKey(NamedTuple):
    site: str  # empty where there is only one
    label: str  # its id, and what tells it from other plots of that id


@dataclass(frozen=True)
class Listed:
    """A photo that the file itself assigns to a plot."""

    image: str
    plot: int
    date: str
    row: int  # of the file
    scale: dict[str, float] = field(default_factory=dict)
    trait: str = ""  # in Field Book
    attached: bool = False  # to an observation, of which it is not the value
    photo: str = ""  # the id of the counted picture for which it is kept from an earlier table
    displaced: bool = False  # another picture has that one's name now
    reused: bool = False  # it was written for an earlier picture of this name


@dataclass(frozen=True)
class Layout:
    """The roles of its columns are decided when it is read, and are stored with it."""

    file: str
    kind: Literal["photos", "export", "list", "map", "polygons"]  # photos: a table of image,plot
    plots: list[dict[str, str]]  # each has every column
    id_columns: list[str]  # those that a photo may name, the likeliest first
    listed: list[Listed] = field(default_factory=list)
    dividing: list[str] = field(default_factory=list)  # what tells plots of one id apart
    site_columns: list[str] = field(default_factory=list)
    named_by: str = ""  # the id column that the photos' names use
    tagged_by: str = ""  # the one that Field Book's comments use
    upward: bool = False  # row 1 is at the bottom
    notes: list[str] = field(default_factory=list)
    other_sheets: list[str] = field(default_factory=list)  # that --plots-sheet left out
    pattern: str | None = None  # where the id is in a photo's name
    genotypes_by: str = ""  # the column that the user chose

    @cached_property
    def keys(self) -> list[PlotKey]:
        def joined(plot: dict[str, str], titles: list[str]) -> str:
            return ", ".join(filter(None, map(plot.get, titles)))

        ids = [next(filter(None, map(x.get, self.id_columns)), "") for x in self.plots]
        if self.kind == "polygons":
            uses = Counter(ids)
            ids = [x if x and uses[x] == 1 else f"{x} #{n}".strip() for n, x in enumerate(ids, 1)]
        occasions = (joined(x, self.dividing) for x in self.plots)
        return [
            PlotKey(joined(plot, self.site_columns), f"{own} ({occasion})" if occasion else own)
            for plot, own, occasion in zip(self.plots, ids, occasions, strict=True)
        ]

    @property
    def labels(self) -> list[str]:
        """What a person calls each plot."""
        return [x.label for x in self.keys]

    @property
    def id_column(self) -> str:
        return self.tagged_by or self.named_by or self.id_columns[0]

    def roles(self) -> str:
        """What was decided, for the user to see."""
        sites = f", and sites by {' and '.join(self.site_columns)}" if self.site_columns else ""
        return f"Plots are known by the column {self.id_column}{sites}."
