"""Which edits are a subject's own: an edit follows its picture, and reaches no other."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from wheatdet.results.corrections import Edit, Target, standing
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.records import EditBound

WHOLE_PICTURE, ONLY_THIS_COPY = "picture", "copy"  # what an exclusion is of


def target_of(library: Library, subject: Subject) -> Target:
    seen = subject.entry.seen
    photo = seen.photo if seen.is_identified else ""
    return Target(seen.name, photo, subject.moment or library.plot_key(subject.region).label)


def edits_by_subject(
    library: Library, edits: Sequence[Edit]
) -> tuple[dict[Subject, list[Edit]], list[str]]:
    """Also the images whose edits fit nothing in the library."""
    by_target: dict[Target, list[Edit]] = defaultdict(list)
    for edit in edits:
        bound = None if edit.target.picture else library.bound.get((edit.number, edit.target.image))
        by_target[edit.target._replace(picture=bound.photo) if bound else edit.target].append(edit)
    labels: list[str] = library.layout.labels if library.layout else []
    regions = {x: n for n, x in enumerate(labels)}
    own: dict[Subject, list[Edit]] = defaultdict(list)
    names, unplaced = _Names(library), []
    for target, its in by_target.items():
        copies = [x for x in library.entries_of(target.picture) if x.count or not x.gone]
        if not copies and (entry := names.find(target)):
            copies = library.entries_of(entry.seen.photo)
        frames = {x.moment: x.frame for x in library.frames_of(copies[0])} if copies else {}
        frame = frames.get(target.region)
        region = regions.get(target.region, -1) if target.region and frame is None else None
        if not copies or Subject(copies[0], region, frame) not in library.subjects_of(copies[0]):
            # A mosaic that is seen plot by plot still has a place of its own among its copies.
            placing = (x for x in its if x.action == "undo" or not _is_shared(x))
            kept = list(placing) if copies and region is None else []
            unplaced += [target.image] if set(standing(its)) - set(kept) else []
            if not (its := kept):
                continue
        size = copies[0].count.size if copies[0].count else None
        if outside := [
            x for x in its if _needs_frame(x, frames, frame) or (size and _lies_outside(x, size))
        ]:
            its = [x for x in its if x not in outside]
            unplaced.append(target.image)
        named = min(copies, key=lambda x: _age_of(target.image, x))
        for entry in copies:
            own[Subject(entry, region, frame)] += [
                x for x in its if entry is named or _is_shared(x)
            ]
    return {x: sorted(y, key=lambda edit: edit.number) for x, y in own.items() if y}, unplaced


def newly_bound(library: Library, edits: Sequence[Edit]) -> list[EditBound]:
    """A name may pass to another picture, so each typed edit is tied to the one it names now."""
    typed = (x for x in edits if not x.target.picture)
    names, loose = (
        _Names(library),
        [x for x in typed if (x.number, x.target.image) not in library.bound],
    )
    entries = ((x, names.find(x.target)) for x in loose)
    return [
        EditBound(x.number, x.target.image, y.seen.photo)
        for x, y in entries
        if y and y.seen.is_identified
    ]


def _lies_outside(edit: Edit, size: tuple[int, int]) -> bool:
    boxes = (x.box for x in edit.steps if x.action == "add")
    return any(
        not (0 <= x[0] + x[2] <= 2 * size[0] and 0 <= x[1] + x[3] <= 2 * size[1]) for x in boxes
    )


def _needs_frame(edit: Edit, frames: Collection[str], frame: int | None) -> bool:
    """A video's heads are its frames'; its plot and date are its own."""
    is_placing = edit.action in ("plot", "date", "distinct")
    is_either = edit.action in ("exclude", "include", "undo")
    return bool(frames) and not is_either and is_placing != (frame is None)


def _is_shared(edit: Edit) -> bool:
    """Copies of one file have the same heads, but each has a place of its own."""
    if edit.action in ("exclude", "include"):
        return edit.steps[0].value == WHOLE_PICTURE
    return edit.action not in ("plot", "date", "distinct")


def _age_of(name: str, entry: Entry) -> tuple[int, int]:
    """How long ago it had this name, or at least its last part."""
    file_name = name.rpartition("/")[2]
    ages = (
        (x.name != name, n) for n, x in enumerate(entry.sightings) if x.name.endswith(file_name)
    )
    return min(ages, default=(2, 0))


class _Names:
    """For edits without a picture's id: those typed by hand, and those of counts of 0.1.0."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._by_file: dict[str, list[Entry]] = defaultdict(list)

    def find(self, target: Target) -> Entry | None:
        if not self._by_file:
            for entry in self._library.entries:
                for name in {x.name.rpartition("/")[2] for x in entry.sightings}:
                    self._by_file[name].append(entry)
        name = target.image.replace("\\", "/").removeprefix("./")
        entries = self._by_file.get(name.rpartition("/")[2], [])
        if target.picture:
            entries = [x for x in entries if not x.seen.is_identified]
        if exact := [x for x in entries if any(y.name == name for y in x.sightings)]:
            return min(exact, key=lambda x: (x.gone, _age_of(name, x)))
        ending = [
            x
            for x in entries
            if any(f"/{a}".endswith(f"/{b}") for a, b in ((name, x.seen.clue), (x.seen.clue, name)))
        ]
        return ending[0] if len(ending) == 1 else None
