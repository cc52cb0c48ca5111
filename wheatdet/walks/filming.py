"""A video's chosen frames, registered: whether they hang together, and how the camera was held."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from wheatdet.walks.features import Features
from wheatdet.walks.links import TRACKED, Link, Move
from wheatdet.walks.registration import register

_DRIFT = 0.02  # of the way between two frames
_FOCAL = 0.85  # of the longer side, in a phone's video
_LEAST_WAY = 1.0  # frames' sides; a shorter walk does not show its tilt


def frame_links(
    features: Sequence[Features],
    heads: Callable[[int], np.ndarray],
    tracks: Sequence[int],
    poses: Sequence[Move],
) -> list[Link]:
    """Only frames that were tracked to near each other are compared, and those around a loss."""
    reach = abs(features[0].middle)
    places, track = np.array([x(features[0].middle) for x in poses]), np.array(tracks)
    way = np.abs(np.diff(places, prepend=0)).cumsum()
    pairs = []
    for b in range(len(places)):
        near = np.abs(places[:b] - places[b]) < 1.7 * reach + _DRIFT * (way[b] - way[:b])
        near = np.where(track[:b] == track[b], near, b - np.arange(b) <= 12)
        pairs += [(a, b) for a in np.flatnonzero(near).tolist()]
    links = {(x.a, x.b): x for x in register(features, heads, pairs)}
    # Frames that were not chosen may have led from one to the next.
    for b in np.flatnonzero(np.diff(track) == 0).tolist():
        if not ((link := links.get((b, b + 1))) and link.matches):
            links[b, b + 1] = Link.of(b, b + 1, poses[b + 1].back().after(poses[b]), TRACKED)
    return list(links.values())


def pace_of(links: Sequence[Link], times: Sequence[int], size: tuple[int, int]) -> float:
    """Frames a second along the shorter side, down which a rolling shutter stretches the ground."""
    middle, steps = complex(*size) / 2, [x for x in links if x.b == x.a + 1]
    shifts = np.array([x.move(middle) - middle for x in steps])
    ways = np.abs(shifts.imag if size[0] > size[1] else shifts.real) / min(size)
    paces = ways * 1000 / [max(times[x.b] - times[x.a], 1) for x in steps]
    return float(np.median(paces)) if ways.sum() >= _LEAST_WAY else 0.0


def tilt_of(links: Sequence[Link], size: tuple[int, int]) -> float:
    """Degrees from straight down."""
    return math.degrees(math.atan(abs(_slope(links, size)) * _FOCAL * max(size)))


def heights_of(links: Sequence[Link], frames: int, size: tuple[int, int]) -> np.ndarray:
    """The logarithm of each frame's height over the first's, less the zoom that tilt explains."""
    slope, steps = _slope(links, size), np.zeros(frames)
    for link in (x for x in links if x.b == x.a + 1 and x.matches > TRACKED):
        by_tilt = 1.5 * (slope * _shift(link, size).conjugate()).real
        steps[link.b] = by_tilt - math.log(abs(link.move.turn))
    return steps.cumsum()


def _slope(links: Sequence[Link], size: tuple[int, int]) -> complex:
    """Of the scale across a frame. The nearer edge of a tilted view passes more quickly."""
    own = [x for x in links if x.matches > TRACKED]
    shifts, weights = np.array([_shift(x, size) for x in own]), np.array([x.matches for x in own])
    if np.abs(shifts).sum() < _LEAST_WAY * min(size):
        return 0
    slants = np.array([complex(*x.slanted) for x in own])
    return complex(2 * (weights * slants) @ shifts.conj() / (weights @ np.abs(shifts) ** 2))


def _shift(link: Link, size: tuple[int, int]) -> complex:
    middle = complex(*size) / 2
    return (link.move(middle) - middle) / link.move.turn
