"""Which plot each photo shows, and on what date. Where the clues disagree, it has no plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheatdet.counting.rows import ImageRow
from wheatdet.data.names import stem, words
from wheatdet.errors import UserError
from wheatdet.trials.dates import date_in, is_iso
from wheatdet.trials.ids import Hit, IdIndex, by_pattern, fold, outermost
from wheatdet.trials.layout import Layout, Listed, id_rank
from wheatdet.trials.listed import match_listed

_PATTERN = 'Say where the id is with --name-pattern, such as "{plot}_*" or "{plot}/*".'


@dataclass(frozen=True)
class Match:
    plot: int | None
    date: str
    by: str = ""  # the clue that gave the plot
    doubt: str = ""


@dataclass(frozen=True)
class Matches:
    of_photos: list[Match]
    missing: list[Listed]  # listed, but not among the photos
    id_column: str


def match_photos(layout: Layout, photos: Sequence[ImageRow], roots: Sequence[str]) -> Matches:
    """`roots` are the folders that the user gave: those above them say nothing of a plot."""
    listed, moved = match_listed(layout, list(dict.fromkeys(x.path for x in photos)))
    folders = {x: folders_of(x, roots) for x in {photo.path.parent for photo in photos}}
    unlisted = [x.path for x in photos if x.path not in listed and layout.kind != "photos"]
    indices = {x: IdIndex([plot[x] for plot in layout.plots]) for x in layout.id_columns}
    column, named = _by_name(layout, indices, {x: folders[x.parent] for x in unlisted})
    ordered = [indices[column], *(index for x, index in indices.items() if x != column)]

    def match(photo: ImageRow) -> Match:
        own, hits = folders[photo.path.parent], named.get(photo.path, [])
        if entry := listed.get(photo.path):
            doubt = "it is in another folder than the table says" * (photo.path in moved)
            by = "the export" if layout.kind == "export" else "the table"
            return Match(entry.plot, entry.date or date_of(photo, own), by, doubt)
        if layout.kind == "photos":
            return Match(None, date_of(photo, own))
        ids = [layout.plots[plot][column] for hit in hits for plot in hit.plots]
        tagged = _equal(ordered, photo.tagged_plot)
        coded = {
            x
            for code in photo.codes or []
            for x in _equal(ordered, code) or _inside(ordered[0], code)
        }
        clues = {
            "Field Book's comment": {*tagged},
            "its name": {
                x for hit in hits if not ((tagged or coded) and hit.is_number) for x in hit.plots
            },
            "its tag": coded,
        }
        return _settle(layout, clues, date_of(photo, own, ids), [photo.path.name, *own])

    found = set(map(id, listed.values()))
    return Matches(
        list(map(match, photos)), [x for x in layout.listed if id(x) not in found], column
    )


def date_of(photo: ImageRow, folders: Sequence[str], ids: Sequence[str] = ()) -> str:
    """From the option, its name, its tags or its folders; one that is certain comes first."""
    if photo.given_date:
        return photo.given_date
    name = stem(photo.path.name)
    for text in ids:  # an id may look like a date
        name = fold(name).replace(fold(text), "", 1) if date_in(text) else name
    # A Pixel phone names its photos in UTC.
    own = [date_in(name), date_in(photo.taken)][:: -1 if name.startswith("PXL_") else 1]
    if is_iso(own[0]):
        return own[0]
    dates = [*filter(None, (*own, *map(date_in, folders)))]
    return next(filter(is_iso, dates), next(iter(dates), ""))


def folders_of(folder: Path, roots: Sequence[str]) -> list[str]:
    """Nearest first."""
    depths = [len(folder.parts) - len(Path(x).parts) for x in roots if folder.is_relative_to(x)]
    return list(folder.parts[::-1][: max(depths, default=0) + 1])


def _by_name(
    layout: Layout, indices: dict[str, IdIndex], folders: dict[Path, list[str]]
) -> tuple[str, dict[Path, list[Hit]]]:
    """The one column of ids that the names use, and each photo's ids from it."""
    in_folders = {
        (title, name): index.within(name, is_folder=True)
        for name in {name for names in folders.values() for name in names}
        for title, index in indices.items()
    }
    hits: dict[str, dict[Path, list[Hit]]] = {title: {} for title in indices}
    for path, names in folders.items():
        if layout.pattern:
            text = by_pattern(layout.pattern, path.as_posix())
            own = {}
            for title, index in indices.items():
                plots = index.equal_to(text)
                own[title] = [Hit(plots, 0, 0, False)] * bool(plots)
        else:
            own = {title: index.within(stem(path.name)) for title, index in indices.items()}
            spans = [(x.start, x.end) for found in own.values() for x in found]
            for title, found in own.items():
                own[title] = outermost(found, spans) + [
                    y for x in names for y in in_folders[title, x]
                ]
        for title, found in own.items():
            if found:
                hits[title][path] = [x for x in found if not x.is_number] or found
    column = _choose_column(layout, hits)
    return column, hits[column]


def _choose_column(layout: Layout, hits: dict[str, dict[Path, list[Hit]]]) -> str:
    """A bare number may be a counter, and a counter reaches few plots."""
    plots = {
        title: {path: {x for hit in found for x in hit.plots} for path, found in own.items()}
        for title, own in hits.items()
    }
    reach = {title: len(set().union(*own.values())) for title, own in plots.items()}
    rivals = [title for title in hits if 2 * reach[title] > max(reach.values())]
    rivals = [x for x in rivals if id_rank(x)] or rivals
    worded = [x for x in rivals if any(not y.is_number for z in hits[x].values() for y in z)]
    if not (rivals := worded or rivals):
        return layout.id_columns[0]
    best = max(rivals, key=lambda title: len(plots[title]))
    for other in rivals:
        for path, own in plots[other].items():
            if not own & plots[best].get(path, set()):
                raise UserError(
                    f"The columns {best} and {other} of {layout.file} both fit the photos' names, "
                    f"and differ on {path}. Choose one with --plot-id."
                )
    return best


def _equal(indices: Sequence[IdIndex], text: str) -> tuple[int, ...]:
    return next(filter(None, (index.equal_to(text) for index in indices)), ()) if text else ()


def _inside(index: IdIndex, code: str) -> list[int]:
    return [plot for hit in index.within(code) if not hit.is_number for plot in hit.plots]


def _settle(layout: Layout, clues: dict[str, set[int]], date: str, names: Sequence[str]) -> Match:
    plots = set().union(*clues.values())
    if len(plots) > 1 and layout.dividing:  # the folder may name the site
        text = f" {' '.join(word for name in names for word in words(name))} "
        site = layout.dividing[0]
        values = {x: " ".join(words(layout.plots[x][site])) for x in plots}
        plots = {x for x, y in values.items() if not y.isdigit() and f" {y} " in text} or plots
    by = " and ".join(name for name, found in clues.items() if found)
    if len(plots) < 2:
        return Match(next(iter(plots), None), date, by)
    labels = [layout.labels[plot] for plot in sorted(plots)]
    advice = (
        _PATTERN if by == "its name" else "List it in a table of image,plot, or move it in the app."
    )
    if len({layout.plots[x][layout.id_columns[0]] for x in plots}) == 1:
        advice = (
            f"Put it in a folder named after its {layout.dividing[0]}, or choose with "
            f"{'--plots-sheet' if layout.dividing[0] == 'sheet' else '--plot-id'}."
        )
    return Match(None, date, doubt=f"by {by} it could be plot {' or '.join(labels[:4])}. {advice}")
