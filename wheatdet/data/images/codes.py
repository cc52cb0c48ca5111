"""QR codes and barcodes in a photo: large ones in a small copy, small ones where they may be."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import zxingcpp

from wheatdet.data.images.reading import read_grey

_KINDS = zxingcpp.BarcodeFormat
# Stems pass for the formats that have no check digit, such as ITF.
_FORMATS = zxingcpp.BarcodeFormats(
    (_KINDS.QRCode, _KINDS.DataMatrix, _KINDS.Code128, _KINDS.Code39, _KINDS.Code93, _KINDS.EAN13)
)
_SMALL_SIDE = 1000
_STEP, _CELL = 3, 16  # pixels over which contrast is taken, and over which it is averaged
_DIM = 30  # levels; noise in deep shade is no print
_PLACES, _SAME_PRINT = 8, 0.6  # the latter of the contrast at a place
_MARGIN, _LONGEST = 4, 32  # cells: around a print, and from a place to its print's end


def read_codes(path: Path, page: int = 0) -> list[str]:
    """Their texts."""
    grey = read_grey(path, page)
    shrink = max(max(grey.size) // _SMALL_SIDE, 1)
    found = zxingcpp.read_barcodes(grey.reduce(shrink), _FORMATS)
    if not found and shrink > 1 and min(grey.size) > _STEP + _CELL:
        parts = _busiest_parts(np.asarray(grey))
        found = [code for x in parts for code in zxingcpp.read_barcodes(x, _FORMATS)]
    return sorted({code.text.strip() for code in found})


def _busiest_parts(grey: np.ndarray) -> Iterator[np.ndarray]:
    """Fine print has more contrast for its light than nearly all of a canopy."""
    rows, columns = ((x - _STEP) // _CELL for x in grey.shape)

    def moved(down: int, across: int) -> np.ndarray:
        return grey[down : down + rows * _CELL, across : across + columns * _CELL]

    def by_cell(values: np.ndarray) -> np.ndarray:
        means = cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA)
        return cv2.blur(means.astype(np.float32), (3, 3))

    steps = cv2.max(*(cv2.absdiff(moved(0, 0), moved(*x)) for x in ((0, _STEP), (_STEP, 0))))
    busy = by_cell(steps) / (by_cell(moved(0, 0)) + _DIM)
    for _ in range(_PLACES):
        row, column = np.unravel_index(busy.argmax(), busy.shape)
        top, left = max(row - _LONGEST, 0), max(column - _LONGEST, 0)
        alike = busy[top : row + _LONGEST, left : column + _LONGEST] >= _SAME_PRINT * busy.max()
        seed = (int(column - left), int(row - top))
        x, y, width, height = cv2.floodFill(alike.view(np.uint8), None, seed, (2,), flags=8)[3]
        low = np.maximum(np.array([top + y, left + x]) - _MARGIN, 0)
        high = np.array([top + y + height, left + x + width]) + _MARGIN
        busy[top + y : top + y + height, left + x : left + x + width] = 0
        yield np.ascontiguousarray(grey[tuple(map(slice, low * _CELL, high * _CELL))])
