"""A camera that is carried over a strip of labelled wheat.

The heads are cut out, and stand in three layers above the leaves, so that they hide each other
differently from each side. Lengths are in pixels of the strip, at the mean height of the heads.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from wheatdet.data.boxes import centres

GSD_MM = 0.3
_LAYERS = (-1, 0, 1)
_FOCAL = 0.85  # of the picture's width, as in a phone's video
_MAP = 8  # positions are worked out for every eighth pixel

Pose = tuple[float, float, float]  # across, along, and the heading in radians


@dataclass(frozen=True)
class Conditions:
    view: int = 1600  # the ground across the picture
    picture: tuple[int, int] = (1280, 720)
    relief: float = 0.04  # how far heads stand above and below their mean, over their distance
    depth: float = 0.1  # how far the leaves are below them, likewise
    wind_mm: float = 2  # the heads' sway
    shake: float = 5  # the hand's jerks, which also blur
    exposure: float = 0.1  # the share of a frame's time in which the shutter is open
    readout: float = 0.5  # likewise, from the first row to the last
    tilt: float = 3  # degrees from straight down, towards the top of the picture
    fixture: float = 0  # the share of the picture that a cart takes up

    @property
    def gsd_mm(self) -> float:
        return GSD_MM * self.view / self.picture[0]


class Strip:
    def __init__(self, pixels: np.ndarray, boxes: np.ndarray, seed: int = 0) -> None:
        """`pixels` are BGR."""
        self.pixels, self.rng = pixels, np.random.default_rng(seed)
        self.seen = np.zeros(pixels.shape[:2], np.uint8)  # the ground that was filmed
        self.heads = centres(boxes)
        masks: np.ndarray = np.zeros((len(_LAYERS), *self.seen.shape), np.uint8)
        for x1, y1, x2, y2 in boxes.clip(0).astype(int):
            masks[:, y1:y2, x1:x2] = 0
            masks[self.rng.integers(len(_LAYERS)), y1:y2, x1:x2] = 255
        self._layers = [np.dstack([pixels, cv2.blur(x, (5, 5))]) for x in masks]
        # Under each head lie leaves from nearby.
        self._leaves, taken = pixels.copy(), masks.any(axis=0)
        holes = taken.copy()
        for shift in self.rng.integers(-250, 250, (10, 2)):
            filled = holes & ~np.roll(taken, shift, (0, 1))
            self._leaves[filled] = np.roll(pixels, shift, (0, 1))[filled]
            holes &= ~filled

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of them the last film showed."""
        x, y = np.minimum(points, np.subtract(self.seen.shape[::-1], 1)).astype(int).T
        return self.seen[y, x] > 0

    @property
    def area_m2(self) -> float:
        return np.count_nonzero(self.seen) * (GSD_MM / 1000) ** 2

    def film(
        self, path: Sequence[Pose], weather: Conditions, is_video: bool = True
    ) -> Iterator[np.ndarray]:
        self.seen[:] = 0
        steps, phases = np.arange(len(path)), self.rng.uniform(0, 7, 4)
        periods = np.array([[7], [9], [11], [14]]) / (1 if is_video else 8)
        sway, roll, height, light = np.sin(phases[:, None] + steps / periods)
        jerks = self.rng.normal(0, weather.shake, (len(path) + 1, 2)) @ (1, 1j)
        places = np.array(path)[:, :2] @ (1, 1j) + 30 * sway + jerks[1:] + jerks[:-1]
        turns = np.exp(1j * (np.array(path)[:, 2] + 0.03 * roll)) * (1 + 0.02 * height)
        speeds = np.diff(places, prepend=places[0]) * is_video
        rays, rows = _rays(weather)
        for step in steps:
            place = places[step] + speeds[step] * weather.readout * rows
            ground, time = turns[step] * rays, step / 30 if is_video else step * 1.7
            picture = self._view(place, ground, time, weather)
            rim = place + ground
            rim = np.r_[rim[0], rim[:, -1], rim[-1, ::-1], rim[::-1, 0]]
            cv2.fillPoly(self.seen, [np.c_[rim.real, rim.imag].round().astype(np.int32)], (1,))
            smear = speeds[step] * weather.exposure / turns[step] * GSD_MM / weather.gsd_mm
            picture = cv2.convertScaleAbs(_smeared(picture, smear), alpha=1 + 0.08 * light[step])
            yield _with_cart(picture, weather.fixture)

    def _view(
        self, place: np.ndarray, ground: np.ndarray, time: float, weather: Conditions
    ) -> np.ndarray:
        def seen(layer: np.ndarray, distance: float, sway: float, phase: float) -> np.ndarray:
            at = place + ground * distance
            gust = np.sin(7 * time + phase + at.real / 400 + at.imag / 600)
            at = at + sway / GSD_MM * gust * np.exp(0.6j + 0.4j * phase)
            positions = cv2.resize(
                np.dstack([at.real, at.imag]).astype(np.float32), weather.picture
            )
            return cv2.remap(layer, positions, None, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)

        picture = seen(self._leaves, 1 + weather.depth, weather.wind_mm / 2, 0.5)
        for rise, layer in zip(_LAYERS, self._layers, strict=True):
            heads = seen(layer, 1 - rise * weather.relief, weather.wind_mm, rise)
            cover = heads[..., 3] * np.float32(1 / 255)
            colours = cv2.cvtColor(heads, cv2.COLOR_BGRA2BGR)
            picture = cv2.blendLinear(colours, picture, cover, 1 - cover)
        return picture


def _rays(weather: Conditions) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel meets the heads' plane, from the middle one; and its row, from -0.5."""
    columns, rows = (x // _MAP for x in weather.picture)
    x, y = np.meshgrid(*((np.arange(n) + 0.5 - n / 2) / columns for n in (columns, rows)))
    tilt = np.radians(weather.tilt)
    nearness = 1 + np.tan(tilt) * y / _FOCAL
    return weather.view * (x + 1j * y / np.cos(tilt)) / nearness, y * columns / rows


def _smeared(picture: np.ndarray, by: complex) -> np.ndarray:
    if (reach := round(abs(by) / 2)) < 1:
        return picture
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    ends = [(round(reach + x.real), round(reach + x.imag)) for x in (by / 2, -by / 2)]
    cv2.line(kernel, ends[0], ends[1], (1,))
    return cv2.filter2D(picture, -1, kernel / kernel.sum())


def _with_cart(picture: np.ndarray, share: float) -> np.ndarray:
    if width := round(share * picture.shape[1]):
        tread = np.random.default_rng(0).integers(0, 2, (45, width // 16 + 1, 1), np.uint8) * 200
        picture[:, :width] = cv2.resize(tread, (width, len(picture)), interpolation=0)[..., None]
    return picture


def along(corners: Sequence[Pose], steps: int) -> list[Pose]:
    """A path that takes as long from each corner to the next."""
    times = np.linspace(0, len(corners) - 1, steps)
    x, y, heading = (np.interp(times, range(len(corners)), own) for own in np.transpose(corners))
    return list(zip(x, y, heading, strict=True))


def write_video(
    path: Path, pictures: Iterable[np.ndarray], size: tuple[int, int], rate: int = 30
) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, size)
    for picture in pictures:
        video.write(picture)
    video.release()
    return path


def write_photos(folder: Path, pictures: Iterable[np.ndarray]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, 1):
        cv2.imwrite(str(folder / f"IMG_{number:04}.jpg"), picture)
