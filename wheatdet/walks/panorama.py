"""The picture of a whole walk: each picture's part, in its place."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from wheatdet.walks.links import Move, Placing
from wheatdet.walks.parts import Part

_SIZE = (2400, 900)  # at most
_GAP = 0.15  # between stretches that are not joined, over a picture's diagonal
_PAPER, _SEAM = 235, (255, 255, 255)


def stitched(
    parts: Sequence[Part | None],
    placing: Placing,
    picture: Callable[[int], tuple[np.ndarray, float]],
) -> tuple[np.ndarray, dict[int, Move], list[list[np.ndarray]]]:
    """RGB pixels, the move from each picture's to them, and each part's outlines in them.

    `picture` gives a copy of one, and its size over the original's. One is held at a time.
    """
    own = {n: x for n, x in enumerate(parts) if x}
    moves, size = _laid_out(own, placing) if own else ({}, [1, 1])
    canvas = np.full((size[1], size[0], 3), _PAPER, np.uint8)
    outlines: list[list[np.ndarray]] = [[] for _ in parts]
    for index, part in own.items():
        points = int(np.clip(abs(moves[index].turn) * part.ground.pixels**0.5 / 3, 16, 200))
        outlines[index] = [_xy(moves[index](x @ (1, 1j))) for x in part.outlines(points)]
    # Whole pictures first, so that parallax leaves no cracks between the parts.
    cut = []
    for index, part in own.items():
        (pixels, zoom), corners = picture(index), _xy(moves[index](part.ground.corners))
        low, high = corners.min(axis=0).astype(int).clip(0), corners.max(axis=0).astype(int) + 1
        turn, shift = moves[index].turn / zoom, moves[index].shift - complex(*low)
        if abs(turn) < 1:
            shape = np.ceil(np.multiply(pixels.shape[1::-1], abs(turn))).astype(int).tolist()
            pixels, turn = cv2.resize(pixels, shape, interpolation=cv2.INTER_AREA), turn / abs(turn)
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        view = canvas[low[1] : high[1], low[0] : high[0]]
        laid = cv2.warpAffine(pixels, matrix, view.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        whole, mine = (_mask(view, [y - low for y in x]) for x in ([corners], outlines[index]))
        view[whole] = (laid[whole] * 0.4 + _PAPER * 0.6).astype(np.uint8)
        cut.append((view, mine, laid[mine]))
    for view, mine, pixels in cut:
        view[mine] = pixels
    seams = [y.round().astype(np.int32) for x in outlines for y in x]
    return cv2.polylines(canvas, seams, True, _SEAM, 1, cv2.LINE_AA), moves, outlines


def _laid_out(parts: dict[int, Part], placing: Placing) -> tuple[dict[int, Move], list[int]]:
    """Each stretch lies lengthwise from left to right, after the one before."""
    moves, left, height = dict[int, Move](), 0.0, 0.0
    for group in dict.fromkeys(placing.groups[x] for x in parts):
        members = [x for x in parts if placing.groups[x] == group]
        corners = np.array([placing.moves[x](parts[x].ground.corners) for x in members])
        middles = corners.mean(axis=1) - corners.mean()
        diagonal = abs(corners[0, 0] - corners[0, 2])
        turn = (
            np.exp(-0.5j * np.angle(middles @ middles))
            if np.ptp(np.abs(middles - middles[0])) > diagonal / 5
            else 1
        )
        turn *= (1 if (middles[0] * turn).real <= 0 or turn == 1 else -1) / diagonal
        laid = _xy(turn * corners.ravel())
        low, extent = laid.min(axis=0), np.ptp(laid, axis=0)
        onto = Move(turn, left - complex(*low))
        moves |= {x: onto.after(placing.moves[x]) for x in members}
        left, height = left + extent[0] + _GAP, max(height, extent[1])
    zoom = min(_SIZE[0] / (left - _GAP), _SIZE[1] / height)
    size = [int(zoom * (left - _GAP)) + 1, int(zoom * height) + 1]
    return {x: Move(zoom).after(y) for x, y in moves.items()}, size


def _xy(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=1)


def _mask(view: np.ndarray, outlines: Sequence[np.ndarray]) -> np.ndarray:
    corners = [x.round().astype(np.int32) for x in outlines]
    return cv2.fillPoly(np.zeros(view.shape[:2], np.uint8), corners, (1,)) > 0
