"""Pictures that can be read window by window, at any scale."""

import threading
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from wheatdet.data import images
from wheatdet.data.resampling import Window, reducer, resize_window, scaled_size
from wheatdet.errors import UserError

Pixels = tuple[np.ndarray, np.ndarray | None]  # RGB, and which pixels are valid (None: all)


class Source(Protocol):
    size: tuple[int, int]  # upright (width, height)
    path: Path | None
    gsd_mm: float | None  # if the picture knows its own
    to_stored: np.ndarray  # x and y factors from `size` to the file's pixels

    def read(self, scale: float, window: Window) -> Pixels:
        """`window` is in the picture once it is resized by `scale`."""

    def valid_share(self, scale: float) -> float: ...


class Photo:
    """A file, PIL image or array, decoded once and no larger than the scale needs."""

    gsd_mm: float | None = None
    to_stored = np.ones(2)

    def __init__(self, image: Path | Image.Image | np.ndarray) -> None:
        self._lock = threading.Lock()
        self._decoded: dict[int, Image.Image] = {}
        self.path = image if isinstance(image, Path) else None
        if isinstance(image, Path):
            self.size = images.upright_size(image)
        else:
            self._decoded[1] = images.to_rgb(_as_pil(image))
            self.size = self._decoded[1].size

    def read(self, scale: float, window: Window) -> Pixels:
        image = self._decode(scale)
        scaled = scaled_size(self.size, scale)
        return images.split_alpha(resize_window(reducer(image), image.size, scaled, window))

    def valid_share(self, scale: float) -> float:
        """The share of the picture that is not transparent."""
        image = self._decode(scale)
        if image.mode != "RGBA":
            return 1.0
        return sum(image.getchannel("A").histogram()[128:]) / (image.width * image.height)

    def _decode(self, scale: float) -> Image.Image:
        if self.path is None:
            return self._decoded[1]
        shrink = images.shrink_for(scale)
        with self._lock:
            if shrink not in self._decoded:
                image = images.read_image(self.path, scale)
                self._decoded[shrink] = image
                if shrink > 1 and image.size == self.size:  # it only decodes whole
                    self._decoded = dict.fromkeys((1, 2, 4, 8), image)
            return self._decoded[shrink]


def _as_pil(image: Image.Image | np.ndarray) -> Image.Image:
    if isinstance(image, Image.Image):
        return image
    values = np.asarray(image)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if (
        values.dtype.kind not in "uif"
        or not values.size
        or values.shape[2:] not in ((), (3,), (4,))
    ):
        raise UserError(f"An image array must be (H, W), (H, W, 3) or (H, W, 4): {values.shape}.")
    if values.ndim < 2:
        raise UserError("An image must be a path, a PIL image or an array with rows and columns.")
    return Image.fromarray(images.to_8_bit(values))
