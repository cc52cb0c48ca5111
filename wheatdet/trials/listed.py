"""Matching the photos that a table or an export lists to the files that were found."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath

from wheatdet.counting.ground import GroundScale
from wheatdet.data.names import NameIndex, first_difference, folded_parts, stem, words
from wheatdet.errors import UserError
from wheatdet.trials.layout import Layout, Listed


def match_names(
    names: Sequence[str], rows: Sequence[int], table: str, files: Sequence[str]
) -> tuple[list[str | None], set[int]]:
    """The file that each name means, and the names whose folder does not fit that file.

    A whole path from another computer cannot be expected to fit. No file may be meant twice.
    """
    index = NameIndex((path, path) for path in files)
    paths = list(map(folded_parts, names))
    folders, uses = {x for parts in paths for x in parts[:-1]}, Counter(x[-1] for x in paths)
    matched: list[str | None] = []
    first: dict[str, int] = {}
    doubtful = set()
    for place, (name, wanted) in enumerate(zip(names, paths, strict=True)):
        found, where = [], f"{table}, row {rows[place]}: {name}"
        for file in index.matches(name):
            parts = folded_parts(file)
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


def match_listed(
    layout: Layout, histories: Sequence[Sequence[str]]
) -> list[tuple[Listed | None, bool]]:
    """Each photo's entry, and whether it is in another folder than that says.

    A photo has a path for each place where it has been, the newest first.
    """
    found: list[tuple[Listed | None, bool]] = [(None, False)] * len(histories)
    if layout.kind == "export":  # copying from a phone may change the punctuation of a name
        entries = defaultdict(list)
        for entry in layout.listed:
            entries[_bare(entry.image)].append(entry)
        sure = {name: own[0] for name, own in entries.items() if len({x.plot for x in own}) == 1}
        return [
            (next(filter(None, (sure.get(_bare(x)) for x in y)), None), False) for y in histories
        ]
    left = layout.listed
    for age in range(max(map(len, histories), default=0) if left else 0):
        holders = defaultdict(list)
        for index, paths in enumerate(histories):
            if age < len(paths) and (not found[index][0] or found[index][1]):
                holders[paths[age]].append(index)
        names, rows = [x.image for x in left], [x.row for x in left]
        files, doubtful = match_names(names, rows, layout.file, list(holders))
        for place, (entry, file) in enumerate(zip(left, files, strict=True)):
            for index in holders[file] if file else []:
                found[index] = (entry, place in doubtful)
        left = [x for n, x in enumerate(left) if not files[n] or n in doubtful]
    return found


def listed_scale(layout: Layout, entry: Listed, given: GroundScale) -> GroundScale:
    if not entry.scale:
        return given
    try:
        scale = GroundScale(**entry.scale)  # type: ignore[arg-type]
        if given and given != scale:
            raise UserError(
                f"its {scale} conflicts with the option's {given}. Leave out the "
                "option, or rename the column if it describes the plot and not the photo."
            )
    except UserError as error:
        raise UserError(f"{layout.file}, row {entry.row}: {error}") from None
    return scale


def _bare(path: str) -> tuple[str, ...]:
    return tuple(words(stem(path.rpartition("/")[2])))
