"""Text files as editors and spreadsheets save them."""

from pathlib import Path

from bs4.dammit import UnicodeDammit

from wheatdet.errors import UserError

MAX_LABEL_BYTES = 2**30


def read_text(path: Path, first_bytes: int = -1) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252."""
    if path.stat().st_size > MAX_LABEL_BYTES and first_bytes < 0:
        raise UserError(f"{path} is over the limit of {MAX_LABEL_BYTES >> 30} GiB for a text file.")
    with path.open("rb") as file:
        data = file.read(first_bytes)
    if not data:  # it would log a complaint
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
