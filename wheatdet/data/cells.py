"""Keeping users' text as text in the tables that a spreadsheet will open."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def safe_path(path: str) -> str:
    return f"./{path}" if _FORMULA.match(path) else path


def safe_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def plain_text(cell: str) -> str:
    """Undo `safe_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
