"""Finding known ids, whole, in the name of a photo or a folder."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wheatdet.trials.dates import timestamp_spans

_PLOT = "plot parcelle parcela parzelle p".split()
_TOKEN = re.compile(rf"(?:{'|'.join(_PLOT)})(?=\d)|[^\W_]+")
_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
# A number after one of these counts something else.
_COUNTED = set(
    """block cam camera col column copy day dsc dscf dscn dji flight frame gopr image img mg no pass
    photo pic picture q quadrat range rep row sample scan shot site trial visit week""".split()
)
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

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = list(map(fold, ids))
        self._plots: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for plot, text in enumerate(self._ids):
            if key := tuple(token.key for token in _tokens(text)):
                self._plots[key].append(plot)
        self._lengths = sorted(set(map(len, self._plots)))

    def equal_to(self, text: str) -> tuple[int, ...]:
        key = tuple(token.key for token in _tokens(fold(text)))
        return self._closest(key, fold(text).strip())

    def within(self, name: str, is_folder: bool = False) -> list[Hit]:
        """The ids in a name, but for those that are part of a longer one, a date or a counter."""
        name, is_field_book = _FIELD_BOOK.subn("", fold(name))
        tokens = _tokens(name)
        keys, hits = [token.key for token in tokens], []
        for length in self._lengths:
            for first in range(len(tokens) - length + 1):
                if (key := tuple(keys[first : first + length])) not in self._plots:
                    continue
                start, end = tokens[first].start, tokens[first + length - 1].end
                hit = Hit(self._closest(key, name[start:end]), start, end, "".join(key).isdigit())
                before = keys[first - 1] if first else ""
                at_an_end = first == 0 or first + length == len(tokens)
                if not hit.is_number or (at_an_end if is_field_book else before in _PLOT):
                    hits.append(hit._replace(is_number=hit.is_number and before not in _PLOT))
                elif (
                    not is_field_book
                    and before not in _COUNTED
                    and (length == len(tokens) or not is_folder)
                ):
                    hits.append(hit)
        if not hits:
            return []
        masked = [*timestamp_spans(name), *(x.span() for x in _NOT_IDS.finditer(name))]
        hits = outermost(hits, [*masked, *((x.start, x.end) for x in hits)])
        return [x for x in hits if not x.is_number] or hits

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
