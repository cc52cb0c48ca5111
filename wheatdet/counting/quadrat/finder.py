"""Choosing the four bars that make a frame, and taking their inner corners."""

from dataclasses import dataclass
from itertools import combinations, pairwise, takewhile

import cv2
import numpy as np
from PIL import Image

from wheatdet.counting.quadrat.bars import (
    Bar,
    bars_beside,
    distance,
    distinct,
    find_bars,
    with_fainter_bars,
)
from wheatdet.counting.quadrat.geometry import SHORTEST, Quadrat, clockwise, polygon_area, within
from wheatdet.counting.quadrat.inner_edges import inner_edge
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
_ALIGNED, _LEAST_RUNG = np.cos(np.radians(12)), 0.3  # a bar across the frame, and not a stem
_JOINED = 0.25  # of the rails between two bars of one frame
_EVEN = 0.15  # by which a tilt changes the steps between crossbars
_BLEED = 8  # pixels by which a bar is seen past its end
_RIVAL = 0.8  # of the best frame's merit
_GLANCE, _GLANCED_LINES = 400 * 300, 16  # the pixels of the copy that shows a plain frame
_PLAIN_SIDE = 0.3  # the share that must show then
_CORNER, _MET, _HALF_MET = 10, 0.65, 0.15  # a rail's last pixels, and shares of them that show


@dataclass(frozen=True, eq=False)
class _Candidate:
    bars: list[Bar]  # going round
    corners: np.ndarray  # corner i is between bar i - 1 and bar i
    shown: np.ndarray  # the share of each side

    @property
    def merit(self) -> float:
        """Larger wins, because crossbars make smaller frames inside the true one."""
        return float(self.side * self.shown.prod() ** 0.25)

    @property
    def side(self) -> float:
        return float(polygon_area(self.corners) ** 0.5)

    @property
    def middle(self) -> np.ndarray:
        return self.corners.mean(axis=0)

    def holds(self, point: np.ndarray) -> bool:
        return bool(within(self.corners, point[None])[0])


def find_quadrat(picture: Image.Image, size: tuple[int, int], side: int = SIDE) -> Quadrat | None:
    """`picture` is a copy, at any scale, of a photo of this `size`."""
    if side == SIDE and (plain := _plain_frame(picture, size)):
        return plain
    if (small := _within_side(size, side)).min() < 64:
        return None
    reduced = picture.resize(tuple(small), Image.Resampling.BOX, reducing_gap=1.2).convert("RGB")
    edges, shortest = EdgeMap(np.asarray(reduced)), SHORTEST * small.max()
    best = _chosen(edges, bars := find_bars(edges, shortest))
    if not (best and _is_plain(edges, best, _MET)):
        best = _chosen(edges, with_fainter_bars(edges, shortest, bars))
    if not (best and _is_credible(edges, best)):
        return None
    inner = [
        x.line.shifted(np.sign(best.middle @ x.line.normal - x.line.offset) * x.width / 2)
        for x in best.bars
    ]
    return _as_quadrat(edges, inner, size)


def _plain_frame(picture: Image.Image, size: tuple[int, int]) -> Quadrat | None:
    """Most frames are the boldest lines of their photo. Any doubt is left to the full search."""
    if (small := _within_side(size, round((_GLANCE * max(size) / min(size)) ** 0.5))).min() < 64:
        return None
    factor = max(picture.width // small[0], 1)
    # A part block at the edge would shift the bars by less than `inner_edge` allows.
    reduced = np.asarray(picture.reduce(factor).convert("RGB"))
    edges = EdgeMap(cv2.resize(reduced, small.tolist()), bold=True)
    if not (frame := _boldest(edges)):
        return None
    sides = zip(frame.bars, frame.corners, np.roll(frame.corners, -1, 0), strict=True)
    inner = [inner_edge(picture, small, x, np.array(y), frame.middle) for x, *y in sides]
    return _as_quadrat(edges, list(filter(None, inner)), size) if all(inner) else None


def _boldest(edges: EdgeMap) -> _Candidate | None:
    """Four bars that clearly meet end the search. Else the next bar may unmask a pole."""
    found, frame = [], None
    lines = edges.strongest(_GLANCED_LINES, SHORTEST * edges.size.max() / 2)
    for bar in bars_beside(edges, lines, [], _PLAIN_SIDE):
        found.append(bar)
        if len(bars := distinct(found)) < 4 or bar not in bars:
            continue
        if (frame := _chosen(edges, bars)) and _is_plain(edges, frame, _MET):
            break
    else:
        frame = frame if frame and _is_plain(edges, frame, _HALF_MET) else None
    return frame if frame and _is_alone(edges, frame, lines) else None


def _is_alone(edges: EdgeMap, frame: _Candidate, lines: list[Line]) -> bool:
    """Another bar of its colour may be a crossbar, or its true end beyond hidden rails."""
    along, least = np.arange(-edges.reach, edges.reach, 2), _LEAST_RUNG * frame.side / 2
    for line in lines:
        like = max(frame.bars, key=lambda x: abs(x.line.normal @ line.normal))
        is_new = all(x.apart(line) > x.width / 2 + 6 for x in frame.bars)
        if is_new and abs(like.line.normal @ line.normal) > _ALIGNED:
            unlike = distance(edges.strip(line, along, np.arange(-2, 3)), like.colour)
            # A line that crosses the frame's own bar at a slant shows that bar's colour.
            places = along[:, None] * line.direction + line.offset * line.normal
            apart = [np.abs(places @ x.line.normal - x.line.offset) - x.width for x in frame.bars]
            if ((unlike < like.tolerance) & (np.min(apart, axis=0) > 2)).sum(axis=1).max() > least:
                return False
    return True


def _is_plain(edges: EdgeMap, frame: _Candidate, met: float) -> bool:
    """A pole, a neighbour or a crossbar in a side's place is not met by rails that end there."""
    if frame.shown.min() < _PLAIN_SIDE or not frame.holds(np.zeros(2)) or not _alike(frame.bars):
        return False
    for index, side in enumerate(frame.bars):
        a, b, c, d = np.roll(frame.corners, -index, axis=0)
        rails = ((frame.bars[index - 1], a, d), (frame.bars[(index + 1) % 4], b, c))
        steps, shares = side.width / 2 + 1.5 + np.arange(_CORNER), []
        for rail, end, start in rails:
            way = np.sign((end - start) @ rail.line.direction)
            along = end @ rail.line.direction + way * np.concatenate([-steps, steps])
            colours = edges.strip(rail.line, along, np.zeros(1)).reshape(2, _CORNER, 3)
            shares.append((distance(colours, rail.colour) < rail.tolerance).mean(axis=1))
        before, past = np.maximum(*shares)
        if before < met or past > _CLEAR:
            return False
    return _is_credible(edges, frame)


def _is_credible(edges: EdgeMap, frame: _Candidate) -> bool:
    shown = frame.shown.mean()
    return not _runs_on(edges, frame) and (
        shown >= _SURE or shown >= _LEAST_FRAME + 1.5 * max(_commonness(edges, frame) - _RARE, 0)
    )


def _within_side(size: tuple[int, int], side: int) -> np.ndarray:
    return np.maximum(np.rint(np.multiply(size, min(side / max(size), 1))), 1).astype(int)


def _as_quadrat(edges: EdgeMap, inner: list[Line], size: tuple[int, int]) -> Quadrat:
    corners = (_corners(inner) + edges.middle + 0.5) * np.divide(size, edges.size)
    return Quadrat(clockwise(corners), "found")


def _chosen(edges: EdgeMap, bars: list[Bar]) -> _Candidate | None:
    """Of two frames side by side, only one that holds the photo's middle is surely the plot's."""
    ranked = sorted(_candidates(edges, bars), key=lambda x: -x.merit)
    whole = (x for x in ranked if not (_has_gap(edges, x, bars) or _has_pole(edges, x)))
    if not (best := next(whole, None)) or best.holds(np.zeros(2)):
        return best
    for rival in takewhile(lambda x: x.merit > _RIVAL * best.merit, whole):
        if not best.holds(rival.middle) and not rival.holds(best.middle):
            return rival if rival.holds(np.zeros(2)) else None
    return best


def _has_gap(edges: EdgeMap, frame: _Candidate, bars: list[Bar]) -> bool:
    """A frame's rails join all the bars between them. They stop short of a pole or a neighbour."""
    for turn in (0, 1):
        first, rail, last, other = frame.bars[turn:] + frame.bars[:turn]
        way = frame.corners[turn + 2] - frame.corners[turn + 1]
        rungs = [(x, _meetings(x, rail, other)) for x in (first, last)]
        for bar in bars:
            along = max(abs(bar.line.normal @ x.line.normal) for x in (first, last))
            if bar in frame.bars or along < _ALIGNED:
                continue
            ends = _meetings(bar, rail, other)
            if (
                frame.holds(ends.mean(axis=0))
                and _shown(edges, bar, *ends) > _LEAST_RUNG
                and _alike([bar, rail, other])
            ):
                rungs.append((bar, ends))
        rungs.sort(key=lambda x: x[1].mean(axis=0) @ way)
        steps = np.diff([x[1].mean(axis=0) @ way for x in rungs])
        for ((near, starts), (far, ends)), step in zip(pairwise(rungs), steps, strict=True):
            # Evenly spaced bars are crossbars, even where leaves hide both rails between two.
            if len(steps) == 1 or np.isclose(steps, step, rtol=_EVEN).sum() > 2:
                continue
            margins = (near.width / 2 + 2, far.width / 2 + 2)
            stretches = zip((rail, other), starts, ends, strict=True)
            both = [_coloured(edges, *x, margins) for x in stretches]
            shown = np.concatenate(both)
            # A faint line that runs into another bar is a stem.
            clear = min(_shown(edges, near, *starts), _shown(edges, far, *ends)) > _CLEAR
            if (clear or all(map(len, both))) and len(shown) > _BLEED and shown.mean() < _JOINED:
                return True
    return False


def _has_pole(edges: EdgeMap, frame: _Candidate) -> bool:
    """A side that passes both corners, and that neither rail reaches: the true one is hidden."""
    for index, side in enumerate(frame.bars):
        a, b, c, d = np.roll(frame.corners, -index, axis=0)
        rails = ((frame.bars[index - 1], a, d), (frame.bars[(index + 1) % 4], b, c))
        past = [
            _shown(edges, side, x + 0.04 * (x - y), x + 0.12 * (x - y)) for x, y in ((a, b), (b, a))
        ]
        if min(past) > _CLEAR:
            margins = (side.width / 2 + 2, 0)
            ends = [_coloured(edges, bar, x, x + 0.1 * (y - x), margins) for bar, x, y in rails]
            if len(shown := np.concatenate(ends)) and shown.mean() < _JOINED:
                return True
    return False


def _meetings(bar: Bar, *rails: Bar) -> np.ndarray:
    normals = np.array([(bar.line.normal, x.line.normal) for x in rails])
    offsets = np.array([(bar.line.offset, x.line.offset) for x in rails])
    return np.linalg.solve(normals, offsets[..., None])[..., 0]


def _coloured(
    edges: EdgeMap, bar: Bar, start: np.ndarray, end: np.ndarray, margins: tuple[float, float]
) -> np.ndarray:
    """Whether each pixel of a stretch shows the bar. `seen` is too smooth for its first few."""
    first, last = start @ bar.line.direction, end @ bar.line.direction
    along = first + np.sign(last - first) * np.arange(margins[0], abs(last - first) - margins[1])
    if not len(along):
        return np.zeros(0, bool)
    colours = edges.strip(bar.line, along, np.zeros(1))[0]
    alike = np.linalg.norm(colours - bar.colour, axis=1) < bar.tolerance
    seen = bar.seen.take(along.astype(int) + edges.reach, mode="clip")
    seen[:_BLEED] = seen[-_BLEED:] = False
    return alike | seen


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
