"""Knowing a photo again wherever it has been moved."""

import hashlib
from pathlib import Path

_SAMPLED_BYTES = 2**16
_MOST_SAMPLES = 2048


def photo_id(path: Path) -> str:
    """From the file's size, start, middle and end, so that a large set is not read whole."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in (0, size // 2, max(size - _SAMPLED_BYTES, 0)):
            file.seek(start)
            digest.update(file.read(_SAMPLED_BYTES))
    return digest.hexdigest()[:16]


def content_digest(path: Path) -> str:
    """Tells apart files that `photo_id` does not, such as two mosaics with the same blank parts.

    It covers all of a file up to 128 MiB, and as much of a larger one, evenly spread.
    """
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, size, max(size // _MOST_SAMPLES, _SAMPLED_BYTES)):
            file.seek(start)
            digest.update(file.read(_SAMPLED_BYTES))
    return digest.hexdigest()[:12]
