"""The files that a list of paths stands for, and how to open each."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from wheatdet.counting.sources import Photo, Source
from wheatdet.data.images import ImageError, is_image, opened, walk
from wheatdet.errors import UserError

if TYPE_CHECKING:
    from wheatdet.counting.geo.raster import Raster

# Listed as failed, unless a readable twin is beside them: skipping would lose them unnoticed.
_UNREADABLE = {
    ".arw",
    ".avif",
    ".cr2",
    ".cr3",
    ".dng",
    ".gif",
    ".jp2",
    ".nef",
    ".orf",
    ".raf",
    ".rw2",
}
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GEO_KEYS = 34735
_WHOLE_TIFF_PIXELS = 100_000_000  # larger plain TIFFs are read by window too


def find_images(paths: Sequence[Path]) -> list[Path]:
    """Each file once, in a stable order. Overlays from earlier counts are passed over."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        members = _images_in(path) if path.is_dir() else [path]
        if not members:
            raise UserError(f"{path} holds no images.")
        for member in members:
            found.setdefault(os.path.abspath(member), member)  # noqa: PTH100 (links stay apart)
    return list(found.values())


def open_raster(path: Path) -> "Raster | None":
    """The file as a raster, if it is a TIFF that is georeferenced or too large to decode whole."""
    try:
        with path.open("rb") as file:
            if file.read(4) not in _TIFF_MAGIC:
                return None
    except OSError:  # reading it as a photo reports this
        return None
    if find_spec("rasterio") and find_spec("geopandas"):
        from wheatdet.counting.geo.raster import Raster

        raster = Raster(path)
        return (
            raster if raster.crs or raster.size[0] * raster.size[1] > _WHOLE_TIFF_PIXELS else None
        )
    advice = 'Orthomosaics need the extra "geo". In the checkout: pip install ".[geo]"'
    try:
        with opened(path) as image:
            georeferenced = _GEO_KEYS in image.getexif()
    except ImageError as error:
        raise ImageError(f"{error} {advice}") from error
    if georeferenced:
        raise ImageError(f"{path} is georeferenced. {advice}")
    return None


def open_source(path: Path) -> Source:
    return open_raster(path) or Photo(path)


def _images_in(folder: Path) -> list[Path]:
    files = walk(folder)
    drawn = {path.with_name("overlays") for path in files if path.name == "counts.csv"}
    readable = {path.with_suffix("") for path in files if is_image(path)}
    return [
        path
        for path in files
        if is_image(path)
        or (path.suffix.lower() in _UNREADABLE and path.with_suffix("") not in readable)
        if drawn.isdisjoint(path.parents)
    ]
