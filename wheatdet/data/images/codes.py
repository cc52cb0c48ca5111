"""QR codes and barcodes in a photo: large ones in a small copy, small ones where they may be."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import zxingcpp
from PIL import Image

from wheatdet.data.images.reading import read_grey

_KINDS = zxingcpp.BarcodeFormat
# Stems pass for the formats that have no check digit, such as ITF.
_FORMATS = zxingcpp.BarcodeFormats(
    (_KINDS.QRCode, _KINDS.DataMatrix, _KINDS.Code128, _KINDS.Code39, _KINDS.Code93, _KINDS.EAN13)
)
_SMALL_SIDE, _THOROUGH = 1000, 4  # pixels of the longer side; times as many
_CELL, _STEP = 16, 2  # pixels that share a score; pairs of them over which a change is taken
_NOISE = 10  # levels
_PLACES, _SAME_PRINT = 4, 0.4  # the latter of a place's score
_CANOPY = 0.98  # the share of the cells that are surely not print
_MARGIN, _LONGEST = 5, 40  # cells: around a print, and from a place to its print's end


def read_codes(path: Path, page: int = 0, thorough: bool = False) -> list[str]:
    """Their texts. If `thorough`, every pixel is searched before it is said that there is none."""
    return codes_in(read_grey(path, page), thorough)


def codes_in(grey: Image.Image, thorough: bool = False) -> list[str]:
    shrink = max(max(grey.size) // _SMALL_SIDE, 1)
    found = zxingcpp.read_barcodes(grey.reduce(shrink), _FORMATS)
    if not found and shrink > 1 and min(grey.size) > 2 * _CELL:
        parts = _likest_print(np.asarray(grey))
        found = [code for x in parts for code in zxingcpp.read_barcodes(x, _FORMATS)]
    if not found and shrink > 1 and thorough:
        found = zxingcpp.read_barcodes(grey.reduce(max(shrink // _THOROUGH, 1)), _FORMATS)
    return sorted({code.text.strip() for code in found})


def _print_scores(grey: np.ndarray) -> np.ndarray:
    """For each cell. Print has two tones, and changes between them often, in any light."""
    some, half = np.ascontiguousarray(grey[::2, ::2]), _CELL // 2
    rows, columns = ((x - _STEP) // half for x in some.shape)
    some, *moved = (
        some[y : y + rows * half, x : x + columns * half]
        for y, x in ((0, 0), (0, _STEP), (_STEP, 0))
    )

    def mean(values: np.ndarray) -> np.ndarray:
        cells = cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA)
        return cv2.blur(cells.astype(np.float32), (3, 3))

    steps = cv2.max(cv2.absdiff(some, moved[0]), cv2.absdiff(some, moved[1]))
    levels = some.astype(np.float32)
    deviation = np.sqrt((mean(levels * levels) - mean(levels) ** 2).clip(0))
    ranges = cv2.morphologyEx(some, cv2.MORPH_GRADIENT, np.ones((3 * half, 3 * half), np.uint8))
    span = ranges[half // 2 :: half, half // 2 :: half].astype(np.float32) + _NOISE
    return deviation * mean(steps) / span**2


def _likest_print(grey: np.ndarray) -> Iterator[np.ndarray]:
    busy = _print_scores(grey)
    canopy = np.quantile(busy, _CANOPY)
    for _ in range(_PLACES):
        row, column = divmod(int(busy.argmax()), busy.shape[1])
        top, left = max(row - _LONGEST, 0), max(column - _LONGEST, 0)
        least = max(_SAME_PRINT * busy.max(), min(canopy, busy.max()))
        alike = busy[top : row + _LONGEST, left : column + _LONGEST] >= least
        seed = (column - left, row - top)
        x, y, width, height = cv2.floodFill(alike.view(np.uint8), None, seed, (2,), flags=8)[3]
        low = np.maximum(np.array([top + y, left + x]) - _MARGIN, 0)
        high = np.array([top + y + height, left + x + width]) + _MARGIN
        busy[top + y : top + y + height, left + x : left + x + width] = 0
        yield np.ascontiguousarray(grey[tuple(map(slice, low * _CELL, high * _CELL))])
