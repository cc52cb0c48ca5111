"""Which plot each photo shows, and on what date. Where the clues disagree, it has no plot."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from wheatdet.counting.review.reasons import Reason, because
from wheatdet.data.names import words
from wheatdet.trials.clues import Clues, date_after
from wheatdet.trials.id_columns import IdFinder
from wheatdet.trials.ids import fold
from wheatdet.trials.layout import Layout, Listed
from wheatdet.trials.listed import match_listed
from wheatdet.trials.sites import SiteIndex

History = Sequence[Clues]  # where a photo has been, the newest first
_MOST_NAMED = 4


class Match(NamedTuple):
    plot: int | None = None
    by: str = ""  # the clue that gave the plot, in words
    reason: Reason | None = None
    listed: Listed | None = None
    date: str = ""
    rival: str = ""  # another clue's date, which a folder's has overruled


class Matcher:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.ids, self._sites = layout, IdFinder(layout), SiteIndex(layout)
        self._columns = list(dict.fromkeys(filter(None, [layout.named_by, *self.ids.main])))
        self._has_photo_trait = not all(x.attached for x in layout.listed)

    def match(self, photos: Sequence[History]) -> list[Match]:
        """A photo that is moved where nothing says its plot, or its date, keeps what it had."""
        listed = match_listed(self.layout, photos)
        matches, foreign = [], self._sites.foreign_folders([x[0] for x in photos])
        for history, (entry, elsewhere) in zip(photos, listed, strict=True):
            if entry:
                match = self._as_listed(entry, elsewhere, history[0])
            elif self.layout.kind == "photos":
                match = Match(reason=because("not_listed"))
            else:
                match = self._by_history(history, foreign)
            plot = {} if match.plot is None else self.layout.plots[match.plot]
            ids = [plot[x] for x in self._columns if x in plot]
            matches.append(match if match.date else dated(match, history, ids))
        return matches

    def plot_named(self, label: str, history: History = (), date: str = "") -> int | None:
        """By its label, or by any of its ids: the layout may have changed since it was named."""
        if plots := self._labelled.get(label):  # a table of photos has a plot for each date
            then = (x.plot for x in self.layout.listed if x.date == date and x.plot in plots)
            return next(then, plots[0]) if plots[1:] else plots[0]
        bare, _, site = label.removesuffix(")").rpartition(" (")
        folders = [site] if bare else history[0].all_folders if history else []
        equal = (x.equal_to(bare or label) for x in self.ids.indices.values())
        fitting = (self._sites.among(x, self._sites.named(folders)) for x in equal)
        plot = next((min(x) for x in fitting if len(x) == 1), None)
        if plot is None or not bare:
            return plot
        cells = words(" ".join(self.layout.plots[plot].values()))
        return plot if set(words(site)) <= set(cells) else None  # else it is another site's

    def _as_listed(self, entry: Listed, elsewhere: bool, clues: Clues) -> Match:
        if entry.attached and self._has_photo_trait:
            return Match(reason=because("other_trait", entry.trait), listed=entry, date=entry.date)
        by = "the export" if self.layout.kind == "export" else "the table"
        reason = because("other_folder") if elsewhere else None
        if entry.reused and not self.ids.hits(clues, self._columns):
            reason = because("reused_name")
        return Match(entry.plot, by, reason, entry, entry.date)

    def _by_history(self, history: History, foreign: set[str]) -> Match:
        match = None
        for clues in history:
            own = self._by_clues(clues)
            site = next((x for x in clues.folders if x in foreign), None) if foreign else None
            if own and own.plot is not None and site and not clues.tags.plot:
                own = Match(reason=because("other_site", site, self._either({own.plot})))
            if own and own.plot is not None and (not match or clues.stem == history[0].stem):
                return own  # a move that leaves its site open changes nothing
            match = match or own
            if match and match.reason and match.reason.code != "no_site" and not site:
                break
        return match or Match(reason=because("no_plot"))

    def _by_clues(self, clues: Clues) -> Match | None:
        layout, own_id = self.layout, clues.tags.plot
        tagged = self.ids.indices[layout.tagged_by].equal_to(own_id) if layout.tagged_by else ()
        coded = {x for code in clues.codes for x in self._in_code(code)}
        # Field Book's name says no more than its comment, which has the whole id.
        hits = self.ids.hits(
            clues, self._columns, not own_id or fold(own_id) not in fold(clues.stem)
        )
        worded = [x for own in hits.values() for x in own if not x.is_number]
        named = worded or ([] if tagged or coded else hits.get(layout.named_by, []))
        sources = {
            "Field Book's comment": set(tagged),
            "its name": {plot for x in named for plot in x.plots},
            "its tag": coded,
        }
        if not (plots := set().union(*sources.values())):
            return Match(reason=because("other_field", own_id)) if own_id else None
        by = " and ".join(name for name, own in sources.items() if own)
        if layout.site_columns or layout.dividing:
            several = len(plots) > 1
            sites = self._sites.named(
                *((clues.all_folders, clues.stem) if several else [clues.folders])
            )
            if not (there := self._sites.among(plots, sites)) and not (tagged or coded):
                site = ", ".join(min(x) for x in sites.values())
                return Match(reason=because("other_site", site, self._either(plots)))
            plots = there or plots
        if len(plots) == 1:
            return Match(min(plots), by)
        if len({layout.plots[x][layout.id_columns[0]] for x in plots}) == 1:
            title = [*layout.site_columns, *layout.dividing][0]
            return Match(reason=because("no_site", self._either(plots), title))
        code = "clues_disagree" if tagged or coded else "several_plots"
        return Match(reason=because(code, by, self._either(plots)))

    def _in_code(self, code: str) -> Sequence[int]:
        equal = (x.equal_to(code) for x in self.ids.indices.values())
        inside = self.ids.indices[self._columns[0]].within(code)
        return next(filter(None, equal), [y for x in inside if not x.is_number for y in x.plots])

    def _either(self, plots: set[int]) -> str:
        return " or ".join(self.layout.keys[x].label for x in sorted(plots)[:_MOST_NAMED])

    @cached_property
    def _labelled(self) -> dict[str, list[int]]:
        plots = defaultdict(list)
        for plot, label in enumerate(self.layout.labels):
            plots[label].append(plot)
        return plots


def dated(match: Match, history: History, ids: Sequence[str] = ()) -> Match:
    date, rival, _ = date_after(history, ids)
    return Match(*match[:-2], date, rival)
