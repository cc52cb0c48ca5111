"""What a photo's path and tags say of its date, and of what kind of photo it is."""

import datetime
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wheatdet.data.images.clues import Tags
from wheatdet.data.names import stem, words
from wheatdet.trials.dates import date_in, is_iso, timestamp_spans
from wheatdet.trials.ids import fold
from wheatdet.trials.layouts.roles import SITES
from wheatdet.walks.container import VIDEO_SUFFIXES

_FOLDERS_OF_A_DAY = re.compile(r"(?<![^/])(20\d\d)/(\d\d)/(\d\d)(?![^/])")
_OCCASIONS = SITES | {"week", "visit", "day"}
_SOWN = (60, 300)  # a folder dated so many days before its photos is named after the sowing


class Clues(NamedTuple):
    path: str
    depth: int  # how many of its folders the user gave; those above say nothing of plot or date
    tags: Tags = Tags()
    codes: Sequence[str] = ()
    photo: str = ""  # the file's id

    @property
    def stem(self) -> str:
        name = self.path.rpartition("/")[2]
        return name[:-4] if name[-4:].lower() in VIDEO_SUFFIXES else stem(name)

    @property
    def folders(self) -> tuple[str, ...]:
        """Nearest first."""
        return _folders(self.path.rpartition("/")[0], self.depth)

    @property
    def all_folders(self) -> tuple[str, ...]:
        return _folders(self.path.rpartition("/")[0], len(self.path))


class Dating(NamedTuple):
    date: str = ""
    rival: str = ""  # what the camera's clock or an earlier folder said
    words: frozenset[str] = frozenset()  # beside the date, in the name of the folder that gave it


def date_after(history: Sequence[Clues], ids: Sequence[str] = ()) -> Dating:
    """Newest first. A mended date counts, but a move into "backup 2026-07-01" does not."""
    now = _date_of(history[-1], ids)
    for clues in history[-2::-1]:
        new = _date_of(clues, ids)
        if new.date and new.date != now.date and (not now.date or new.words <= now.words):
            now = new._replace(rival=new.rival or (now.date if is_iso(now.date) else ""))
    return now


def _date_of(clues: Clues, ids: Sequence[str]) -> Dating:
    """By its name, its folders or the camera's clock."""
    name = clues.stem
    for text in ids:  # an id may look like a date
        name = fold(name).replace(fold(text), "", 1) if _date_in(text) else name
    named, clock = (x if was_set(x) else "" for x in (date_in(name), _date_in(clues.tags.taken)))
    if name.startswith("PXL_") and clock:  # a Pixel phone names its photos in UTC
        named = clock
    if is_iso(named):
        return Dating(named)
    folders = [(x, name) for name in clues.folders if (x := _date_in(name))]
    date, folder = next((x for x in folders if is_iso(x[0])), ("", ""))
    if date and not (is_iso(clock) and _SOWN[0] < days_between(date, clock) < _SOWN[1]):
        return Dating(date, clock if is_iso(clock) else "", kind_of(folder))
    return Dating(next(filter(None, (clock, named, *(x for x, _ in folders))), ""))


@lru_cache(4096)
def kind_of(text: str) -> frozenset[str]:
    """Its words, without dates, and without the numbers of cards, cameras or quadrats."""
    for start, end in reversed(timestamp_spans(text)):
        text = f"{text[:start]} {text[end:]}"
    spaced = re.sub(rf"\b({'|'.join(_OCCASIONS)}) 0*(?=\d)", r"\1", " ".join(words(text)))
    return frozenset(x for x in spaced.split() if not x.isdigit())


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
