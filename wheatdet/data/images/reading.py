"""The one image reader: any supported file becomes upright 8-bit RGB."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from wheatdet.data.images.resampling import resize, scaled_size
from wheatdet.errors import UserError

MAX_PIXELS = 300_000_000
MAX_FILE_BYTES = 2 * 2**30
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".bmp"}
PADDING_COLOUR = (124, 116, 104)  # ImageNet's mean, which the network sees as 0
_SUBFILE_TYPE = 254
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")

# Pillow's own limit is below a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class ImageError(UserError):
    """An image that cannot be read whole."""


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


@contextmanager
def opened(path: Path, page: int = 0) -> Iterator[Image.Image]:
    """The file with only its header read. Any failure inside the block becomes an ImageError."""
    try:
        size = path.stat().st_size
        if size == 0:
            raise ImageError(f"{path}: the file is empty.")
        if size > MAX_FILE_BYTES:
            raise ImageError(f"{path}: the file is over the limit of {MAX_FILE_BYTES >> 30} GiB.")
        with _open(path) as image:
            if page:
                image.seek(page)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise ImageError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels.") from None
    except UnidentifiedImageError:
        raise ImageError(f"{path}: not a JPEG, PNG, TIFF, WebP, HEIC or BMP image.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise ImageError(f"{path}: cannot be read ({str(error).strip()}).") from error


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        _register_heif()  # only now, so that a fault in its library stops no other format
        return Image.open(path, formats=["HEIF"])


@cache
def _register_heif() -> None:
    try:
        import pi_heif
    except ImportError as error:
        raise OSError(f"HEIC needs pi-heif, which does not load: {error}") from error
    pi_heif.register_heif_opener()


def may_have_pages(path: Path) -> bool:
    return path.suffix.lower() not in (".jpg", ".jpeg", ".jfif", ".bmp")


def pages_of(path: Path) -> list[int]:
    """The frames that are pictures of their own, and not overviews, previews or masks."""
    with opened(path) as image:
        if image.format == "MPO":
            return [0]
        pages, (width, height) = [0], image.size
        for frame in range(1, getattr(image, "n_frames", 1)):
            image.seek(frame)
            reduced = image.format == "TIFF" and image.getexif().get(_SUBFILE_TYPE, 0) & 0b101
            halved = image.width <= (width + 1) // 2
            if not reduced and not (
                halved and abs(image.height - image.width * height / width) < 2
            ):
                pages.append(frame)
        return pages


def upright_size(path: Path, page: int = 0) -> tuple[int, int]:
    """(width, height) once the EXIF orientation is applied."""
    with opened(path, page) as image:
        return _upright_size(image)


def read_image(path: Path, at_least: float = 1.0, page: int = 0) -> Image.Image:
    """Decode to RGB or RGBA. A JPEG may come back smaller, down to `at_least` times its size."""
    with opened(path, page) as image:
        shrink = shrink_for(at_least, image.size)
        image.draft("RGB", (image.width // shrink, image.height // shrink))
        if _is_deep_colour(image):
            return _read_deep_colour(path, image)
        image.load()
        if image.format == "JPEG" and _ends_in_filler(image):
            raise ImageError(f"{path}: cannot be read (the picture's data stops short).")
        return to_rgb(image)


def read_grey(path: Path, page: int = 0) -> Image.Image:
    """At full size, and perhaps not upright. A JPEG's colours are never decoded."""
    with opened(path, page) as image:
        if image.format in ("JPEG", "MPO"):
            image.draft("L", None)
            return image.convert("L")
    return read_image(path, page=page).convert("L")


def shrink_for(scale: float, size: tuple[int, int]) -> int:
    """The largest of JPEG's cheap reductions (1, 2, 4 or 8) that keeps `scale` or more."""
    most = 2 ** int(min(max(-math.log2(scale), 0), 3))
    return math.gcd(most, *size)  # a part block would shift the boxes


def read_scaled(path: Path, scale: float) -> np.ndarray:
    """(H, W, 3) uint8 pixels at `scale` times the upright size."""
    size = scaled_size(upright_size(path), scale)
    return split_alpha(resize(read_image(path, scale), size))[0]


def split_alpha(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    """RGB pixels with transparent ones blanked, and which pixels are valid (None: all)."""
    pixels = np.asarray(image)
    if image.mode == "RGB":
        return pixels, None
    valid = pixels[..., 3] >= 128
    return np.where(valid[..., None], pixels[..., :3], np.array(PADDING_COLOUR, np.uint8)), valid


def to_rgb(image: Image.Image) -> Image.Image:
    """Upright 8-bit RGB, or RGBA if any pixel is transparent."""
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_8_bit(np.asarray(image)))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema() != (255, 255):
            return image
    return image if image.mode == "RGB" else image.convert("RGB")


def to_8_bit(values: np.ndarray, white: float | None = None) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    scaled = np.nan_to_num(values.astype(np.float32)) * (255 / (white or white_level(values)))
    return scaled.round().clip(0, 255).astype(np.uint8)


def white_level(values: np.ndarray) -> float:
    """The value that means white: sensors often put 10, 12 or 14 bits in a 16-bit file."""
    peak = np.nanmax(values, initial=0)
    if values.dtype.kind == "f" and peak <= 2:
        return 1.0
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits), float(peak))


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow turns a TIFF by itself. A PNG's getexif() would decode it to look past the pixels.
    if image.format == "TIFF" or (image.format == "PNG" and "exif" not in image.info):
        return image.size
    turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def _ends_in_filler(image: Image.Image) -> bool:
    """A JPEG that was cut and then closed again decodes without error, mid-grey from the cut on."""

    def is_filler(row: int) -> bool:
        return bool((np.asarray(image.crop((0, row, image.width, row + 1))) == 128).all())

    return image.width >= 32 and is_filler(image.height - 1) and not is_filler(0)


def _is_deep_colour(image: Image.Image) -> bool:
    layout = str(getattr(image, "tile", "") and image.tile[0].args)  # type: ignore[attr-defined]
    return image.mode in ("RGB", "RGBA") and ";16" in layout and image.format != "BMP"


def _read_deep_colour(path: Path, header: Image.Image) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data nearly black."""
    import cv2

    page = (header.tell(), header.tell() + 1)
    _, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED, range=page)
    if not pages:
        raise ImageError(f"{path}: cannot be read (the 16-bit data is truncated or corrupt).")
    values = np.atleast_3d(pages[0])
    pixels = to_8_bit(values[..., 2::-1])
    if header.mode == "RGBA" and values.shape[2] == 4:
        pixels = np.dstack([pixels, to_8_bit(values[..., 3])])
    image = Image.fromarray(pixels)
    if header.format == "PNG":  # OpenCV has already turned a TIFF
        image.info["exif"] = header.info.get("exif", b"")
    return to_rgb(image)
