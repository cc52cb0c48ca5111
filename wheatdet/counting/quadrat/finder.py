"""Choosing the four bars that make a frame, and taking their inner corners."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from PIL import Image

from wheatdet.counting.quadrat.bars import Bar, find_bars
from wheatdet.counting.quadrat.geometry import SHORTEST, Quadrat, clockwise, polygon_area
from wheatdet.counting.quadrat.lines import EdgeMap, Line

SIDE = 800  # pixels of the longer side, as the picture is searched
_PARALLEL, _SQUARE = np.cos(np.radians(28)), np.cos(np.radians(62))
_LEAST_SIDE, _LEAST_FRAME = 0.2, 0.45  # the shares that must show
_TAPER = 1.4  # a side over its opposite
_CLEAR, _SURE = 0.5, 0.68
_RARE = 0.1  # a colour that covers no more of the picture
_BARS = 18
_WIDTHS = 2.2  # the widest bar over the narrowest
_RUNS_ON = 0.3  # of a stretch past a corner


@dataclass(frozen=True, eq=False)
class _Candidate:
    bars: list[Bar]  # going round
    corners: np.ndarray  # corner i is between bar i - 1 and bar i
    shown: np.ndarray  # the share of each side

    @property
    def merit(self) -> float:
        """Larger wins, because crossbars make smaller frames inside the true one."""
        return float(polygon_area(self.corners) ** 0.5 * self.shown.prod() ** 0.25)


def find_quadrat(picture: Image.Image, size: tuple[int, int], side: int = SIDE) -> Quadrat | None:
    """`picture` is a copy, at any scale, of a photo of this `size`."""
    small = np.maximum(np.rint(np.multiply(size, min(side / max(size), 1))), 1).astype(int)
    if small.min() < 64:
        return None
    reduced = picture.resize(tuple(small), Image.Resampling.BOX).convert("RGB")
    edges = EdgeMap(np.asarray(reduced))
    bars = find_bars(edges, SHORTEST * small.max())
    if not (candidates := _candidates(edges, bars)):
        return None
    best = max(candidates, key=lambda x: x.merit)
    needed = min(_LEAST_FRAME + 1.5 * max(_commonness(edges, best) - _RARE, 0), _SURE)
    if _runs_on(edges, best) or best.shown.mean() < needed:
        return None
    centre = best.corners.mean(axis=0)
    inner = [
        x.line.shifted(np.sign(centre @ x.line.normal - x.line.offset) * x.width / 2)
        for x in best.bars
    ]
    corners = (_corners(inner) + edges.middle + 0.5) * np.divide(size, small)
    return Quadrat(clockwise(corners), "found")


def _candidates(edges: EdgeMap, bars: list[Bar]) -> list[_Candidate]:
    shortest, pairs = SHORTEST * edges.size.max(), []
    for a, b in combinations([x for x in bars if x.seen.sum() > shortest / 2][:_BARS], 2):
        turn = a.line.normal @ b.line.normal
        apart = abs(a.line.offset - np.sign(turn) * b.line.offset)
        if abs(turn) > _PARALLEL and apart > shortest:
            pairs.append((a, b))
    found = []
    for (a, c), (b, d) in combinations(pairs, 2):
        if any(abs(x.line.normal @ y.line.normal) > _SQUARE for x in (a, c) for y in (b, d)):
            continue
        corners = _corners([x.line for x in (a, b, c, d)])
        ends = np.roll(corners, -1, axis=0)
        lengths = np.hypot(*(ends - corners).T)
        if (np.abs(corners) > 0.56 * edges.size).any() or lengths.min() < shortest:
            continue
        if (lengths / np.roll(lengths, 2)).max() > _TAPER:
            continue
        shown = np.array([_shown(edges, *x) for x in zip((a, b, c, d), corners, ends, strict=True)])
        if shown.min() < _LEAST_SIDE or shown.mean() < _LEAST_FRAME:
            continue
        if _alike(four := [a, b, c, d]):
            found.append(_Candidate(four, corners, shown))
        elif shown.min() > _CLEAR and any(map(_alike, map(list, combinations(four, 3)))):
            found.append(_Candidate(four, corners, shown / 2))  # one is in shade, or burnt out
    return found


def _alike(bars: list[Bar]) -> bool:
    """A frame is of one material."""
    widths, colours = [x.width + 1 for x in bars], np.array([x.colour for x in bars])
    furthest = np.linalg.norm(colours - colours.mean(axis=0), axis=1).max()
    return max(widths) < _WIDTHS * min(widths) and furthest < 0.5 * max(x.contrast for x in bars)


def _commonness(edges: EdgeMap, frame: _Candidate) -> float:
    """The share of the picture in its colour. Straight leaves can line up by chance."""
    return float(
        np.median([np.mean(edges.coloured(x.colour, x.tolerance) > 0) for x in frame.bars])
    )


def _runs_on(edges: EdgeMap, frame: _Candidate) -> bool:
    """Rails that go on past one side make it a crossbar, of a frame whose end is not seen."""
    for index in range(4):
        near, far = (np.roll(frame.corners, -index - x, axis=0)[:2] for x in (0, 2))
        rails = (frame.bars[index - 1], frame.bars[(index + 1) % 4])
        seen, coloured = [], []
        for bar, corner, opposite in zip(rails, near, far[::-1], strict=True):
            way = (corner - opposite) / np.hypot(*(corner - opposite))
            start = corner + way * (frame.bars[index].width + 3)
            ends = [start + way * share * edges.size.max() for share in (0.04, 0.08, 0.14, 0.22)]
            seen.append(max(_shown(edges, bar, start, end) for end in ends))
            along = np.linspace(start, ends[1], 32) @ bar.line.direction
            colours = edges.strip(bar.line, along, np.zeros(1))
            coloured.append(np.mean(np.linalg.norm(colours - bar.colour, axis=2) < bar.tolerance))
        # One alone may be a handle or a tape.
        if max(seen) > _RUNS_ON and np.maximum(seen, coloured).min() > _RUNS_ON:
            return True
    return False


def _shown(edges: EdgeMap, bar: Bar, start: np.ndarray, end: np.ndarray) -> float:
    low, high = sorted(int(x @ bar.line.direction) + edges.reach for x in (start, end))
    return float(bar.seen[max(low, 0) : max(high, 0)].sum() / max(high - low, 1))


def _corners(lines: list[Line]) -> np.ndarray:
    normals, offsets = np.array([x.normal for x in lines]), np.array([x.offset for x in lines])
    meeting = np.array([(3, 0), (0, 1), (1, 2), (2, 3)])
    return np.linalg.solve(normals[meeting], offsets[meeting][..., None])[..., 0]
