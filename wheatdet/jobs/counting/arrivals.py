"""What a call's inputs change in a library: which pictures are new, have moved or have gone."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import msgspec

from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.jobs.counting.inspection import Inspected, inspect, single_bands, stamp_of
from wheatdet.jobs.inputs import find_inputs
from wheatdet.jobs.parallel import thread_map
from wheatdet.results.library import Entry, Library
from wheatdet.results.records import Gone, Input, Place, Seen
from wheatdet.results.whereabouts import Whereabouts, holds


class Arrivals:
    def __init__(
        self, paths: Sequence[Path], library: Library, where: Whereabouts, others: Collection[Path]
    ) -> None:
        """Without `paths`, the earlier ones are looked at again. `others` are no pictures."""
        self._library, self._where = library, where
        earlier = library.call.inputs if library.call else []
        self._typed = {x.path: x.typed for x in earlier if self._is_still_so(x)}
        if twin := not paths and next(filter(None, (where.twin_of(x.path) for x in earlier)), None):
            raise UserError(
                f"These results are a copy, so name the photos to count, such as {twin}.",
                "copied_photos",
                twin,
            )
        paths = paths or [x for y in earlier if (x := where.path_of(y.path)).exists()]
        found = find_inputs(paths, others, may_be_empty=bool(library.entries), videos=True)
        given = {x: where.stored(x) for x in found.given}
        self._typed = {y: x.as_posix() for x, y in given.items()} | self._typed
        self.inputs = [Input(*x) for x in self._typed.items()]

        real = {x: os.path.realpath(x) for x in {*found.within.values()}}
        self._absolute = {x: Path(real[y], x.relative_to(y)) for x, y in found.within.items()}
        stored = {x: where.relative(y) for x, y in self._absolute.items()}
        inspected = self._inspect({x: stored[x] for x in found.files})
        skipped = found.skipped | single_bands(inspected)
        before = library.call.skipped if library.call else {}
        self.skipped = {x: y for x, y in before.items() if not self._below(x, given.values())}
        self.skipped |= {stored[x]: (self._named(x, stored[x])[0], y) for x, y in skipped.items()}
        self.may_be_mosaics = any(x.bands == "unknown" for x in inspected.values())

        self.files: dict[Place, Path] = {}
        before_now = (y for x in library.entries for y in x.sightings if y.digest)
        self._digests = {x.photo.split("-")[0]: x.digest for x in before_now}
        sightings = {}
        for path, file in inspected.items():
            for seen in [] if path in skipped else self._sightings(path, stored[path], file):
                sightings[seen.place], self.files[seen.place] = seen, path
        self.gone = [Gone(x.seen.place) for x in self._gone(sightings)]
        self.seen = [x for x in sightings.values() if self._is_news(x)]
        # Known places first, or the copy of a file that was only tagged would take its row.
        self.seen.sort(key=lambda x: x.place not in library.at)

    def _inspect(self, stored: dict[Path, str]) -> dict[Path, Inspected]:
        """A file of the size and time that it had is not opened."""
        known: dict[str, list[Seen]] = defaultdict(list)
        for entry in self._library.at.values():
            known[entry.seen.path] += [entry.seen] if entry.count and not entry.gone else []

        def look(path: Path) -> Inspected:
            if not (own := known.get(stored[path])) or own[0].stamp != stamp_of(path):
                return inspect(path)
            first, pages = own[0], [x.page for x in own]
            photo = first.photo.split("-")[0]
            return Inspected(
                photo, first.digest, first.stamp, first.kind, pages, first.tags, "colour"
            )

        files = list(stored)
        return dict(zip(files, thread_map(look, files, usable_cores(), "Reading"), strict=True))

    def _sightings(self, path: Path, stored: str, file: Inspected) -> Iterator[Seen]:
        photo = file.photo or f"unknown {stored}"
        if file.digest and self._digests.setdefault(photo, file.digest) != file.digest:
            photo = f"{photo}x{file.digest}"
        name, depth = self._named(path, stored)
        parts = max(sum(x != ".." for x in stored.split("/")), depth + 1)
        clue = "/".join(self._absolute[path].parts[1:][-parts:])
        for page in file.pages:
            earlier = self._library.at.get((stored, page))
            if earlier and not file.photo:  # it may be locked, or on a drive that is away
                yield earlier.seen
                continue
            own = photo if page is None else f"{photo}-{page}"
            shown = name if page is None else f"{name}#page={page + 1}"
            shown = earlier.seen.name if earlier and not earlier.gone else shown
            read = (file.digest, file.stamp, file.kind, file.tags)
            yield Seen(stored, shown, clue, depth, own, page, *read)

    def _named(self, path: Path, stored: str) -> tuple[str, int]:
        """From the outermost folder that was ever given, as it was typed then; and its depth."""
        for folder in reversed(self._absolute[path].parents):
            if typed := self._typed.get(self._where.relative(folder)):
                below = self._absolute[path].relative_to(folder)
                return (typed / below).as_posix(), len(below.parts)
        return self._typed.get(stored, path.as_posix()), 1

    def _is_still_so(self, given: Input) -> bool:
        return not Path(given.typed).is_absolute() or self._where.stored(given.typed) == given.path

    def _below(self, stored: str, folders: Collection[str]) -> bool:
        path = self._where.path_of(stored)
        return any(self._where.relative(x) in folders for x in (path, *path.parents))

    def _is_news(self, seen: Seen) -> bool:
        entry = self._library.at.get(seen.place)
        return not entry or entry.gone or msgspec.structs.replace(entry.seen, date="") != seen

    def _gone(self, sightings: dict[Place, Seen]) -> Iterator[Entry]:
        """Also those of a folder that is left out, if all that it holds has come as a copy."""
        arrived = {x.photo for x in sightings.values() if x.place not in self._library.at}
        elsewhere = defaultdict(list)
        for entry in (x for x in self._library.at.values() if not x.gone):
            seen = entry.seen
            if now := sightings.get(seen.place):
                yield from [entry] if now.photo != seen.photo else []
                continue
            path = self._where.path_of(seen.path)
            stamp = stamp_of(path)
            if stamp and (stamp == seen.stamp or not seen.is_identified or holds(path, seen)):
                elsewhere[path.parent].append(entry)
            else:
                yield entry
        given = {x.rpartition("/")[0] for x, _ in sightings}
        for own in elsewhere.values():
            left_out = own[0].seen.path.rpartition("/")[0] not in given
            yield from own if left_out and all(x.seen.photo in arrived for x in own) else []
