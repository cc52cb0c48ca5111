"""Which site a photo's folders name."""

from collections.abc import Collection, Sequence
from functools import cache

from wheatdet.data.names import words
from wheatdet.trials.clues import Clues, kind_of
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.roles import SITES


class SiteIndex:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._plots = layout, layout.plots
        self._values = {
            title: {x[title]: " ".join(words(x[title])) for x in layout.plots if words(x[title])}
            for title in dict.fromkeys([*layout.site_columns, *layout.dividing])
        }
        self._ids = {x[layout.id_columns[0]].lstrip("0") for x in layout.plots}
        self._in = cache(self._values_in)

    def named(self, folders: Sequence[str], stem: str = "") -> dict[str, set[str]]:
        """Each column's values that the file's name gives, or else the nearest folder."""
        found: dict[str, set[str]] = {}
        for title in self._values:
            texts = [(stem, False), *((x, True) for x in folders)]
            if values := next(filter(None, (self._in(title, *x) for x in texts)), None):
                found[title] = values
        return found

    def foreign_folders(self, photos: Sequence[Clues]) -> set[str]:
        """With a layout of one site: those named after its other sheets, or beside its own."""
        layout = self._layout
        if layout.site_columns:
            return set()
        single = (x[y] for x in layout.plots[:1] for y in x if set(words(y)) <= SITES)
        own = {kind_of(x) for x in (layout.file.rpartition(".")[0], *single)} - {frozenset()}
        others = set(map(kind_of, layout.other_sheets))
        paths = {x[n:] for x in {y.folders for y in photos} for n in range(len(x)) if kind_of(x[n])}
        ours = {x for x in paths if any(kind_of(x[0]) <= y or y <= kind_of(x[0]) for y in own)}
        parents = {x[1:] for x in ours if x[1:]}
        return {x[0] for x in paths - ours if kind_of(x[0]) in others or x[1:] in parents}

    def among(self, plots: Collection[int], named: dict[str, set[str]]) -> set[int]:
        return {x for x in plots if all(self._plots[x][y] in own for y, own in named.items())}

    def _values_in(self, title: str, name: str, is_folder: bool) -> set[str]:
        text, leads = f" {' '.join(words(name))} ", {*words(title), *SITES}
        text = " ".join(x.lstrip("0") if x.isdigit() else x for x in text.split(" "))

        def is_named(value: str) -> bool:
            value = " ".join(x.lstrip("0") if x.isdigit() else x for x in value.split(" "))
            if any(f" {lead} {value} " in text for lead in leads):
                return True
            if len(value) > (3 if value.isdigit() else 2):
                return f" {value} " in text
            return is_folder and text.strip() == value and value not in self._ids

        found = {x: own for x, own in self._values[title].items() if is_named(own)}
        # North is a part of North East.
        return {x for x, a in found.items() if not any(a != b and a in b for b in found.values())}
