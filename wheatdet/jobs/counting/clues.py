"""Matching a library's photos to a layout. Codes are slow to find, so few photos are searched."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from PIL import Image

from wheatdet.data.images.reading import ImageError
from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.jobs.parallel import Item, thread_map
from wheatdet.results.library import Entry, Library
from wheatdet.results.records import CodesRead, LayoutRead
from wheatdet.trials.clues import Clues
from wheatdet.trials.id_columns import with_id_columns

Locate = Callable[[Entry], Path | None]

_PROBED = 6
_AMBIGUOUS = ("several_plots", "clues_disagree", "no_site")


def with_columns_chosen(read: LayoutRead, library: Library) -> LayoutRead:
    clues = [y for x in library.entries for y in x.history]
    return msgspec.structs.replace(read, layout=with_id_columns(read.layout, clues))


def relies_on_codes(library: Library, locate: Locate) -> bool:
    """Before the long work: most photos have no plot yet, and a few of those show its tag."""
    open_ = [x for x in _searchable(library) if library.matches[x].plot is None]
    if 2 * len(open_) <= len(library.entries):
        return False
    return _name_a_plot(library, _read(library, spread_over(open_, 2 * _PROBED), locate))


def codes_of(library: Library, locate: Locate) -> list[CodesRead]:
    """Of the photos without a plot; and of all, if a few show that the trial uses tags."""
    photos = [x for x in _searchable(library) if x.count]
    first = {x for x in photos if library.matches[x].plot is None}.union(
        spread_over(photos, _PROBED)
    )
    found = _read(library, [x for x in photos if x in first], locate)
    if _name_a_plot(library, found):
        found += _read(library, [x for x in photos if x not in first], locate)
    return found


def require_matches(library: Library) -> None:
    """A layout that fits no photo, or fits most of them twice, is a wrong call."""
    assert library.layout
    layout, matches = library.layout, library.matches
    matched = sum(x.plot is not None for x in matches.values())
    torn = [(x, y.reason) for x, y in matches.items() if y.reason and y.reason.code in _AMBIGUOUS]
    if len(torn) > matched:
        entry, reason = torn[0]
        raise UserError(
            f"{len(torn)} of the photos fit several plots. {entry.seen.name}: {reason}.",
            "ambiguous_ids",
            len(torn),
            entry.seen.name,
        )
    if matched:
        return
    if layout.kind == "photos":
        raise UserError(f"{layout.file} names none of the images to count. Are its folders right?")
    column = layout.id_columns[0]
    raise UserError(
        f"None of the photos, such as {library.entries[0].seen.name}, has an id of {layout.file}, "
        f"such as {layout.plots[0][column]} under {column}, in its name, folder, comment or tag. A "
        "number that a camera may have written is never taken for one. Choose another column with "
        '--plot-id, or say where the id is with --name-pattern, such as "*_{plot}".',
        "no_ids",
        library.entries[0].seen.name,
        layout.plots[0][column],
        column,
    )


def spread_over(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items[:: -(-len(items) // most) or 1]


def _searchable(library: Library) -> list[Entry]:
    if not library.matcher or library.matcher.layout.kind == "photos":
        return []
    return [x for x, y in library.matches.items() if x.seen.kind != "mosaic" and not y.listed]


def _read(library: Library, entries: Sequence[Entry], locate: Locate) -> list[CodesRead]:
    def read(entry: Entry) -> CodesRead | None:
        from wheatdet.data.images.codes import codes_in, read_codes  # OpenCV is slow to import
        from wheatdet.walks.video import opening_frames

        with suppress(ImageError):
            if path := locate(entry):
                is_open = library.matches[entry].plot is None  # its tag is its only clue
                if entry.seen.kind == "video":
                    found = (codes_in(Image.fromarray(x), is_open) for x in opening_frames(path))
                    return CodesRead(entry.seen.photo, next(filter(None, found), []))
                return CodesRead(entry.seen.photo, read_codes(path, entry.seen.page or 0, is_open))
        return None

    todo = [x for x in entries if library.identity(x.seen.photo) not in library.codes]
    return list(filter(None, thread_map(read, todo, min(usable_cores(), 4), "Reading tags")))


def _name_a_plot(library: Library, found: Sequence[CodesRead]) -> bool:
    if not library.matcher:
        return False
    coded = [
        [Clues("", 0, codes=x)] for x in (*library.codes.values(), *(y.codes for y in found)) if x
    ]
    matches = library.matcher.match(coded)
    return any(x.plot is not None or (x.reason and x.reason.code in _AMBIGUOUS) for x in matches)
