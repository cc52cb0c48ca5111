"""Finding the frame: in real photos, in frames drawn over real wheat, and in wheat without one."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.common import GWHD, SHARED, median_seconds
from wheatdet.counting.quadrat.finder import SIDE, find_quadrat
from wheatdet.counting.quadrat.geometry import Quadrat, polygon_area
from wheatdet.counting.sources import Photo
from wheatdet.data.images.reading import read_image
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.data.tables.reading import read_table

SCENES = 200
WHEAT = sorted((GWHD / "images").iterdir())
COLOURS = [(240, 240, 235), (25, 25, 25), (200, 40, 35), (240, 130, 20), (235, 215, 40)]
COLOURS += [(40, 80, 190), (150, 155, 160), (170, 130, 85), (40, 130, 60)]


def canopy(rng: np.random.Generator, tile: int = 400) -> np.ndarray:
    """One picture, or twelve side by side, whose seams are straight edges too."""
    if tile == 400 and rng.random() < 0.5:
        return np.asarray(read_image(WHEAT[rng.integers(len(WHEAT))]))
    files = [WHEAT[x] for x in rng.integers(len(WHEAT), size=12)]
    tiles = [np.asarray(read_image(x, tile / 1024).resize((tile, tile))) for x in files]
    return np.vstack([np.hstack(tiles[row : row + 4]) for row in (0, 4, 8)])


def scene(seed: int, tile: int = 400) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    rgb, turn = (
        canopy(rng, tile),
        rng.uniform(0, np.pi) * (rng.random() < 0.6) + rng.normal(0, 0.05),
    )
    size, oblong = np.array(rgb.shape[1::-1]), rng.choice([1, 1, 1.5, 2])
    shape = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (oblong, 1)
    shape = shape / (1 + shape @ rng.uniform(-0.09, 0.09, 2) / oblong)[:, None]  # the tilt
    shape = shape @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    shape *= rng.uniform(0.55, 0.88) * (size / np.ptp(shape, axis=0)).min()
    room = size - np.ptp(shape, axis=0)
    corners = shape - shape.min(axis=0) + room * rng.uniform(0.35, 0.65, 2)
    width = polygon_area(corners) ** 0.5 * rng.uniform(0.012, 0.05)
    colour, crossbars = COLOURS[rng.integers(len(COLOURS))], int(rng.choice([0, 0, 0, 1, 3]))
    return draw_frame(rgb, corners, width, colour, crossbars, rng.uniform(0, 1 / 3), seed), corners


def found_in(photo: Photo) -> Quadrat | None:
    return find_quadrat(photo.overview(SIDE / max(photo.size)), photo.size)


def verdict(frame: Quadrat | None, true: np.ndarray) -> str:
    if frame is None:
        return "not found"
    apart = np.linalg.norm(true[:, None] - frame.corners, axis=2).min(axis=1).max()
    near = apart < 0.1 * polygon_area(true) ** 0.5
    return "right" if near and abs(frame.pixels / polygon_area(true) - 1) <= 0.05 else "wrong"


def main(first_seed: int = 10_000) -> None:
    """The limits were set on the real photos, and on seeds below 1,000."""
    cv2.setNumThreads(1)
    table = read_table(SHARED / "quadrats/corners.csv", {"image": ()})
    corners = np.array([table.numbers(f"{x}{n}") for n in "1234" for x in "xy"]).T.reshape(-1, 4, 2)
    for name, true in zip(table.text("image"), corners, strict=True):
        frame = found_in(Photo(SHARED / "quadrats" / name))
        error = f", area {frame.pixels / polygon_area(true) - 1:+.1%}" if frame else ""
        print(f"{name}: {verdict(frame, true)}{error}")
    seeds = range(first_seed, first_seed + SCENES)
    drawn = Counter(verdict(found_in(Photo(rgb)), true) for rgb, true in map(scene, seeds))
    bare = sum(bool(found_in(Photo(canopy(np.random.default_rng(x))))) for x in seeds)
    print(f"Drawn frames: {dict(drawn)}. Frames found in {SCENES} pictures without one: {bare}.")
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(scene(0, 1000)[0]).save(path := Path(folder, "a.jpg"), quality=92)
        finding, decoding = median_seconds(
            lambda: found_in(Photo(path)), lambda: read_image(path), repeats=5
        )
    print(
        f"12 megapixels, from the file: {finding:.2f} s, or {finding / decoding:.1f} full decodes"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
