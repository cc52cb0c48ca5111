"""Finding a layout's ids in photos' names, and deciding once which of its columns they are of."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from wheatdet.errors import UserError
from wheatdet.trials.clues import Clues
from wheatdet.trials.ids import Hit, IdIndex, by_pattern, outermost
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.roles import id_rank

_FEW = 12  # values in a column that describes the trial, rather than a plot


class IdFinder:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        columns = {title: [x[title] for x in layout.plots] for title in layout.plots[0]}
        general = [own for x in columns.values() if len(own := set(x)) <= _FEW]
        known = [layout.file.rpartition("/")[2], *(x for own in general for x in own)]
        self.indices = {x: IdIndex(columns[x], known) for x in layout.id_columns}
        self.main = [x for x in layout.id_columns if id_rank(x) or x == layout.id_columns[0]]
        self._in_folders = cache(self._search_folders)

    def hits(
        self, clues: Clues, titles: Sequence[str], in_name: bool = True
    ) -> dict[str, list[Hit]]:
        """For each of these columns that has any."""
        if pattern := self._layout.pattern:
            text = by_pattern(pattern, clues.path) if in_name else ""
            equal = {x: self.indices[x].equal_to(text) for x in titles}
            return {x: [Hit(plots, 0, len(text), False)] for x, plots in equal.items() if plots}
        named = {x: self.indices[x].within(clues.stem) if in_name else [] for x in titles}
        spans, hits = [(x.start, x.end) for own in named.values() for x in own], {}
        for title, own in named.items():
            own = outermost(own, spans) if spans[1:] else own
            own = own + self._in_folders(title, clues.folders)
            if title not in self.main:  # a treatment or a genotype may be anywhere in a name
                own = [x for x in own if x.start == 0 and x.end > 1]
            if own:
                hits[title] = [x for x in own if not x.is_number] or own
        return hits

    def _search_folders(self, title: str, folders: Sequence[str]) -> list[Hit]:
        return [hit for x in folders for hit in self.indices[title].within(x, is_folder=True)]


def with_id_columns(layout: Layout, photos: Sequence[Clues]) -> Layout:
    """The column that the names use stays as it was decided, whatever photos come later."""
    if layout.kind in ("photos", "polygons"):
        return layout
    finder = IdFinder(layout)
    tagged = {x.tags.plot for x in photos} - {""}
    fitting = (x for x, index in finder.indices.items() if any(map(index.equal_to, tagged)))
    layout = replace(layout, tagged_by=next(fitting, ""))
    if layout.named_by:
        return layout
    hits: dict[str, dict[str, list[Hit]]] = {x: {} for x in layout.id_columns}
    for clues in photos:
        for title, own in finder.hits(clues, layout.id_columns, not clues.tags.plot).items():
            hits[title][clues.path] = own
    hits = {x: own for x, own in hits.items() if own}
    main = {x: own for x, own in hits.items() if x in finder.main}
    return replace(layout, named_by=_choose(layout, main or hits)) if hits else layout


def _choose(layout: Layout, hits: dict[str, dict[str, list[Hit]]]) -> str:
    """A bare number may be a counter, and a counter reaches few plots."""
    plots = {
        title: {path: {x for hit in found for x in hit.plots} for path, found in own.items()}
        for title, own in hits.items()
    }
    reach = {title: len(set().union(*own.values())) for title, own in plots.items()}
    worded = [x for x in hits if any(not y.is_number for z in hits[x].values() for y in z)]
    rivals = [title for title in hits if 2 * reach[title] > max(reach.values())]
    rivals = [x for x in rivals if x in worded] or rivals
    best = max(rivals, key=lambda title: len(plots[title]))
    for other in rivals:
        for path, own in plots[other].items():
            if not own & plots[best].get(path, set()):
                raise UserError(
                    f"The columns {best} and {other} of {layout.file} both fit the photos' names, "
                    f"and differ on {path}. Choose one with --plot-id.",
                    "two_id_columns",
                    best,
                    other,
                    path,
                )
    return best
