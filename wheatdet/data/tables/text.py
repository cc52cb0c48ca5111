"""Text files as editors and spreadsheets save them."""

import re
from pathlib import Path
from typing import Any

import chardet

from wheatdet.errors import UserError

MAX_LABEL_BYTES = 2**30
_WESTERN = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
_OTHER_SCRIPTS = ["cp1251", "cp1253", "gb18030", "big5", "cp932", "cp949"]
# Little tells these from Windows-1252 in a short file, so they must be named.
_LOOKALIKES = ["cp1250", "cp1254"]
# The letters of each Western language that Windows-1250 lacks. ² is for square metres.
_WESTERN_ALPHABETS = ["²àèêïœùû", "²ñº", "²àèìòù", "²àãêõº", "²åæø"]


def read_text(path: Path, first_bytes: int = -1, encoding: str | None = None) -> str:
    return read_encoded(path, first_bytes, encoding)[0]


def read_encoded(path: Path, first_bytes: int = -1, encoding: str | None = None) -> tuple[str, str]:
    """The text, and its encoding: the one given, or else the likeliest."""
    if path.stat().st_size > MAX_LABEL_BYTES and first_bytes < 0:
        raise UserError(f"{path} is over the limit of {MAX_LABEL_BYTES >> 30} GiB for a text file.")
    with path.open("rb") as file:
        data = file.read(first_bytes)
    errors = "strict" if encoding else "replace"
    # Lone accents, as in Château, would as soon be taken for Greek or Cyrillic.
    likely = _WESTERN + _OTHER_SCRIPTS * bool(
        not data.isascii() and re.search(rb"[\x80-\xff]{2}", data)
    )
    guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=likely)
    encoding = encoding or guess["encoding"] or "utf-8"
    try:
        return data.decode(encoding, errors).removeprefix("\ufeff"), encoding
    except (LookupError, UnicodeError) as error:
        raise UserError(f"{path} cannot be read as {encoding}: {error}.") from None


def require_certain(path: Path, text: str, guessed: str) -> None:
    """For a table whose names go into the results, and whose encoding was not given."""
    if guessed.lower().startswith(("utf", "ascii")):
        return
    rival = chardet.detect(data := path.read_bytes(), include_encodings=[guessed, *_LOOKALIKES])
    other = rival["encoding"] or guessed
    marks = {
        x
        for x in set(text.lower())
        if x.encode("cp1252", "replace") != x.encode("cp1250", "replace")
    }
    if other.endswith("1252") and not any(marks <= set(x) for x in _WESTERN_ALPHABETS):
        other = "Windows-1250"
    for one, two in zip(text.split(), data.decode(other, "replace").split(), strict=False):
        if one != two:
            raise UserError(
                f"{path} is not saved as UTF-8, so a name could be {one} (--encoding {guessed}) or "
                f"{two} (--encoding {other}). Give the right one, or save the file as UTF-8.",
                "two_encodings",
                path,
                one,
                guessed,
                two,
                other,
            )


def read_yaml(path: Path) -> Any:
    """Every value is text. An alias is never expanded, so a small file stays small."""
    import yaml

    try:
        return yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} cannot be read as YAML: {error}") from None
