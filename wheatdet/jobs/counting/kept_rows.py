"""A table of image,plot names files, and names get used again. A counted photo keeps its row."""

from collections.abc import Callable
from dataclasses import replace

import msgspec

from wheatdet.data.names import folded_parts
from wheatdet.jobs.counting.inspection import stamp_of
from wheatdet.results.library import Entry, Library
from wheatdet.results.records import LayoutRead
from wheatdet.results.whereabouts import Whereabouts, holds
from wheatdet.trials.clues import date_after
from wheatdet.trials.layout import Layout, Listed


def with_kept_rows(
    read: LayoutRead,
    before: Library,
    now: Library,
    where: Whereabouts,
    is_given: Callable[[Entry], bool],
) -> LayoutRead:
    """For each photo whose name another has taken, and each absent one that is no longer listed."""
    old, table = before.layout, read.layout
    if not (old and before.layout_read and old.kind == table.kind == "photos"):
        return read
    plots, rows, kept = list(table.plots), [x for x in table.listed if not x.photo], []
    named: dict[str, list[Listed]] = {}
    for row in rows:
        named.setdefault(_name(row), []).append(row)
    reused = {_name(x) for x in old.listed if x.reused}
    for entry, match in before.matches.items():
        if not ((was := match.listed) and entry.count):
            continue
        alike, displaced = named.get(_name(was), []), _is_displaced(entry, where)
        own = next((x for x in alike if x.date and x.date == was.date), None)
        if displaced and own and not alike[1:] and _is_retake(entry, now, own.date):
            continue
        if displaced and own:
            rows = [x for x in rows if x is not own]
            kept.append(replace(own, photo=entry.seen.photo, displaced=True))
        elif displaced or not (alike or is_given(entry)):
            plot = _place_of(old, was.plot, table, plots)
            kept.append(replace(was, plot=plot, photo=entry.seen.photo, displaced=displaced))
            reused |= {_name(was)} if displaced and not was.photo else set()
    if read.digest == before.layout_read.digest:  # then a row may be meant for the earlier photo
        rows = [replace(x, reused=_name(x) in reused) for x in rows]
    kept = [replace(x, reused=False) for x in kept]
    return msgspec.structs.replace(read, layout=replace(table, plots=plots, listed=rows + kept))


def _is_displaced(entry: Entry, where: Whereabouts) -> bool:
    for seen in {x.place: x for x in reversed(entry.sightings)}.values():
        stamp = stamp_of(path := where.path_of(seen.path))
        if stamp and stamp != seen.stamp and seen.is_identified and not holds(path, seen):
            return True
    return bool(entry.successors)


def _is_retake(entry: Entry, now: Library, date: str) -> bool:
    """Nothing says that the file in its place is of another day."""
    new = now.at.get(entry.seen.place)
    if new is None or entry.seen.photo in (x.photo for x in new.sightings):
        return False
    return (new.date or date_after(new.history).date) in ("", date)


def _place_of(old: Layout, plot: int, table: Layout, plots: list[dict[str, str]]) -> int:
    """Among `plots`, to which it is added if none of them fits."""
    own = {x: old.plots[plot].get(x, "") for x in table.plots[0]}

    def fits(other: dict[str, str]) -> bool:
        return all(other[title] == value for title, value in own.items() if value)

    if not any(map(fits, plots)):
        plots.append(own)
    return next(index for index, x in enumerate(plots) if fits(x))


def _name(row: Listed) -> str:
    return folded_parts(row.image)[-1]
