"""Matching the photos that a table or an export lists to the files that were found."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath

from wheatdet.counting.ground import GroundScale
from wheatdet.data.names import NameIndex, first_difference, folded_parts, stem, words
from wheatdet.errors import UserError
from wheatdet.trials.clues import Clues, date_after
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
    layout: Layout, histories: Sequence[Sequence[Clues]]
) -> list[tuple[Listed | None, bool]]:
    """Each photo's row, and whether it is in another folder than that says."""
    if layout.kind == "export":  # copying from a phone may change the punctuation of a name
        entries = defaultdict(list)
        for entry in layout.listed:
            entries[_bare(entry.image)].append(entry)
        sure = {name: own[0] for name, own in entries.items() if len({x.plot for x in own}) == 1}
        named = ((sure.get(_bare(x.path)) for x in own) for own in histories)
        return [(next(filter(None, x), None), False) for x in named]
    by_photo = {x.photo: x for x in layout.listed if x.photo}
    kept = [next((by_photo[x.photo] for x in y if x.photo in by_photo), None) for y in histories]
    found = [(x, False) for x in kept]
    open_ = {n for n, x in enumerate(kept) if not (x and x.displaced)}
    left = _by_name([x for x in layout.listed if not x.photo])
    for age in range(max(map(len, histories), default=0) if left else 0):
        holders = defaultdict(list)
        for index in (x for x in open_ if age < len(histories[x])):
            holders[histories[index][age].path].append(index)
        names, rows = [x[0].image for x in left], [x[0].row for x in left]
        files, doubtful = match_names(names, rows, layout.file, sorted(holders))
        for place, (own, file) in enumerate(zip(left, files, strict=True)):
            for index in holders[file] if file else []:
                dated = (x for x in own if x.date == date_after(histories[index]).date)
                found[index] = (next(dated, None) if own[1:] else own[0], place in doubtful)
                open_ -= set() if place in doubtful else {index}
        left = [x for n, x in enumerate(left) if not files[n] or n in doubtful]
    return found


def _by_name(rows: Sequence[Listed]) -> list[list[Listed]]:
    """A name may have a row for each date. Any other repeat stands alone, to be refused."""
    groups: dict[tuple[str, int], list[Listed]] = {}
    for row in rows:
        is_repeat = any(not x.date or x.date == row.date for x in groups.get((row.image, 0), []))
        groups.setdefault((row.image, row.row if is_repeat else 0), []).append(row)
    return list(groups.values())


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
