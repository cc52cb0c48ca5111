"""Where each entry stands among the others: its plot and date, and whether it counts at all."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wheatdet.counting.review.reasons import Reason, because
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.replay import CorrectedBoxes
from wheatdet.results.targets import ONLY_THIS_COPY, WHOLE_PICTURE
from wheatdet.trials.matching import Match

_UNEDITED = CorrectedBoxes(np.zeros((0, 4)))


@dataclass(slots=True, eq=False)
class Standing:
    entry: Entry
    match: Match
    marks: CorrectedBoxes
    excluded: bool = False
    duplicate_of: str = ""
    reasons: list[Reason] = field(default_factory=list)


def standings(library: Library, marks: Mapping[Subject, CorrectedBoxes]) -> list[Standing]:
    edited = {x.entry: own for x, own in marks.items() if x == Subject(x.entry)}
    now = {x: Standing(x, match, edited.get(x, _UNEDITED)) for x, match in library.matches.items()}
    for entry in edited.keys() & now.keys():
        _place(now[entry], library)
    _join_visits([now[x] for x in edited.keys() & now.keys()], list(now.values()))

    # A camera may use a name again on another day. On the same day, a new file replaces the old.
    for old in [x for x in now.values() if x.entry.successors]:
        for new in (now[x] for x in old.entry.successors if x.count):
            if old.entry.count and new.match.date == old.match.date and not old.duplicate_of:
                old.duplicate_of = new.entry.seen.name
                if not new.marks.checked:
                    new.reasons.append(because("replaced", old.entry.count.tally.figures.heads))
    kept = [x for x in now.values() if not x.duplicate_of]

    copies = defaultdict(list)
    for standing in kept:
        standing.excluded = standing.marks.exclusion is not None
        if standing.entry.count and not standing.marks.distinct:
            copies[library.picture(standing.entry.seen.photo)].append(standing)
    for own in copies.values():
        if own[1:]:
            _settle_copies(own, library)
    return kept


def _place(standing: Standing, library: Library) -> None:
    match, marks = standing.match, standing.marks
    if marks.date:
        match = match._replace(date=marks.date, rival="")
    if marks.plot is not None and library.matcher:
        history = standing.entry.history
        plot = library.matcher.plot_named(marks.plot, history, match.date) if marks.plot else None
        lost = because("lost_plot", marks.plot) if marks.plot and plot is None else None
        match = match._replace(plot=plot, by="hand", reason=lost)
    standing.match = match


def _join_visits(edited: list[Standing], everything: list[Standing]) -> None:
    """An undated photo that a person moves to a plot with one date joins that plot's row."""
    for standing in (x for x in edited if x.marks.plot and not x.match.date):
        plot = standing.match.plot
        dates = {x.match.date for x in everything if x.match.plot == plot and x.marks.plot is None}
        if plot is not None and len(dates) == 1:
            standing.match = standing.match._replace(date=dates.pop())


def _settle_copies(copies: list[Standing], library: Library) -> None:
    """The original is the one that has a plot, that a person worked on, or that came first."""

    def usual(x: Standing) -> tuple[bool, int, int, bool, int, str]:
        count, name = x.entry.count, x.entry.sightings[-1].name
        assert count
        side, doubted = max(count.size or (0, 0)), bool(count.tally.reasons)
        return x.match.plot is None, -side, x.entry.arrival, doubted, len(name), name

    def chosen(x: Standing) -> tuple[bool, bool, bool]:
        aside = x.marks.exclusion == ONLY_THIS_COPY or (x.marks.exclusion == "" and x is not first)
        return aside, not x.marks.plot, not (x.marks.changed or x.marks.quadrat)

    first = min(copies, key=usual)
    original, *others = sorted(
        copies, key=lambda x: (chosen(x)[0], usual(x)[0], chosen(x), usual(x))
    )
    original.excluded |= first.marks.exclusion == ""
    original.excluded |= any(x.marks.exclusion == WHOLE_PICTURE for x in copies)
    earliest = min(copies, key=lambda x: (x.entry.arrival, x is not original))
    dates = (original.marks.date, *(x.match.date for x in (earliest, original, *others)))
    original.match = original.match._replace(date=next(filter(None, dates), ""))
    for copy in others:
        copy.duplicate_of = original.entry.seen.name
        copy.match = copy.match._replace(date=copy.match.date or original.match.date)
        copy.reasons.append(because("duplicate", copy.duplicate_of))
        plot = copy.match.plot
        if plot == original.match.plot or plot is None:
            copy.match = copy.match._replace(date=original.match.date, reason=None)
        elif not (copy.excluded or original.marks.plot):
            label = library.plot_key(plot).label
            original.reasons.append(because("shared_photo", label, copy.entry.seen.name))
