"""Whether the photos that a plot's row adds up may be of several visits, fields or traits."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from wheatdet.counting.review.reasons import Reason, because
from wheatdet.data.names import words
from wheatdet.trials.clues import days_between, kind_of
from wheatdet.trials.layout import Layout
from wheatdet.trials.matching import History, Match
from wheatdet.trials.rows import ImageRow


class Member(NamedTuple):
    row: ImageRow
    match: Match
    history: History
    arrival: int  # the call that added it
    by_hand: bool  # a person chose its plot


def pooling_doubts(members: Sequence[Member], has_dates: bool, layout: Layout) -> list[Reason]:
    """`has_dates` says that other photos of the site are dated."""
    undated = not members[0].row.date
    if len(members) == 1:
        return [because("undated")] if undated and has_dates else []
    guessed = [x for x in members if not x.by_hand and layout.kind != "photos"]
    if undated:
        folders = {x.history[-1].folders for x in guessed}
        if has_dates or len(folders) > 1 or len({x.arrival for x in members}) > 1:
            return [because("undated")]
    rivals = sorted(filter(None, (x.match.rival for x in members)))
    if rivals and days_between(rivals[0], rivals[-1]) > 1:
        return [because("mixed_dates", rivals[0], rivals[-1])]
    traits = [x.match.listed.trait if x.match.listed else x.history[0].tags.trait for x in guessed]
    places = dict.fromkeys(tuple(y.folders for y in x.history) for x in guessed)
    if len(set(traits) if all(traits) else places) < 2:
        return []
    if all(traits):
        kinds = [{x: kind_of(x)} for x in dict.fromkeys(traits)]
    else:
        own_ids = [
            layout.plots[members[0].match.plot or 0][x]
            for x in {layout.id_column, layout.id_columns[0]}
        ]
        kinds = [{z: kind_of(z) for z in (_above(y, own_ids) for y in x)} for x in places]
    for one, other in combinations(kinds, 2):
        if not any(a <= b or b <= a for a in one.values() for b in other.values()):
            return [because("mixed_photos", *sorted([next(iter(one)), next(iter(other))]))]
    return []


def _above(folders: Sequence[str], ids: Sequence[str]) -> str:
    """The path down to the plot's own folder: what lies inside that is the plot's."""
    keys = [f" {' '.join(words(x))} " for x in ids if words(x)]
    own = [n for n, x in enumerate(folders) if any(y in f" {' '.join(words(x))} " for y in keys)]
    return "/".join(reversed(folders[own[0] + 1 :] if own else folders))
