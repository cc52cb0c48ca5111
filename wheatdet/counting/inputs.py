"""Opening a file as a photo or as a raster, or one frame of a video."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from wheatdet.counting.ground import GroundScale
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.sources import ImageSource, Photo
from wheatdet.data.images.reading import ImageError, opened

if TYPE_CHECKING:
    from wheatdet.counting.geo.raster import Raster

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GEO_KEYS, _GDAL_METADATA = 34735, 42112
_WHOLE_TIFF_PIXELS = 100_000_000  # larger plain TIFFs are read by window too
_ADVICE = 'Orthomosaics need the extra "geo". In the checkout: pip install ".[geo]"'


def open_raster(path: Path) -> "Raster | None":
    """The file as a raster, if it is a TIFF that is georeferenced, names its bands, or is large."""
    try:
        with path.open("rb") as file:
            if file.read(4) not in _TIFF_MAGIC:
                return None
    except OSError:  # reading it as a photo reports this
        return None
    has_geo = find_spec("rasterio") and find_spec("geopandas")
    try:
        with opened(path) as image:
            tags, large = image.getexif(), image.width * image.height > _WHOLE_TIFF_PIXELS
            described = _GEO_KEYS in tags or "DESCRIPTION" in str(tags.get(_GDAL_METADATA))
    except ImageError as error:
        if not has_geo:
            raise ImageError(f"{error} {_ADVICE}") from error
        described = large = True
    if not has_geo:
        if described:
            raise ImageError(f"{path} is georeferenced, or has named bands. {_ADVICE}")
        return None
    if not (described or large or os.path.exists(f"{path}.aux.xml")):  # noqa: PTH110
        return None
    from wheatdet.counting.geo.raster import Raster

    return Raster(path)


def open_source(path: Path, page: int | None = None) -> ImageSource:
    return (None if page else open_raster(path)) or Photo(path, page)


def open_frame(path: Path, time: int) -> ImageSource:
    from wheatdet.walks.video import read_frame  # OpenCV is slow to import

    return Photo(read_frame(path, time))


def video_scale(ground: GroundScale) -> tuple[GroundScale, list[Reason]]:
    """A video is cropped and stabilised, so its focal length is unknown; and it has no quadrat."""
    if ground.height_m or ground.quadrat_m:
        return GroundScale(), [because("video_scale")]
    return ground, []
