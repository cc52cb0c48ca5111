"""Matching the photos that a table or an export lists to the files that were found."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from wheatdet.counting.ground import GroundScale
from wheatdet.data.names import NameIndex, first_difference, folded_parts, stem, words
from wheatdet.errors import UserError
from wheatdet.trials.layout import Layout, Listed


def match_names(
    names: Sequence[str], rows: Sequence[int], table: str, files: Sequence[Path]
) -> tuple[list[Path | None], set[int]]:
    """The file that each name means, and the names whose folder does not fit that file.

    A whole path from another computer cannot be expected to fit. No file may be meant twice.
    """
    index = NameIndex((path.as_posix(), path) for path in files)
    paths = list(map(folded_parts, names))
    folders, uses = {x for parts in paths for x in parts[:-1]}, Counter(x[-1] for x in paths)
    matched: list[Path | None] = []
    first: dict[Path, int] = {}
    doubtful = set()
    for place, (name, wanted) in enumerate(zip(names, paths, strict=True)):
        found, where = [], f"{table}, row {rows[place]}: {name}"
        for file in index.matches(name):
            parts = folded_parts(file.as_posix())
            if depth := first_difference(parts, wanted):
                if parts[-depth] in folders or (depth == 2 and uses[wanted[-1]] > 1):
                    continue  # the table tells these folders apart
                if not PureWindowsPath(name).anchor:
                    doubtful.add(place)
            found.append(file)
        if len(found) > 1:
            raise UserError(f"{where} could be {found[0]} or {found[1]}. Add its folder.")
        if found and first.setdefault(found[0], place) != place:
            raise UserError(f"{where} is already in row {rows[first[found[0]]]}.")
        matched.append(found[0] if found else None)
    return matched, doubtful


def match_listed(layout: Layout, files: Sequence[Path]) -> tuple[dict[Path, Listed], set[Path]]:
    """Each listed file's entry, and the files that are in another folder than it says."""
    if layout.kind == "export":  # copying from a phone may change the punctuation of a name
        entries = defaultdict(list)
        for entry in layout.listed:
            entries[tuple(words(stem(entry.image)))].append(entry)
        named = {x: entries.get(tuple(words(stem(x.name))), []) for x in files}
        return {x: y[0] for x, y in named.items() if len({z.plot for z in y}) == 1}, set()
    names, rows = [x.image for x in layout.listed], [x.row for x in layout.listed]
    found, doubtful = match_names(names, rows, layout.file, files) if names else ([], set())
    return (
        {file: entry for file, entry in zip(found, layout.listed, strict=True) if file},
        {file for place, file in enumerate(found) if file and place in doubtful},
    )


def listed_scales(
    layout: Layout, files: Sequence[Path], given: GroundScale
) -> dict[Path, GroundScale]:
    scales = {}
    for file, entry in match_listed(layout, files)[0].items():
        if not entry.scale:
            continue
        try:
            scales[file] = GroundScale(**entry.scale)  # type: ignore[arg-type]
            if given not in (GroundScale(), scales[file]):
                raise UserError(
                    f"its {scales[file]} conflicts with the option's {given}. Leave out the "
                    "option, or rename the column if it describes the plot and not the photo."
                )
        except UserError as error:
            raise UserError(f"{layout.file}, row {entry.row}: {error}") from None
    return scales
