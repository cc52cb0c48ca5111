"""Pictures that can be read window by window, at any scale."""

import threading
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from wheatdet.counting.blanks import blank_pixels, longest_run
from wheatdet.data.images import reading
from wheatdet.data.images.resampling import Size, Window, reducer, resize_window, scaled_size
from wheatdet.errors import UserError

Pixels = tuple[np.ndarray, np.ndarray | None]  # RGB, and which pixels are valid (None: all)

THUMBNAIL_SIDE = 16


class Source(Protocol):
    size: tuple[int, int]  # upright (width, height)

    def read(self, scale: float, window: Window) -> Pixels:
        """`window` is in the picture once it is resized by `scale`."""


class ImageSource(Source, Protocol):
    path: Path | None
    gsd_mm: float | None  # if the picture knows its own
    to_stored: np.ndarray  # x and y factors from `size` to the file's pixels
    unread_pages: int

    def overview(self, scale: float) -> Image.Image:
        """All of it, at any size that is cheap after reading at `scale`. RGBA if part is blank."""


def ground_of(overview: Image.Image, size: tuple[int, int]) -> tuple[float, Window]:
    """How many of the picture's pixels show ground, and the box around them."""
    if overview.mode != "RGBA":
        return size[0] * size[1], (0, 0, *size)
    valid = overview.getchannel("A").point(lambda alpha: 255 * (alpha >= 128))
    zoom = np.divide(size, overview.size)
    x1, y1, x2, y2 = (np.tile(zoom, 2) * (valid.getbbox() or 0)).round().astype(int).tolist()
    return float(valid.histogram()[255] * zoom.prod()), (x1, y1, x2, y2)


def thumbnail_of(overview: Image.Image, size: Size, scale: float | None = None) -> bytes:
    """A tiny grey copy, which every copy of the picture shares.

    Stored ones are compared to a level. So where the picture was decoded more coarsely than its
    `scale` asks, its blocks are still cut as they would have been.
    """
    side, asked = THUMBNAIL_SIDE, scaled_size(size, 1 / reading.shrink_for(scale or 1, size))
    if scale and asked[0] > overview.width:
        overview = overview.convert("L").resize(asked, Image.Resampling.NEAREST)
    small = overview.reduce(max(min(overview.size) // (4 * side), 1))
    return small.convert("L").resize((side, side), Image.Resampling.BILINEAR).tobytes()


class Photo:
    """A file, PIL image or array, decoded once and no larger than the scale needs."""

    gsd_mm: float | None = None
    to_stored = np.ones(2)

    def __init__(self, image: Path | Image.Image | np.ndarray, page: int | None = None) -> None:
        self._lock, self._page = threading.Lock(), page or 0
        self._decoded: dict[int, Image.Image] = {}
        self.path = image if isinstance(image, Path) else None
        self.unread_pages = 0
        if isinstance(image, Path):
            self.size = reading.upright_size(image, self._page)
            if page is None and reading.may_have_pages(image):
                self.unread_pages = len(reading.pages_of(image)) - 1
        else:
            self._decoded[1] = _without_blanks(reading.to_rgb(_as_pil(image)))
            self.size = self._decoded[1].size

    def read(self, scale: float, window: Window) -> Pixels:
        return reading.split_alpha(self.part(scale, window))

    def part(self, scale: float, window: Window) -> Image.Image:
        image = self.overview(scale)
        return resize_window(reducer(image), image.size, scaled_size(self.size, scale), window)

    def overview(self, scale: float) -> Image.Image:
        if self.path is None:
            return self._decoded[1]
        shrink = reading.shrink_for(scale, self.size)
        with self._lock:
            if (finer := max((x for x in self._decoded if x <= shrink), default=0)) and (
                finer < shrink
            ):  # averaging costs a tenth of decoding again
                self._decoded[shrink] = self._decoded[finer].reduce(shrink // finer)
            elif not finer:
                image = _without_blanks(reading.read_image(self.path, scale, self._page))
                self._decoded[shrink] = image
                if shrink > 1 and image.size == self.size:  # it only decodes whole
                    self._decoded = dict.fromkeys((1, 2, 4, 8), image)
            return self._decoded[shrink]


def canvas(source: Source, scale: float, window: Window) -> Image.Image:
    """A copy to draw on. Going through an array would cost a photo more than decoding it."""
    if isinstance(source, Photo) and (image := source.part(scale, window)).mode == "RGB":
        return image
    return Image.fromarray(source.read(scale, window)[0])


def _without_blanks(image: Image.Image) -> Image.Image:
    """A photo's fill reaches its frame, so the four sides show whether to look further."""
    width, height = image.size
    run = max(min(image.size) // 4, 48)
    sides = (
        (0, 0, width, 1),
        (0, height - 1, width, height),
        (0, 0, 1, height),
        (width - 1, 0, width, height),
    )
    lines = (np.asarray(image.crop(side)).reshape(1, -1, 3) for side in sides)
    if image.mode != "RGB" or all(longest_run(line)[0] < run for line in lines):
        return image
    blank = blank_pixels(pixels := np.asarray(image), run)
    if blank is None or blank.all():
        return image
    return Image.fromarray(np.dstack([pixels, ~blank * np.uint8(255)]))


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
    return Image.fromarray(reading.to_8_bit(values))
