"""Bars: bands of one colour along a straight edge. A seam or a shadow's edge has no such band."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from wheatdet.counting.quadrat.lines import EdgeMap, Line, straight_fit

_WIDEST = 0.06  # of the picture's longer side
_SAMPLES = 48
_RUN = 31  # pixels over which an edge must persist
_LEAST_CONTRAST = 7.0
_MOST_UNEVEN = 0.45  # the bar's own variation, over its difference from its surroundings
_LINES, _COLOURS, _LINES_OF_A_COLOUR = 32, 2, 24


@dataclass(frozen=True, eq=False)
class Bar:
    line: Line  # its middle
    width: float
    colour: np.ndarray
    contrast: float
    tolerance: float  # of colour
    seen: np.ndarray  # for each pixel of the line, whether the bar shows there

    @cached_property
    def ends(self) -> np.ndarray:
        """Of the main part of what is seen."""
        places = np.flatnonzero(self.seen)
        return places[[len(places) // 6, -len(places) // 6]]

    @cached_property
    def tips(self) -> list[list[float]]:
        """Those ends, as points."""
        along = self.ends[:, None] - len(self.seen) // 2
        return (along * self.line.direction + self.line.offset * self.line.normal).tolist()

    @cached_property
    def shown(self) -> float:
        """The share of that part."""
        return float(self.seen[slice(*self.ends)].mean())

    def apart(self, line: Line) -> float:
        cosine, sine = line.normal.tolist()
        return max(abs(x * cosine + y * sine - line.offset) for x, y in self.tips)


def find_bars(edges: EdgeMap, shortest: float) -> list[Bar]:
    return distinct(list(bars_beside(edges, edges.strongest(_LINES, shortest / 2), [])))


def with_fainter_bars(edges: EdgeMap, shortest: float, found: list[Bar]) -> list[Bar]:
    """Stems can outvote a half-hidden bar, so the best bars' colours get a search of their own."""
    bars, leads = list(found), list[Bar]()
    for bar in sorted(bars, key=lambda x: -x.seen.sum() * x.contrast / x.tolerance):
        is_new = all(distance(bar.colour, x.colour) > x.tolerance for x in leads)
        if is_new and len(leads) < _COLOURS and bar.seen.sum() > 0.7 * shortest:
            leads.append(bar)
            where = edges.coloured(bar.colour, bar.tolerance)
            lines = edges.strongest(_LINES_OF_A_COLOUR, shortest / 3, where)
            bars += list(bars_beside(edges, lines, bars))
    return distinct(bars)


def distinct(found: list[Bar]) -> list[Bar]:
    """The best seen of each set that lies on one bar."""
    bars: list[Bar] = []
    for bar in sorted(found, key=lambda bar: -bar.seen.sum() * bar.contrast**0.5):
        if all(bar.apart(x.line) > x.width / 2 + 2 for x in bars):
            bars.append(bar)
    return bars


def bars_beside(
    edges: EdgeMap, lines: list[Line], known: list[Bar], well_seen: float = 0.8
) -> Iterator[Bar]:
    """A line on a bar that is well seen already is not looked at again."""
    bars = list(known)
    for line in lines:
        is_new = all(x.apart(line) > x.width / 2 + 3 for x in bars if x.shown > well_seen)
        if is_new and (bar := _bar_beside(edges, line)):
            bars.append(bar)
            yield bar


def _bar_beside(edges: EdgeMap, line: Line) -> Bar | None:
    for _ in range(2):
        along, across = edges.near(line, 2.5)
        lasting = _share(edges.marks(along), _RUN) > 0.6
        if (kept := lasting[along.astype(int) + edges.reach]).sum() < _RUN:
            return None
        slope, shift = straight_fit(along[kept], across[kept])
        line = Line(line.angle - slope, line.offset + shift)
    places = np.flatnonzero(lasting & edges.marks(along)) - edges.reach
    places = places[np.linspace(0, len(places) - 1, _SAMPLES).astype(int)]
    widest = round(_WIDEST * edges.size.max())
    offsets = np.arange(-widest, widest + 1)
    strip = edges.strip(line, places, offsets)
    inside = strip[..., 0] >= 0

    # The bar's own row is the one whose colour is most even, and least like its surroundings.
    rows = np.flatnonzero((np.abs(offsets) <= widest / 2) & (inside.mean(axis=1) > 0.8))
    if not len(rows):
        return None
    colours, around = _median(strip[rows], 1), strip[inside][:: max(inside.sum() // 150, 1)]
    spread = _median(distance(strip[rows], colours[:, None]), 1)
    unlike = _median(distance(around, colours[:, None]), 1)
    best = int(np.argmax(unlike - 1.5 * spread - 0.4 * np.abs(offsets[rows])))
    colour, contrast = colours[best], float(unlike[best])
    if contrast < _LEAST_CONTRAST or spread[best] > _MOST_UNEVEN * contrast:
        return None
    tolerance = min(0.5 * contrast, 0.1 * contrast + 2 * float(spread[best]) + 3)
    likeness = (1 - distance(strip, colour) / contrast).clip(0).mean(axis=1)
    half = (likeness[rows[best]] + _median(likeness[inside.any(axis=1)], 0)) / 2
    reaches = [fall(likeness[rows[best] :: way], half) for way in (-1, 1)]
    if not (width := sum(reaches)) < widest:
        return None
    line = line.shifted(offsets[rows[best]] + (reaches[1] - reaches[0]) / 2)
    seen = _seen(edges, line, width, colour, tolerance)
    return Bar(line, width, colour, contrast, tolerance, seen) if seen.sum() >= _RUN else None


def _seen(
    edges: EdgeMap, line: Line, width: float, colour: np.ndarray, tolerance: float
) -> np.ndarray:
    """Its colour with something else beside it; or, where it is taped or shaded, both its edges."""
    slack, flank, core = 2 + round(width / 8), round(width / 2) + 2, max(round(0.6 * width), 1)
    offsets = np.arange(-flank - slack, flank + slack + 1)
    strip = edges.strip(line, np.arange(-edges.reach, edges.reach + 1), offsets)
    alike = cv2.blur((distance(strip, colour) < tolerance).astype(np.float32), (11, 1))
    middle = cv2.blur(alike, (1, core))[flank:-flank]  # at each place to which it may bend
    beside = (alike[: -2 * flank] + alike[2 * flank :]) / 2
    by_colour = ((middle > 0.7) & (middle - beside > 0.4)).any(axis=0)
    along, across = edges.near(line, width / 2 + 2)
    low, high = (edges.marks(along[np.abs(across - x) <= 2]) for x in (-width / 2, width / 2))
    edged = _share(low | high, 21) > 0.4
    return (by_colour & edged) | ((_share(low & high, 21) > 0.8) & (width > 6))


def fall(values: np.ndarray, level: float) -> float:
    """How far in the values first drop below the level."""
    if not (below := values < level).any() or not (index := int(below.argmax())):
        return np.inf
    return float(index - (level - values[index]) / (values[index - 1] - values[index]))


def _share(marks: np.ndarray, window: int) -> np.ndarray:
    return cv2.blur(marks[None].astype(np.float32), (window, 1))[0]


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Channel by channel, as NumPy is slow along a last axis of three."""
    x, y, z = (a[..., channel] - b[..., channel] for channel in range(3))
    return np.sqrt(x * x + y * y + z * z)


def _median(values: np.ndarray, axis: int) -> np.ndarray:
    """For few values, sorting is several times as quick as `np.median`."""
    ordered, length = np.sort(values, axis), values.shape[axis]
    return (ordered.take((length - 1) // 2, axis) + ordered.take(length // 2, axis)) / 2
