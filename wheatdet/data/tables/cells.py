"""Keeping users' text as text in the tables that a spreadsheet will open."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def safe_path(path: str) -> str:
    return f"./{path}" if _FORMULA.match(path) else path


def safe_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def plain_text(cell: str) -> str:
    """Undo `safe_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def whole(cell: str) -> str:
    """pandas writes 7 as 7.0 in a column with gaps."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def as_csv(
    rows: Iterable[Iterable[object]], is_start: bool = True, with_mark: bool = False
) -> bytes:
    """Excel takes UTF-8 for the local code page, unless the file starts with a byte-order mark."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    data = text.getvalue().encode(errors="backslashreplace")
    return BOM_UTF8 + data if with_mark or (is_start and not data.isascii()) else data
