"""Which site a photo's folders name."""

from collections.abc import Collection, Sequence
from functools import cache

from wheatdet.data.names import words
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.roles import SITES


class SiteIndex:
    def __init__(self, layout: Layout) -> None:
        self._plots = layout.plots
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
