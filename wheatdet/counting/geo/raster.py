"""A TIFF read window by window, with its ground resolution if it is georeferenced."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
from PIL import Image
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import RasterioError
from rasterio.transform import Affine
from rasterio.windows import Window as RasterWindow

from wheatdet.counting.blanks import blank_pixels
from wheatdet.counting.geo.bands import COLOURS, colours_named
from wheatdet.counting.sources import Pixels
from wheatdet.data.images import reading
from wheatdet.data.images.reading import PADDING_COLOUR, ImageError
from wheatdet.data.images.resampling import Window, resize_window, scaled_size

MAX_PIXELS = 10**12
# GDAL would keep 5% of the machine's memory. Strips are needed again by the next tile in the row.
_TILE_CACHE_BYTES, _STRIP_CACHE_BYTES = 48 * 2**20, 512 * 2**20
_READ_WHOLE_PIXELS = 20_000_000
_BLANK_RUN = 64  # network pixels
_OVERVIEW_SIDE = 2048
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_SAMPLES, _SAMPLE_SIDE = 6, 128  # a grid of small windows shows the range of values


class Raster:
    """`size` is in square pixels: those of a map in degrees are not square on the ground."""

    def __init__(self, path: Path) -> None:
        self.path: Path | None = path
        self._lock, self._cache_bytes = threading.Lock(), _TILE_CACHE_BYTES
        self.location = path.resolve()
        with self._reading():
            file = self._file
        if file.width * file.height > MAX_PIXELS:
            raise ImageError(f"{path}: over the limit of {MAX_PIXELS // 10**9} gigapixels.")
        if file.block_shapes[0][1] >= file.width:
            self._cache_bytes = _STRIP_CACHE_BYTES
        self.size = self.stored_size = (file.width, file.height)
        self.crs = pyproj.CRS(file.crs) if file.crs and not file.transform.is_identity else None
        self.gsd_mm: float | None = None
        if self.crs:
            across, down, area = _pixel_on_ground(file, self.crs)
            if not 0 < area < math.inf:
                raise ImageError(f"{path}: its coordinates do not fit its coordinate system.")
            if abs(across / down - 1) > 0.01:
                stretch = math.sqrt(across / down)
                self.size = (
                    max(round(file.width * stretch), 1),
                    max(round(file.height / stretch), 1),
                )
            self.gsd_mm = 1000 * math.sqrt(
                area * math.prod(self.stored_size) / math.prod(self.size)
            )
        self.unread_pages = max(len(file.subdatasets) - 1, 0)
        self.to_stored = np.divide(self.stored_size, self.size)
        self.to_map: Affine = file.transform * Affine.scale(*self.to_stored)

    @property
    def _file(self) -> Any:
        return _open(self)

    def read(self, scale: float, window: Window) -> Pixels:
        scaled = scaled_size(self.size, scale)
        image = resize_window(self._read_reduced, self.stored_size, scaled, window)
        rgb, valid = reading.split_alpha(image)
        if valid is None and (blank := blank_pixels(rgb, _BLANK_RUN)) is not None:
            return np.where(blank[..., None], np.array(PADDING_COLOUR, np.uint8), rgb), ~blank
        return rgb, valid

    def overview(self, scale: float) -> Image.Image:
        scale = min(scale, _OVERVIEW_SIDE / max(self.size))
        rgb, valid = self.read(scale, (0, 0, *scaled_size(self.size, scale)))
        return Image.fromarray(rgb if valid is None else np.dstack([rgb, valid * np.uint8(255)]))

    @property
    def taken(self) -> str:
        """The date in its tags. TIFF's own is often that of the stitching, so it comes last."""
        tags = self._file.tags() | self._file.tags(ns="IMAGERY")
        names = sorted((x for x in tags if "DATE" in x.upper()), key=lambda x: x.startswith("TIFF"))
        return tags[names[0]] if names else ""

    @property
    def is_grey(self) -> bool:
        return sum(kind != ColorInterp.alpha for kind in self._file.colorinterp) == 1

    @property
    def holds_measurements(self) -> bool:
        """One band of heights or indices, rather than of brightness."""
        return self.is_grey and not self._file.dtypes[0].startswith("uint")

    def _read_reduced(self, region: Window, factor: int) -> Image.Image:
        x1, y1, x2, y2 = region
        window = RasterWindow(x1, y1, x2 - x1, y2 - y1)
        if window.width * window.height <= _READ_WHOLE_PIXELS:
            image = self._read_image(window, (window.height, window.width)).reduce(factor)
        else:  # GDAL averages slowly, but without holding the region
            shape = (-(-window.height // factor), -(-window.width // factor))
            image = self._read_image(window, shape)
        return image.convert("RGB") if image.mode == "RGBX" else image

    def _read_image(self, window: RasterWindow, shape: tuple[int, int]) -> Image.Image:
        """GDAL writes straight into Pillow's layout of four bytes to a pixel."""
        pixels = np.empty((*shape, 4), np.uint8)
        rgb = pixels[..., :3].transpose(2, 0, 1)
        deep = self._file.dtypes[0] != "uint8"
        options = {"window": window, "resampling": Resampling.average}
        masks = []
        with self._lock, self._reading():
            colours, alpha, white = self._bands
            target = {"out_shape": shape} if deep else {"out": rgb}
            planes = self._file.read(colours, **target, **options)
            if alpha:
                masks.append(self._file.read(alpha, out_shape=shape, **options) > 0)
            if {MaskFlags.all_valid, MaskFlags.alpha}.isdisjoint(self._file.mask_flag_enums[0]):
                masks.append(self._file.read_masks(colours, out_shape=shape, **options).any(axis=0))
        if deep:
            masks.append(np.isfinite(planes).all(axis=0))
            for plane, values in zip(rgb, planes, strict=True):
                plane[:] = reading.to_8_bit(values, white)
        mode = "RGBX"
        if not (valid := np.all(masks, axis=0)).all():
            mode, pixels[..., 3] = "RGBA", valid * np.uint8(255)
        return Image.frombuffer(mode, shape[::-1], pixels, "raw", mode, 0, 1)

    @cached_property
    def _bands(self) -> tuple[list[int], int | None, float]:
        """The red, green and blue bands, the alpha band, and the value of white."""
        kinds = list(self._file.colorinterp)
        alpha = kinds.index(ColorInterp.alpha) + 1 if ColorInterp.alpha in kinds else None
        named = colours_named(self._file.descriptions)  # GDAL's tags are often only its defaults
        alpha = None if alpha and named[alpha - 1] else alpha
        others = [band for band in self._file.indexes if band != alpha]
        if set(COLOURS) <= set(named):
            colours = [named.index(colour) + 1 for colour in COLOURS]
        elif any(named[:3]) and len(others) > 1:
            names = ", ".join(map(str, self._file.descriptions))
            raise ImageError(f"{self.path}: its bands ({names}) lack red, green or blue.")
        elif set(_RGB) <= set(kinds):
            colours = [kinds.index(colour) + 1 for colour in _RGB]
        elif len(others) in (1, 3, 4) and ColorInterp.palette not in kinds:
            colours = (others * 3)[:3]
        else:
            raise ImageError(
                f"{self.path}: cannot tell which of its bands are red, green and blue."
            )
        untagged = alpha is None and len(kinds) == 4 and 4 not in colours and not named[3]
        if self._file.dtypes[0] == "uint8" and not untagged:
            return colours, alpha, 255
        sample = self._sample()
        if untagged and len(np.unique(sample[3].compressed())) <= 2 and sample[3].max() >= 255:
            alpha = 4  # a mask that lost its tag, not a near-infrared band
        return colours, alpha, reading.white_level(sample[np.subtract(colours, 1)].compressed())

    def _sample(self) -> np.ma.MaskedArray:
        xs, ys = (
            np.linspace(0, max(n - _SAMPLE_SIDE, 0), _SAMPLES, dtype=int) for n in self.stored_size
        )
        windows = [RasterWindow(x, y, _SAMPLE_SIDE, _SAMPLE_SIDE) for y in ys for x in xs]
        parts = [self._file.read(window=window, masked=True) for window in windows]
        return np.ma.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            # By default GDAL fills a truncated JPEG block with grey.
            with rasterio.Env(GDAL_CACHEMAX=self._cache_bytes, GDAL_ERROR_ON_LIBJPEG_WARNING=True):
                yield
        except RasterioError as error:
            raise ImageError(
                f"{self.path}: cannot be read ({error.__cause__ or error})."
            ) from error


@lru_cache(maxsize=16)
def _open(raster: Raster) -> Any:
    """Few files stay open: a trial may come as a GeoTIFF for each of thousands of plots."""
    return rasterio.open(raster.location, driver="GTiff")


def _pixel_on_ground(file: Any, crs: pyproj.CRS) -> tuple[float, float, float]:
    """Width and height in metres, and area, of the middle pixel, measured on the ellipsoid."""
    span = 1000
    offsets = [(0, 0), (span, 0), (span, span), (0, span)]
    middle = np.array([file.width - span, file.height - span]) / 2
    x, y = np.transpose([file.transform * tuple(middle + offset) for offset in offsets])
    if crs.geodetic_crs is None:  # a local grid
        metres = crs.axis_info[0].unit_conversion_factor
        return (
            file.res[0] * metres,
            file.res[1] * metres,
            abs(file.transform.determinant) * metres**2,
        )
    to_degrees = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    longitudes, latitudes = to_degrees.transform(x, y)
    earth = pyproj.Geod(ellps="WGS84")
    across, down, _ = earth.line_lengths(longitudes, latitudes)
    area = abs(earth.polygon_area_perimeter(longitudes, latitudes)[0])
    return across / span, down / span, area / span**2
