"""Long straight edges, by a Hough transform in which a pixel votes only near its own direction."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

_ANGLES = 360  # over half a turn
_VOTING, _FOLLOWING = 10, 26  # steps between an edge pixel's direction and a line's
_BOLD_VOTING, _BOLD = 6, 2.5  # the latter times the usual contrast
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
    def __init__(self, rgb: np.ndarray, bold: bool = False) -> None:
        """With `bold`, only strong edges count, and they vote for fewer directions."""
        self._voting, self._stride = (_BOLD_VOTING, 2) if bold else (_VOTING, 1)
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
        least = _BOLD if bold else 1
        places = np.flatnonzero(cv2.Canny(lab, 14 * least, 30 * least, L2gradient=True) > 0)
        turns = np.rint(np.arctan2(sine.take(places), cosine.take(places)) * _ANGLES / (2 * np.pi))
        turns = turns.astype(np.int16) % _ANGLES
        order = np.argsort(turns, kind="stable")  # so that those of one direction are a slice
        self._turns, self._pixels = turns[order], places[order]
        self._starts = np.searchsorted(self._turns, np.arange(_ANGLES + 1)).tolist()
        y, x = np.divmod(self._pixels.astype(np.int32), np.int32(self.size[0]))
        self._points = np.array([x, y], np.float32) - self.middle.astype(np.float32)[:, None]

    def strongest(self, most: int, shortest: float, where: np.ndarray | None = None) -> list[Line]:
        """Lines with `shortest` pixels of edge more than their parallels, in the mask `where`."""
        points, turns = self._points, self._turns
        if where is not None:
            points, turns = points.compress(kept := where.take(self._pixels) > 0, 1), turns[kept]
        starts, span = np.searchsorted(turns, np.arange(_ANGLES + 1)).tolist(), 2 * self.reach + 1
        table, zero = np.zeros((_ANGLES // self._stride, span), "f"), np.float32(self.reach + 0.5)
        for row, normal in enumerate(_NORMALS[:: self._stride]):
            offsets = normal @ _around(points, starts, row * self._stride, self._voting) + zero
            table[row] = np.bincount(offsets.astype(np.intp), minlength=span)
        table = 3 * (cv2.blur(table, (3, 1)) - cv2.blur(table, (61, 1)))
        peaks = np.flatnonzero((table >= shortest) & (table == cv2.dilate(table, np.ones((7, 5)))))
        best = (divmod(x, span) for x in peaks[np.argsort(-table.take(peaks))[:most]].tolist())
        return [Line(row * np.pi / len(table), float(offset - self.reach)) for row, offset in best]

    def near(self, line: Line, within: float) -> tuple[np.ndarray, np.ndarray]:
        """Where the edge pixels that follow the line are: along it, and across it."""
        turn = round(line.angle * _ANGLES / np.pi) % _ANGLES
        points = _around(self._points, self._starts, turn, _FOLLOWING)
        across = line.normal.astype(np.float32) @ points - np.float32(line.offset)
        close = np.flatnonzero(np.abs(across) <= within)
        return line.direction @ points.take(close, 1), across[close]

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
        steps = (line.direction[:, None] * along).astype(np.float32)
        starts = (line.normal[:, None] * (line.offset + across) + self.middle[:, None]).astype("f")
        x, y = starts[:, :, None] + steps[:, None]
        return cv2.remap(self.colours, x, y, cv2.INTER_LINEAR, borderValue=(_OUTSIDE,) * 3)


def straight_fit(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The slope and shift of least squares, in a tenth of `np.polyfit`'s time."""
    mean_x, mean_y = x.sum() / len(x), y.sum() / len(y)
    centred = x - mean_x
    slope = centred @ y / max(centred @ centred, 1e-9)
    return float(slope), float(mean_y - slope * mean_x)


def _around(points: np.ndarray, starts: list[int], turn: int, reach: int) -> np.ndarray:
    """Of (2, N) points sorted by direction, those within `reach` steps of one."""
    low, high = starts[(turn - reach) % _ANGLES], starts[(turn + reach) % _ANGLES + 1]
    if reach <= turn < _ANGLES - reach:
        return points[:, low:high]
    return np.concatenate([points[:, low:], points[:, :high]], axis=1)
