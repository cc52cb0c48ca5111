"""Decoded images in one block of memory, which every loader process shares."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from wheatdet.data.images.reading import read_scaled
from wheatdet.data.images.resampling import Size

_SHARED_MEMORY = Path("/dev/shm")  # a container's may be tiny, and overfilling it kills a process


class ImageCache:
    """Each image that fits has its place from the start, so processes need no lock."""

    def __init__(self, sizes: Mapping[Path, Size], most_bytes: float, shared: bool) -> None:
        if shared and _SHARED_MEMORY.is_dir():
            most_bytes = min(most_bytes, shutil.disk_usage(_SHARED_MEMORY).free / 2)
        self._places: dict[Path, tuple[int, Size]] = {}
        used = 0
        for path, (width, height) in sizes.items():
            if (end := used + 1 + 3 * width * height) <= most_bytes:
                self._places[path], used = (used, (width, height)), end
        self.memory = torch.from_numpy(np.zeros(used, np.uint8))
        if shared:
            self.memory.share_memory_()

    def read(self, path: Path, scale: float) -> np.ndarray:
        if path not in self._places:
            return read_scaled(path, scale)
        start, (width, height) = self._places[path]
        place = self.memory.numpy()[start : start + 1 + 3 * width * height]
        pixels = place[1:].reshape(height, width, 3)
        if not place[0]:  # the first byte says that the rest is filled
            pixels[:] = read_scaled(path, scale)
            place[0] = 1
        return pixels
