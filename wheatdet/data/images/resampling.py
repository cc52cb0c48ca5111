"""Resizing any window of a picture as if the whole picture had been resized."""

from collections.abc import Callable

import numpy as np
from PIL import Image

Size = tuple[int, int]  # width, height
Window = tuple[int, int, int, int]  # x1 y1 x2 y2


def scaled_size(size: Size, scale: float) -> Size:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resize(image: Image.Image, size: Size) -> Image.Image:
    return resize_window(reducer(image), image.size, size, (0, 0, *size))


def reducer(image: Image.Image) -> Callable[[Window, int], Image.Image]:
    def read(region: Window, factor: int) -> Image.Image:
        return image.crop(region) if factor == 1 else image.crop(region).reduce(factor)

    return read


def resize_window(
    read: Callable[[Window, int], Image.Image], stored: Size, scaled: Size, window: Window
) -> Image.Image:
    """`window` is in the `scaled` picture. `read` gives a stored region, averaged by a factor.

    Averaging whole blocks first is quick, and is what a JPEG's reduced decoding does.
    """
    if stored == scaled:
        return read(window, 1)
    step = np.divide(stored, scaled)
    factor = max(int(step.min() + 1e-3), 1)
    box = np.array(window) * np.tile(step, 2) / factor
    reach = np.ceil(2 * np.maximum(step / factor, 1))  # of the bicubic filter
    low = np.maximum(np.floor(box[:2] - reach), 0).astype(int)
    high = np.minimum(np.ceil(box[2:] + reach) * factor, stored).astype(int)
    left, top, right, bottom = np.r_[low * factor, high].tolist()
    image = read((left, top, right, bottom), factor)
    x1, y1, x2, y2 = (box - np.tile(low, 2)).clip(0, image.size * 2).tolist()
    size = (window[2] - window[0], window[3] - window[1])
    return image.resize(size, Image.Resampling.BICUBIC, (x1, y1, x2, y2))
