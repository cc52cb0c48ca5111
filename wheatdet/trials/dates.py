"""Dates in names and cells. One that could be day-first or month-first is never guessed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*"
_YEAR = r"((?:19|20)\d\d)"
_YEAR_FIRST = re.compile(
    rf"(?<!\d){_YEAR}(?:([-_./: ])(\d\d?)\2(\d\d?)(?!\d)|(\d\d)(\d\d)(?=(?:\d{{6}})?(?!\d)))"
)
_YEAR_LAST = re.compile(rf"(?<!\d)(\d\d?)([-_./])(\d\d?)\2{_YEAR}(?!\d)")
_IN_WORDS = re.compile(
    rf"(?<!\d)(?:(\d\d?)[-_. ]*{_MONTH}|{_MONTH}[-_. ]*(\d\d?)(?!\d))[-_., ]*{_YEAR}(?!\d)", re.I
)
_TIME = r"(?:[-_ t]?\d\d([-_:.]?)\d\d(?:\1\d\d(?:[.,]?\d{3})?)?(?:z|[+-]\d\d[_:]\d\d)?(?!\d))?"
_TIME_AFTER = re.compile(_TIME, re.I)


@lru_cache(4096)
def is_iso(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text) and _iso(*text.split("-")))


def date_in(text: str, day_first: bool | None = None) -> str:
    """The last date in the text, as ISO; as it is written if its order is in doubt; or empty."""
    found = _dates(text, day_first)
    return found[-1][2] if found else ""


def past_day(typed: str) -> str:
    """Empty unless a photo can have been taken on it. A day's leeway is for time zones."""
    day = date_in(typed)
    return day if is_iso(day) and day <= str(date.today() + timedelta(1)) else ""


def timestamp_spans(text: str) -> list[tuple[int, int]]:
    """Where the dates are, each with the time of day after it."""
    spans = []
    for start, end, _ in _dates(text, None):
        time = _TIME_AFTER.match(text, end)
        spans.append((start, time.end() if time else end))
    return spans


def column_dates(cells: Sequence[str]) -> list[str]:
    """A day above 12 in any cell settles the order for all. Other text stays as it is."""
    parts = [x for cell in cells if (x := _YEAR_LAST.search(cell))]
    orders = {int(x[1]) > 12 for x in parts if max(int(x[1]), int(x[3])) > 12}
    day_first = orders.pop() if len(orders) == 1 else None
    return [date_in(cell, day_first) or _from_serial(cell) for cell in cells]


def _from_serial(cell: str) -> str:
    """Excel's number for a day of this century, which shows once a cell loses its format."""
    if not (found := re.fullmatch(r"(3[7-9]\d{3}|[4-6]\d{4})([.,]\d+)?", cell)):
        return cell
    return (date(1899, 12, 30) + timedelta(int(found[1]))).isoformat()


def _dates(text: str, day_first: bool | None) -> list[tuple[int, int, str]]:
    found = []
    for x in _YEAR_FIRST.finditer(text):
        found.append((*x.span(), _iso(x[1], x[3] or x[5], x[4] or x[6])))
    if any(iso for _, _, iso in found):  # what comes before it is no day and month
        return [x for x in found if x[2]]
    for x in _IN_WORDS.finditer(text):
        month = _MONTHS.index((x[2] or x[3]).lower()) + 1
        found.append((*x.span(), _iso(x[5], month, x[1] or x[4])))
    for x in _YEAR_LAST.finditer(text):
        readings = {True: _iso(x[4], x[3], x[1]), False: _iso(x[4], x[1], x[3])}
        order = True if x[2] == "." else day_first
        possible = set(readings.values() if order is None else [readings[order]]) - {""}
        found.append((*x.span(), x[0] if len(possible) > 1 else "".join(possible)))
    return sorted(x for x in found if x[2])


def _iso(year: str, month: str | int, day: str) -> str:
    with suppress(ValueError):
        return date(int(year), int(month), int(day)).isoformat()
    return ""
