"""Everything in a count that needs a look."""

from typing import NamedTuple

from wheatdet.results.summary import Summary
from wheatdet.trials.places import fields
from wheatdet.trials.rows import Row
from wheatdet.trials.statistics import Outlier, Value, outliers


class Item(NamedTuple):
    kind: str
    name: str
    status: str
    heads: int | None
    why: str


def figure_of(summary: Summary) -> tuple[str, Value]:
    """The figure to compare plots by, and its name: a density, if any area is known."""
    rows: list[Row] = [*summary.plots] or [*summary.images]
    if any(row.heads_per_m2 is not None for row in rows):
        return "Heads per square metre", lambda row: None if row.excluded else row.heads_per_m2
    return "Heads", lambda row: None if row.excluded else row.heads


def attention(summary: Summary) -> list[Item]:
    items = []
    for row in summary.images:
        if row.reasons or row.excluded:
            placeless = not (row.plot or row.excluded) and any(
                x.about == "plot" for x in row.reasons
            )
            status = "no plot" if placeless else row.status
            items.append(Item("photo", row.name, status, row.heads, row.note))
    value = figure_of(summary)[1]
    for field in fields(summary.plots).values():
        items += [
            Item("plot", x.plot.name, "unusual", x.plot.heads, _why(x))
            for x in outliers(field, value)
        ]
    items += [Item("plot", x.name, x.status, x.heads, x.note) for x in summary.plots if x.note]
    return items


def without_repeats(summary: Summary) -> list[Item]:
    """A plot that only repeats its one photo's doubts stands for that photo."""
    lone = {
        x.name: x.photos[0].name
        for x in summary.plots
        if [y.note for y in x.photos] == [x.note] and x.note
    }
    photos = set(lone.values())
    return [
        x._replace(why=f"{lone[x.name]}: {x.why}") if x.status == "review" and x.name in lone else x
        for x in attention(summary)
        if not (x.kind == "photo" and x.name in photos)
    ]


def _why(outlier: Outlier) -> str:
    replicates = (
        "" if outlier.replicates is None else f" and its replicates' {outlier.replicates:.0f}"
    )
    return f"{outlier.value:.0f} is far from its neighbours' {outlier.neighbours:.0f}{replicates}"
