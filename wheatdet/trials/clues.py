"""What a photo's path and tags say of its date, and of what kind of photo it is."""

import datetime
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wheatdet.data.images.clues import Tags
from wheatdet.data.names import stem
from wheatdet.trials.dates import date_in, is_iso
from wheatdet.trials.ids import fold

_FOLDERS_OF_A_DAY = re.compile(r"(?<![^/])(20\d\d)/(\d\d)/(\d\d)(?![^/])")
_SOWN = (60, 300)  # a folder dated so many days before its photos is named after the sowing


class Clues(NamedTuple):
    path: str
    depth: int  # how many of its folders the user gave; those above say nothing of plot or date
    tags: Tags = Tags()
    codes: Sequence[str] = ()

    @property
    def stem(self) -> str:
        return stem(self.path.rpartition("/")[2])

    @property
    def folders(self) -> tuple[str, ...]:
        """Nearest first."""
        return _folders(self.path.rpartition("/")[0], self.depth)

    @property
    def all_folders(self) -> tuple[str, ...]:
        return _folders(self.path.rpartition("/")[0], len(self.path))


def date_of(clues: Clues, ids: Sequence[str] = ()) -> tuple[str, str]:
    """By its name, its folders or the camera's clock; and the clock's, if a folder overrules it."""
    name = clues.stem
    for text in ids:  # an id may look like a date
        name = fold(name).replace(fold(text), "", 1) if _date_in(text) else name
    named, clock = (x if was_set(x) else "" for x in (date_in(name), _date_in(clues.tags.taken)))
    if name.startswith("PXL_") and clock:  # a Pixel phone names its photos in UTC
        named = clock
    if is_iso(named):
        return named, ""
    folders = list(filter(None, map(_date_in, clues.folders)))
    folder = next(filter(is_iso, folders), "")
    if folder and not (is_iso(clock) and _SOWN[0] < days_between(folder, clock) < _SOWN[1]):
        return folder, clock if is_iso(clock) else ""
    return next(filter(None, (clock, named, *folders)), ""), ""


def days_between(first: str, second: str) -> int:
    return (datetime.date.fromisoformat(second) - datetime.date.fromisoformat(first)).days


def was_set(date: str) -> bool:
    """A camera that has lost the time starts again on a New Year's Day, mostly long ago."""
    return not (is_iso(date) and (date < "2005" or date.endswith("-01-01")))


_date_in = lru_cache(4096)(date_in)


@lru_cache(4096)
def _folders(folder: str, depth: int) -> tuple[str, ...]:
    given = "/".join(folder.split("/")[-depth:]) if depth else ""
    return tuple(filter(None, _FOLDERS_OF_A_DAY.sub(r"\1-\2-\3", given).split("/")))[::-1]
