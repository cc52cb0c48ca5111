"""Long straight edges, by a Hough transform in which a pixel votes only near its own direction."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

_ANGLES = 360  # over half a turn
_VOTING, _FOLLOWING = 10, 26  # steps between an edge pixel's direction and a line's
_NORMALS = np.exp(1j * np.pi * np.arange(_ANGLES) / _ANGLES).astype("F").view("f").reshape(-1, 2)
_OUTSIDE = -100.0  # far from every colour


@dataclass(frozen=True)
class Line:
    """The points p, measured from the picture's middle, with p . normal = offset."""

    angle: float
    offset: float

    @cached_property
    def normal(self) -> np.ndarray:
        return np.array([np.cos(self.angle), np.sin(self.angle)])

    @cached_property
    def direction(self) -> np.ndarray:
        return np.array([-np.sin(self.angle), np.cos(self.angle)])

    def shifted(self, by: float) -> "Line":
        return Line(self.angle, self.offset + by)


class EdgeMap:
    def __init__(self, rgb: np.ndarray) -> None:
        lab = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), (0, 0), 0.7)
        self.colours = lab.astype(np.float32)
        self.size = np.array(rgb.shape[1::-1])
        self.middle, self.reach = (self.size - 1) / 2, int(np.hypot(*self.size) / 2) + 1
        dx, dy = (cv2.Sobel(self.colours, cv2.CV_32F, x, 1 - x) for x in (1, 0))
        # Doubled angles, so that the two sides of a thin bar agree.
        cosine, sine = (
            cv2.GaussianBlur(cv2.transform(x, np.ones((1, 3))), (0, 0), 1.2)
            for x in (dx * dx - dy * dy, 2 * dx * dy)
        )
        y, x = np.nonzero(cv2.Canny(lab, 14, 30, L2gradient=True))
        turns = np.rint(np.arctan2(sine[y, x], cosine[y, x]) * _ANGLES / (2 * np.pi))
        turns = turns.astype(np.int16) % _ANGLES
        order = np.argsort(turns, kind="stable")  # so that those of one direction are a slice
        self._turns, self._pixels = turns[order], (y[order], x[order])
        self._starts = np.searchsorted(self._turns, np.arange(_ANGLES + 1))
        self._points = (np.c_[x, y][order] - self.middle).astype(np.float32)

    def strongest(self, most: int, shortest: float, where: np.ndarray | None = None) -> list[Line]:
        """Lines with `shortest` pixels of edge more than their parallels, in the mask `where`."""
        points, turns = self._points, self._turns
        if where is not None:
            points, turns = points[kept := where[self._pixels] > 0], turns[kept]
        starts, span = np.searchsorted(turns, np.arange(_ANGLES + 1)), 2 * self.reach + 1
        table = np.zeros((_ANGLES, span), np.float32)
        for turn, normal in enumerate(_NORMALS):
            offsets = _around(points, starts, turn, _VOTING) @ normal + np.float32(self.reach + 0.5)
            table[turn] = np.bincount(offsets.astype(np.intp), minlength=span)
        table = 3 * (cv2.blur(table, (3, 1)) - cv2.blur(table, (61, 1)))
        peaks = np.argwhere((table >= shortest) & (table == cv2.dilate(table, np.ones((7, 5)))))
        best = peaks[np.argsort(-table[tuple(peaks.T)])[:most]]
        return [Line(turn * np.pi / _ANGLES, float(offset - self.reach)) for turn, offset in best]

    def near(self, line: Line, within: float) -> tuple[np.ndarray, np.ndarray]:
        """Where the edge pixels that follow the line are: along it, and across it."""
        turn = round(line.angle * _ANGLES / np.pi) % _ANGLES
        points = _around(self._points, self._starts, turn, _FOLLOWING)
        across = points @ line.normal.astype(np.float32) - np.float32(line.offset)
        close = np.abs(across) <= within
        return points[close] @ line.direction, across[close]

    def coloured(self, colour: np.ndarray, tolerance: float) -> np.ndarray:
        """A mask of the patches of this colour, with their edges."""
        alike = cv2.inRange(self.colours, colour - tolerance, colour + tolerance)
        return cv2.dilate(cv2.erode(alike, np.ones((2, 2))), np.ones((6, 6)))

    def marks(self, along: np.ndarray) -> np.ndarray:
        """For each pixel of a line, whether one of these positions is there."""
        marked = np.zeros(2 * self.reach + 1, bool)
        marked[np.floor(along).astype(int) + self.reach] = True
        marked[np.ceil(along).astype(int) + self.reach] = True
        return marked

    def strip(self, line: Line, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        """The colours (across, along, 3) beside a line."""
        places = (
            along[:, None] * line.direction + (line.offset + across)[:, None, None] * line.normal
        )
        where = (places + self.middle).astype(np.float32)
        return cv2.remap(self.colours, where, None, cv2.INTER_LINEAR, borderValue=(_OUTSIDE,) * 3)


def _around(points: np.ndarray, starts: np.ndarray, turn: int, reach: int) -> np.ndarray:
    """Of points sorted by direction, those within `reach` steps of one."""
    low, high = starts[(turn - reach) % _ANGLES], starts[(turn + reach) % _ANGLES + 1]
    return (
        points[low:high] if reach <= turn < _ANGLES - reach else np.r_[points[low:], points[:high]]
    )
