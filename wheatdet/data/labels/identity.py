"""Knowing a picture, or a whole training set, again wherever it has been moved."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from wheatdet.data.labels.label_set import LabelledImage

_SAMPLED_BYTES = 2**16


def picture_id(path: Path) -> str:
    """From the file's size, start, middle and end, so that a large set is not read whole."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in (0, size // 2, max(size - _SAMPLED_BYTES, 0)):
            file.seek(start)
            digest.update(file.read(_SAMPLED_BYTES))
    return digest.hexdigest()[:16]


def data_fingerprint(parts: Iterable[tuple[str, list[LabelledImage]]]) -> str:
    """Covers names, file sizes, boxes and the split, but not where the folder is."""
    digest = hashlib.sha256()
    for split, images in parts:
        for image in images:
            digest.update(f"{split} {image.name} {image.file.stat().st_size}".encode())
            digest.update(image.boxes.tobytes())
    return digest.hexdigest()
