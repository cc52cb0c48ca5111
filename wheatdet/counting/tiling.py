"""Cutting a picture into overlapping tiles, and joining their detections. In network pixels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wheatdet.data.boxes import Detections, areas, centres, ious, overlaps
from wheatdet.data.images.resampling import Window

GRID = 32  # tiles start on the coarsest stride, so a head meets the same cells in any tile
_MARGIN_HEADS = 1.7  # context around a tile's core, in typical heads: half of the largest head
_SLACK = 12  # two tiles place one head's centre a little apart, perhaps each in the other's core


@dataclass(frozen=True)
class Tile:
    column: int
    row: int
    core: Window  # the cores partition the picture
    window: Window  # the core and its context

    def moved(self, x: int, y: int) -> "Tile":
        core, window = ((a + x, b + y, c + x, d + y) for a, b, c, d in (self.core, self.window))
        return Tile(self.column, self.row, core, window)

    def own(self, detections: Detections) -> Detections:
        """The detections centred in the core or just outside, where `join` settles repeats."""
        return detections[_within(centres(detections.boxes), self.core, _SLACK)]

    def cuts(self, boxes: np.ndarray) -> np.ndarray:
        """Which boxes reach an edge of the window that is not the picture's own."""
        inner = np.not_equal(self.window, self.core)
        return (inner & (np.abs(boxes - self.window) < _SLACK)).any(axis=1)


def margin_for(head_px: float) -> int:
    return GRID * max(round(_MARGIN_HEADS * head_px / GRID), 1)


def plan_tiles(size: tuple[int, int], side: int, margin: int) -> list[Tile]:
    """Row by row, with windows of at most `side`."""
    columns, rows = (_cuts(length, side // GRID * GRID, margin) for length in size)
    return [
        make_tile(column, row, (x1, y1, x2, y2), margin, size)
        for row, (y1, y2) in enumerate(rows)
        for column, (x1, x2) in enumerate(columns)
    ]


def make_tile(column: int, row: int, core: Window, margin: int, size: tuple[int, int]) -> Tile:
    x1, y1, x2, y2 = core
    low = (max(x1 - margin, 0), max(y1 - margin, 0))
    return Tile(column, row, core, (*low, min(x2 + margin, size[0]), min(y2 + margin, size[1])))


def join(tiles: Sequence[Tile], found: Sequence[Detections], iou: float) -> Detections:
    """Of two overlapping boxes from neighbouring tiles, the weaker one is a repeat."""
    position = {(tile.column, tile.row): index for index, tile in enumerate(tiles)}
    repeats: dict[int, list[int]] = defaultdict(list)
    for (column, row), a in position.items():
        for right, down in ((1, 0), (-1, 1), (0, 1), (1, 1)):
            if (b := position.get((column + right, row + down))) is None:
                continue
            near_a = np.flatnonzero(_within(centres(found[a].boxes), tiles[b].window))
            near_b = np.flatnonzero(_within(centres(found[b].boxes), tiles[a].window))
            boxes_a, boxes_b = found[a].boxes[near_a], found[b].boxes[near_b]
            # A head too large for the margin shows as two parts, which overlap less.
            cut = tiles[a].cuts(boxes_a)[:, None] | tiles[b].cuts(boxes_b)
            smaller = np.minimum(areas(boxes_a)[:, None], areas(boxes_b))
            parts = cut & (overlaps(boxes_a, boxes_b) > iou * smaller)
            pairs = np.nonzero(parts | (ious(boxes_a, boxes_b) > iou))
            in_a, in_b = near_a[pairs[0]], near_b[pairs[1]]
            a_wins = found[a].scores[in_a] >= found[b].scores[in_b]
            repeats[a] += in_a[~a_wins].tolist()
            repeats[b] += in_b[a_wins].tolist()
    return Detections.join(
        [part[np.delete(np.arange(len(part)), repeats[i])] for i, part in enumerate(found)]
    )


def _cuts(length: int, side: int, margin: int) -> list[tuple[int, int]]:
    """Equal cores along one axis. The two outer ones need a margin on one side only."""
    if length <= side:
        return [(0, length)]
    inner = length - 2 * margin
    count = -(-inner // (side - 2 * margin))
    step = GRID * -(-inner // (count * GRID))
    edges = [0, *range(margin + step, length - margin, step), length]
    return list(pairwise(edges))


def _within(points: np.ndarray, window: Window, slack: float = 0) -> np.ndarray:
    bounds = np.array(window)
    return ((points >= bounds[:2] - slack) & (points < bounds[2:] + slack)).all(axis=1)
