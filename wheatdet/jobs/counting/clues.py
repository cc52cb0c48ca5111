"""Reading from photos only what matching them to plots needs: codes are slow to find."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wheatdet.counting.rows import ImageRow
from wheatdet.data.images.clues import read_codes, read_tags
from wheatdet.data.images.reading import ImageError
from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.jobs.parallel import Item, thread_map
from wheatdet.results.journal import Journal
from wheatdet.trials.layout import Layout
from wheatdet.trials.matching import Matches, match_photos

_PROBED = 6


def with_tags(files: Sequence[Path]) -> list[ImageRow]:
    """Rows for photos that are not counted yet."""
    return [
        ImageRow(path=x, tagged_plot=plot, taken=taken)
        for x in files
        for plot, taken in [read_tags(x)]
    ]


def try_layout(layout: Layout, files: Sequence[Path], roots: Sequence[str]) -> tuple[Matches, bool]:
    """Before the long work. Also whether tags in the pictures will add to the matches."""
    photos = [ImageRow(path=x) for x in files] if layout.kind == "photos" else with_tags(files)
    matches = match_photos(layout, photos, roots)
    open_ = [x for x, match in zip(photos, matches.of_photos, strict=True) if match.plot is None]
    coded = 2 * len(open_) > len(photos) and layout.kind != "photos"
    coded = coded and _any_names_a_plot(
        layout, [_with_codes(x, x.path) for x in spread_over(open_, 2 * _PROBED)]
    )
    if not coded:
        require_matches(layout, photos, matches)
    return matches, coded


def with_codes(
    layout: Layout,
    photos: list[ImageRow],
    roots: Sequence[str],
    journal: Journal,
    locate: Callable[[Path], Path],
) -> tuple[list[ImageRow], Matches]:
    """Of the photos without a plot; and of all, if a few show that the trial uses tags."""
    if layout.kind == "photos":
        return photos, match_photos(layout, photos, roots)
    photos = [
        replace(x, codes=journal.value(f"codes {x.picture}"))
        if f"codes {x.picture}" in journal
        else x
        for x in photos
    ]
    before = match_photos(layout, photos, roots)
    matches = before.of_photos
    readable = [
        i
        for i, x in enumerate(photos)
        if x.picture and not x.is_mosaic and matches[i].by != "the export"
    ]

    def read(indices: Sequence[int]) -> None:
        todo = [i for i in indices if photos[i].codes is None]
        found = thread_map(
            lambda i: _with_codes(photos[i], locate(photos[i].path)),
            todo,
            min(usable_cores(), 4),
            "Reading tags",
        )
        for index, photo in zip(todo, found, strict=True):
            photos[index] = photo
            if photo.codes is not None:
                journal.add(f"codes {photo.picture}", {"value": photo.codes})

    read([i for i in readable if matches[i].plot is None])
    read(spread_over(readable, _PROBED))
    if not _any_names_a_plot(layout, photos):
        return photos, before
    read(readable)
    return photos, match_photos(layout, photos, roots)


def require_matches(layout: Layout, photos: Sequence[ImageRow], matches: Matches) -> None:
    """A layout that fits no photo, or fits most of them twice, is a wrong call."""
    kinds = Counter((x.plot is not None, bool(x.doubt)) for x in matches.of_photos)
    matched = kinds[True, False] + kinds[True, True]
    if kinds[False, True] > matched:
        pairs = zip(photos, matches.of_photos, strict=True)
        photo, match = next((x, y) for x, y in pairs if y.plot is None and y.doubt)
        raise UserError(
            f"{kinds[False, True]} of the photos fit several plots. {photo.name}: {match.doubt}"
        )
    if matched:
        return
    if layout.kind == "photos":
        raise UserError(f"{layout.file} names none of the images to count. Are its folders right?")
    column = layout.id_columns[0]
    raise UserError(
        f"None of the photos, such as {photos[0].name}, has an id of {layout.file}, such as "
        f"{layout.plots[0][column]} under {column}, in its name, folder, comment or tag. Choose "
        "another column with --plot-id, or say where the id is with --name-pattern."
    )


def _with_codes(photo: ImageRow, file: Path) -> ImageRow:
    with suppress(ImageError):
        return replace(photo, codes=read_codes(file, photo.page or 0))
    return photo


def _any_names_a_plot(layout: Layout, photos: Sequence[ImageRow]) -> bool:
    coded = [ImageRow(path=Path("_"), codes=x.codes) for x in photos if x.codes]
    return bool(coded) and any(
        x.plot is not None or x.doubt for x in match_photos(layout, coded, []).of_photos
    )


def spread_over(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items[:: -(-len(items) // most) or 1]
