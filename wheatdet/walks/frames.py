"""Choosing as few frames of a video as cover its ground, and the sharpest."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from wheatdet.walks.features import PIXELS, Features, shrunk
from wheatdet.walks.links import Move
from wheatdet.walks.parts import lattice
from wheatdet.walks.registration import fit_of
from wheatdet.walks.video import Video

# Shares of a frame.
_STRIDE = 0.48  # that leaves the view before the next frame is chosen
_START = 0.04  # likewise, before the first
_WORTH_COUNTING = 0.04  # new ground
_QUICK = 0.12  # that leaves the view between two looks; then every frame is looked at
_PAUSE = 90  # milliseconds between two looks
_BLINKS, _LOST = 2, 250  # looks, and milliseconds, for which the ground may be unrecognised
_SHARPNESS = 3  # the power by which it weighs against new ground
_SAMPLES = lattice(256)


@dataclass(eq=False)
class Frame:
    time: int
    pixels: np.ndarray  # BGR
    features: Features
    sharpness: float
    track: int = 0  # another begins wherever the ground was not recognised
    pose: Move = Move()  # noqa: RUF009 (a tuple) from its pixels to those of the track's first

    @classmethod
    def of(cls, time: int, pixels: np.ndarray) -> "Frame":
        grey = shrunk(cv2.extractChannel(pixels, 1), 4 * PIXELS)
        features = Features.of(grey, (0, 0, pixels.shape[1], pixels.shape[0]))
        return cls(time, pixels, features, _sharpness(grey))

    @property
    def samples(self) -> np.ndarray:
        """Points of its ground, in the track's plane."""
        return self.pose(_SAMPLES * self.features.window[2:] @ (1, 1j))

    def beyond(self, other: "Frame") -> float:
        """The share of it that the other does not show."""
        return 1 - float(other.features.holds(other.pose.back()(self.samples)).mean())


class _Track:
    """Frames whose places are known from each other. It holds the pixels of three at most."""

    def __init__(self, first: Frame) -> None:
        self.anchor = self.latest = self._best = first
        self._merit, self._poses = first.sharpness**_SHARPNESS, list[Move]()

    def follows(self, frame: Frame) -> bool:
        if not ((fit := fit_of(frame.features, self.anchor.features)) and fit.is_sure):
            return False
        frame.pose = self.anchor.pose.after(fit.move.level(frame.features.middle))
        frame.track = self.anchor.track
        return True

    def is_due(self, frame: Frame) -> bool:
        return frame.beyond(self.anchor) > (_STRIDE if self._poses else _START)

    def offer(self, frame: Frame) -> None:
        self.latest, new = frame, self._new_ground(frame)
        if new > _WORTH_COUNTING and (merit := new * frame.sharpness**_SHARPNESS) > self._merit:
            self._best, self._merit = frame, merit

    def choose(self) -> Iterator[Frame]:
        """The best since the last choice, if any showed new ground."""
        is_new, self._merit = self._merit > 0, 0
        self.anchor = self._best if is_new else self.latest
        if is_new:
            self._poses.append(self._best.pose)
            yield self._best
            self.offer(self.latest)

    def catch_up(self) -> Iterator[Frame]:
        while self._merit or self.anchor is not self.latest:
            yield from self.choose()

    def _new_ground(self, frame: Frame) -> float:
        turns, shifts = np.reshape(self._poses, (-1, 2)).T[..., None]
        near = np.abs(turns * frame.features.middle + shifts - frame.pose(frame.features.middle))
        near = near[:, 0] < 2 * abs(frame.features.middle)
        shown = frame.features.holds((frame.samples - shifts[near]) / turns[near])
        return 1 - float(shown.any(axis=0).mean())


def chosen_frames(video: Video) -> Iterator[Frame]:
    """A halt or a step back shows nothing new, so it adds none."""
    track, next_look, misses = None, 0, 0
    for time in video.times():
        if time < next_look:
            continue
        frame, next_look = Frame.of(time, video.pixels()), time + _PAUSE
        if not len(frame.features.table):  # blank, as while the camera starts
            continue
        if track is None:
            track = _Track(frame)
            continue
        is_placed = track.follows(frame)
        misses = 0 if is_placed else misses + 1
        if misses > _BLINKS:
            yield from track.catch_up()
            is_placed = track.follows(frame)
        if is_placed:
            if frame.beyond(track.latest) > _QUICK:
                next_look = time
            if track.is_due(frame):
                yield from track.choose()
            track.offer(frame)
            misses = 0
        elif misses > _BLINKS and time - track.latest.time > _LOST:
            frame.track, misses = track.anchor.track + 1, 0
            track = _Track(frame)
        elif misses <= _BLINKS:
            next_look = time
    if track:
        yield from track.catch_up()


def _sharpness(grey: np.ndarray) -> float:
    """Fine detail over coarse, in the direction that has least: shaking smears only one."""

    def detail(view: np.ndarray, step: int) -> float:
        return cv2.norm(view[step:], view[:-step], cv2.NORM_L1) + 1

    return min(detail(x, 1) / detail(x, 4) for x in (grey, cv2.transpose(grey)))
