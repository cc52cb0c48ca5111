"""Knowing a training set again wherever it has been moved."""

import hashlib
from collections.abc import Iterable

from wheatdet.data.labels.label_set import LabelledImage


def data_fingerprint(parts: Iterable[tuple[str, list[LabelledImage]]]) -> str:
    """Covers names, file sizes, boxes and the split, but not where the folder is."""
    digest = hashlib.sha256()
    for split, images in parts:
        for image in images:
            digest.update(f"{split} {image.name} {image.file.stat().st_size}".encode())
            digest.update(image.boxes.tobytes())
    return digest.hexdigest()
