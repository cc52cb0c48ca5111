"""Finding known ids, whole, in the name of a photo or a folder."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from wheatdet.trials.dates import timestamp_spans

_PLOT = "plot parcelle parcela parzelle p".split()
_TOKEN = re.compile(rf"(?:{'|'.join(_PLOT)})(?=\d)|[^\W_]+")
_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
# A number after one of these counts something else.
_COUNTED = set(
    "block col column copy day no pass q quadrat range rep row sample site trial visit week".split()
)
# No number anywhere after one of these is a person's.
_OF_A_DEVICE = set(
    """burst cam camera capture dji dsc dscf dscn flight foto frame gopr image img mg mov mvi
    photo pic picture pxl scan screenshot shot snap snapshot still timelapse vid video
    whatsapp""".split()
)
_CAMERA_NAME = re.compile(r"([a-z\d_]{4})\d{4}(?![a-z\d])")  # the form that DCF prescribes
_DAY_ALONE = 12  # characters; a longer date has a time of day, which only a device writes
_NOT_IDS = re.compile(r"\(\d+\)$|\bp\d{7}\b")  # a copy's number, and a camera's
_FIELD_BOOK = re.compile(
    r"(?:_\d+)?_\d{4}(?:-\d\d){5}$|_\d{4}-\d\d-\d\d[ _]\d\d_\d\d_\d\d\.\d{3}(?:z|[+-]\d\d_\d\d)$"
)


class Hit(NamedTuple):
    plots: tuple[int, ...]  # more than one if the id is used twice
    start: int
    end: int
    is_number: bool


class Token(NamedTuple):
    key: str
    start: int
    end: int


class IdIndex:
    """Letter case, the kind of separator and leading zeros count only where ids differ by them."""

    def __init__(self, ids: Sequence[str], known: Sequence[str] = ()) -> None:
        """`known` are texts that a person may put before an id, such as the trial's name."""
        self._known = {token.key for text in known for token in _tokens(fold(text))}
        self._ids = list(map(fold, ids))
        self._plots: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for plot, text in enumerate(self._ids):
            if key := tuple(token.key for token in _tokens(text)):
                self._plots[key].append(plot)
        self._lengths = sorted(set(map(len, self._plots)))
        self._within = cache(self._search)  # a plot's photos often differ only in their time

    def equal_to(self, text: str) -> tuple[int, ...]:
        key = tuple(token.key for token in _tokens(fold(text)))
        return self._closest(key, fold(text).strip())

    def within(self, name: str, is_folder: bool = False) -> list[Hit]:
        """The ids in a name, but for those that are part of a longer one, a date or a counter."""
        return self._within(*_FIELD_BOOK.subn("", fold(name)), is_folder)

    def _search(self, name: str, is_field_book: int, is_folder: bool) -> list[Hit]:
        tokens = _tokens(name)
        keys, hits = [token.key for token in tokens], []
        for length in self._lengths:
            for first in range(len(tokens) - length + 1):
                if (key := tuple(keys[first : first + length])) not in self._plots:
                    continue
                start, end = tokens[first].start, tokens[first + length - 1].end
                hit = Hit(self._closest(key, name[start:end]), start, end, "".join(key).isdigit())
                if first and keys[first - 1] in _PLOT:
                    hits.append(hit._replace(is_number=False))
                elif is_field_book:
                    hits += [hit] if first == 0 or first + length == len(tokens) else []
                elif hit.is_number and is_folder:
                    hits += [hit] if length == len(tokens) else []
                elif (not hit.is_number and end - start > 1) or self._is_typed(name, hit):
                    hits.append(hit)
        if is_field_book:  # only a few of its versions put the id last
            hits = [x for x in hits if x.start == 0] or hits
        if not hits:
            return []
        masked = [*timestamp_spans(name), *(x.span() for x in _NOT_IDS.finditer(name))]
        hits = outermost(hits, [*masked, *((x.start, x.end) for x in hits)])
        return [x for x in hits if not x.is_number] or hits

    def _is_typed(self, name: str, hit: Hit) -> bool:
        """Whether a bare number or letter stands where a person would put it, and no device."""
        text, camera = name[hit.start : hit.end], _CAMERA_NAME.match(name)
        padded = text[0] == "0" and self._ids[hit.plots[0]] != text
        dates = [x for x in timestamp_spans(name) if x[1] <= hit.start] if hit.start else []
        before = [
            x.key
            for x in _tokens(name)
            if x.end <= hit.start and not any(a <= x.start < b for a, b in dates)
        ]
        if _OF_A_DEVICE.intersection(before) - self._known:
            return False
        if not hit.is_number:
            return True
        is_dated = camera and any(start < camera.end() for start, _ in timestamp_spans(name))
        if camera and not (before and self._known.issuperset(before)) and not is_dated:
            return False
        if (padded and (len(text) > 3 or dates)) or any(b - a > _DAY_ALONE for a, b in dates):
            return False
        if not before or before[-1] in _COUNTED:
            return not before
        return (self._known.issuperset(before) and not before[0].isdigit()) or (
            not padded and (before[0].isdigit() or len(text) > 2)
        )

    def _closest(self, key: tuple[str, ...], text: str) -> tuple[int, ...]:
        plots = self._plots.get(key, [])
        return tuple([plot for plot in plots if self._ids[plot] == text] or plots)


def outermost(hits: Sequence[Hit], spans: Sequence[tuple[int, int]]) -> list[Hit]:
    return [
        hit
        for hit in hits
        if not any(
            a <= hit.start and hit.end <= b and b - a > hit.end - hit.start for a, b in spans
        )
    ]


def by_pattern(pattern: str, path: str) -> str:
    """The text at {plot}. `*` is any text, and the pattern ends where the name or its stem does."""
    found = _as_regex(pattern).search(fold(path))
    return found[1] if found else ""


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache
def _as_regex(pattern: str) -> re.Pattern[str]:
    """The id is the shortest text that fits."""
    before, after = (
        re.sub(r"(\\\*)+", "[^/]*" if side == 0 else "[^/]*?", re.escape(x)).replace(r"\?", "[^/]")
        for side, x in enumerate(fold(pattern).replace("\\", "/").split("{plot}"))
    )
    return re.compile(rf"(?:^|/){before}([^/]+?){after}(?:\.\w+)?$")


@lru_cache(maxsize=64)  # each name is looked up in several columns in turn
def _tokens(text: str) -> list[Token]:
    return [Token(_ZEROS.sub("", x[0]), *x.span()) for x in _TOKEN.finditer(text)]
