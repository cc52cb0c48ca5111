"""The EXIF and XMP tags in a photo's header. A tag that is absent or damaged says nothing."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from PIL.ExifTags import IFD

from wheatdet.data.images.reading import opened


@dataclass(frozen=True)
class CameraTags:
    size: tuple[int, int] = (1, 1)
    exif: dict[int, Any] = field(default_factory=dict)
    xmp: str = ""

    @classmethod
    def read(cls, path: Path | None) -> Self:
        if path is None:
            return cls()
        with opened(path) as image:
            xmp = as_text(image.info.get("xmp") or "")
            if image.format == "PNG" and "exif" not in image.info:  # looking further decodes it
                return cls(image.size, {}, xmp)
            exif = image.getexif()
            return cls(image.size, {**exif, **exif.get_ifd(IFD.Exif)}, xmp)

    def number(self, tag: int) -> float:
        """0 unless the EXIF tag is a positive number."""
        value: Any = self.exif.get(tag)
        return float(value) if hasattr(value, "__float__") and 0 < float(value) < math.inf else 0.0

    def xmp_number(self, name: str, after: str = "") -> float | None:
        """`name` is a pattern for `prefix:Name`, which may be an attribute or an element."""
        if (start := self.xmp.find(after)) < 0:
            return None
        value = (
            r"""\s*(?:=\s*["']|(?:\s[^<>]*)?>)\s*([-+]?\d{1,9}(?:\.\d*)?)(?:/([1-9]\d{0,11}))?"""
        )
        found = re.search(rf"[<\s]{name}{value}\s*[\"'<]", self.xmp[start:])
        return float(found[1]) / float(found[2] or 1) if found else None


def as_text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.replace("\0", "")
