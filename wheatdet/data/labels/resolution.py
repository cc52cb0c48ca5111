"""The resolution of a picture that is to be labelled, as a comment in its file.

No label format has a place for it, and a comment survives wherever the picture is copied.
"""

import re
import zlib
from pathlib import Path

from wheatdet.data.images.reading import opened

_COMMENT = "wheatdet: {:.5g} mm per pixel at {} x {}"
_PATTERN = re.compile(r"wheatdet: (\d+(?:\.\d+)?) mm per pixel at (\d+) x (\d+)")
_PNG_HEADER_END = 33


def with_resolution(data: bytes, gsd_mm: float, size: tuple[int, int]) -> bytes:
    """A JPEG or PNG file, with its pixels as they were."""
    text = _COMMENT.format(gsd_mm, *size).encode()
    if data.startswith(b"\x89PNG"):
        chunk, at = b"tEXtcomment\0" + text, _PNG_HEADER_END
        added = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    else:  # JFIF's own segment must stay the first
        at = 4 + int.from_bytes(data[4:6]) if data[2:4] == b"\xff\xe0" else 2
        added = b"\xff\xfe" + (len(text) + 2).to_bytes(2) + text
    return data[:at] + added + data[at:]


def recorded_resolution(path: Path) -> float | None:
    """Millimetres per pixel, unless the picture has been resized or cropped since."""
    with opened(path) as image:
        comment, size = image.info.get("comment", ""), image.size
    found = _PATTERN.fullmatch(comment.decode("latin-1") if isinstance(comment, bytes) else comment)
    return float(found[1]) if found and (int(found[2]), int(found[3])) == size else None
