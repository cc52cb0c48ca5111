"""Finding the frame: in real photos, in frames drawn over real wheat, and in wheat without one.

Then frames with a pole or another frame beside them, and with something lying inside.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.common import GWHD, SHARED, median_seconds
from wheatdet.counting.quadrat.cover import MOST_COVERED, covered_share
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
THINGS = {"sheet": (240, 240, 236), "boot": (35, 45, 35), "hand": (215, 160, 130)}
THINGS |= {"board": (150, 110, 70)}
UNIT = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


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


def turned(points: np.ndarray, turn: float) -> np.ndarray:
    return points @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])


def crowded_scene(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A square frame, with a pole or a second frame of its colour up to a third of a side away."""
    rng = np.random.default_rng(seed)
    rgb, side, turn = canopy(rng, 401), rng.uniform(500, 700), rng.uniform(0, 2 * np.pi)
    width, hidden = side * rng.uniform(0.02, 0.04), rng.uniform(0, 0.3)
    colour, middle = COLOURS[rng.choice([0, 2, 3, 4, 5])], np.divide(rgb.shape[1::-1], 2)
    beside = np.array([side * rng.uniform(0.55, 0.85) + width, 0])
    if seed % 2:
        other = turned(UNIT * side, rng.normal(0, 0.05)) + beside + (side / 2, 0)
        rgb = draw_frame(rgb, turned(other, turn) + middle, width, colour, 0, hidden, seed + 1)
    else:
        pole = turned(UNIT * (width, side * rng.uniform(1.2, 2.4)), rng.normal(0, 0.05)) + beside
        cv2.fillPoly(rgb, [(turned(pole, turn) + middle).astype(np.int32)], colour)
    corners = turned(UNIT * side, turn) + middle
    return draw_frame(rgb, corners, width, colour, 0, hidden, seed), corners


def is_covered(file: Path, seed: int, thing: str = "", share: float = 0.0) -> bool:
    """With a frame, and an oblong of the thing's colour, unevenly lit, on this share of it."""
    rng, corners = np.random.default_rng(seed), UNIT * 424 + 256
    colour, crossbars = COLOURS[rng.integers(len(COLOURS))], int(rng.choice([0, 1, 3]))
    wheat = np.asarray(read_image(file, 0.5).resize((512, 512)))
    rgb = draw_frame(wheat, corners, 14, colour, crossbars, 0.1, seed)
    if thing:
        oblong = turned(UNIT * (1.4, 1 / 1.4) * 424 * share**0.5, rng.uniform(0, np.pi)) + 256
        mask = cv2.fillPoly(np.zeros((512, 512), np.uint8), [oblong.astype(np.int32)], (1,)) > 0
        light = np.linspace(0.85, 1.05, 512)[:, None, None]
        rgb[mask] = (light * THINGS[thing] + rng.normal(0, 2, (512, 512, 1))).clip(0, 255)[mask]
    return covered_share(Image.fromarray(rgb), (512, 512), Quadrat.of_user(corners)) > MOST_COVERED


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
    crowded = Counter(verdict(found_in(Photo(x)), true) for x, true in map(crowded_scene, seeds))
    print(f"Beside a pole or another frame: {dict(crowded)}")
    for thing, share in [("", 0.0), ("sheet", 0.05), *((x, 0.11) for x in THINGS)]:
        flagged = sum(is_covered(x, n, thing, share) for n, x in enumerate(WHEAT, first_seed))
        print(f"{thing or 'Nothing'} on {share:.0%}: {flagged} of {len(WHEAT)} are called covered")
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
