"""Which bands of a raster are red, green and blue, by the names that its maker gave them."""

import re
from collections.abc import Sequence

from wheatdet.data.names import words

COLOURS = ("red", "green", "blue")
_NANOMETRES = {"blue": (440, 500), "green": (520, 580), "red": (620, 690), "other": (300, 15000)}
_UNSEEN = re.compile(r"edge|infra|\b(nir|re|ir|lwir|swir|thermal|pan|panchro\w*|coastal|ndvi)\b")


def colours_named(descriptions: Sequence[str | None]) -> list[str]:
    """For each band one of COLOURS, "other", or "" where its name does not say."""
    return [_colour(words(description or "")) for description in descriptions]


def _colour(parts: list[str]) -> str:
    if _UNSEEN.search(" ".join(parts)):
        return "other"
    for colour in COLOURS:
        if colour in parts or parts == [colour[0]]:
            return colour
    wavelengths = [int(part) for part in parts if part.isdecimal()]
    fits = (
        x for x, (low, high) in _NANOMETRES.items() if any(low <= n <= high for n in wavelengths)
    )
    return next(fits, "") if "nm" in parts or len(parts) == 1 else ""
