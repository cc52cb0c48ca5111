"""Video, overlapping photos and alleys, on simulated walks over real wheat.

`accuracy` compares each walk with a count of the still strip on the ground that it showed.
"""

import csv
import json
from collections import defaultdict
from dataclasses import replace
from functools import cache
from math import pi
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import wheatdet
from benchmarks.common import GWHD, MODEL
from benchmarks.simulated_walks import (
    GSD_MM,
    Conditions,
    Pose,
    Strip,
    along,
    write_photos,
    write_video,
)
from wheatdet.counting.counter import Count
from wheatdet.data.boxes import centres

SIDE, ACROSS, ALONG = 1024, 3, 6
MILD = Conditions()
PASS = [(1536, 700, 0), (1536, 5450, 0)]
BACK = [(1536, y, 0) for y in (700, 3000, 3000, 1600, 3500, 5450)]
LANES = [(950, 700, 0), (950, 3000, 0), (950, 5200, 0), (2100, 5200, 0), (2100, 3000, 0)]
LANES += [(2100, 700, 0)]
TURN = [*LANES[:2], (1050, 5100, 0), (2000, 5100, pi), (2100, 3000, pi), (2100, 700, pi)]


class Walk(NamedTuple):
    domain: str
    path: list[Pose]
    pictures: int  # under 40 are photos
    weather: Conditions = MILD


WALKS = {
    "pass": Walk("Arvalis_3", PASS, 120),
    "back": Walk("ETHZ_1", BACK, 200),
    "lanes": Walk("Arvalis_5", LANES, 240),
    "turn": Walk("Arvalis_3", TURN, 240),
    "quick": Walk("ETHZ_1", PASS, 40, replace(MILD, exposure=0.03, readout=0.9)),
    "cart": Walk("Arvalis_3", PASS, 90, replace(MILD, fixture=0.1)),
    "wind 10 mm": Walk("ETHZ_1", PASS, 90, replace(MILD, wind_mm=10)),
    "wind 25 mm": Walk("ETHZ_1", PASS, 90, replace(MILD, wind_mm=25)),
    "wind 50 mm": Walk("ETHZ_1", PASS, 90, replace(MILD, wind_mm=50)),
    "parallax 10%": Walk("Arvalis_5", PASS, 90, replace(MILD, relief=0.1, depth=0.3)),
    "parallax 20%": Walk("Arvalis_5", PASS, 90, replace(MILD, relief=0.2, depth=0.7)),
    "shake": Walk("Arvalis_3", PASS, 90, replace(MILD, shake=25, exposure=0.15, readout=0.9)),
    "blur": Walk("Arvalis_3", PASS, 90, replace(MILD, exposure=0.3)),
    "more blur": Walk("Arvalis_3", PASS, 90, replace(MILD, exposure=0.7)),
    "tilt 10": Walk("Arvalis_5", PASS, 90, replace(MILD, tilt=10)),
    "tilt 20": Walk("Arvalis_5", PASS, 90, replace(MILD, tilt=20)),
    "tilt 35": Walk("Arvalis_5", PASS, 90, replace(MILD, tilt=35)),
    "photos": Walk("Arvalis_3", PASS, 12),
    "photos, thin overlap": Walk("ETHZ_1", PASS, 8),
    "photos, turn": Walk("Arvalis_5", TURN, 31),
    "photos, wind 10 mm": Walk("ETHZ_1", PASS, 12, replace(MILD, wind_mm=10)),
    "photos, wind 25 mm": Walk("ETHZ_1", PASS, 12, replace(MILD, wind_mm=25)),
    "photos, parallax 10%": Walk("Arvalis_5", PASS, 12, replace(MILD, relief=0.1, depth=0.3)),
    "photos, parallax 20%": Walk("Arvalis_5", PASS, 12, replace(MILD, relief=0.2, depth=0.7)),
    "photos, tilt 20": Walk("Arvalis_5", PASS, 12, replace(MILD, tilt=20)),
    "photos apart, cart": Walk("Arvalis_3", PASS, 5, replace(MILD, fixture=0.1)),
}


@cache
def labelled() -> dict[str, list[tuple[Path, np.ndarray]]]:
    """Each domain's images and their boxes, those of the validation split first."""
    images = defaultdict(list)
    for split in ("val", "train"):
        with (GWHD / f"competition_{split}.csv").open(encoding="utf-8", newline="") as file:
            for row in (x for x in csv.DictReader(file) if x["BoxesString"] != "no_box"):
                boxes = np.array([x.split() for x in row["BoxesString"].split(";")], float)
                images[row["domain"]].append((GWHD / "images" / row["image_name"], boxes))
    return images


@cache
def strip_of(domain: str) -> tuple[Strip, np.ndarray]:
    """Also the heads that the model finds in it."""
    pixels, boxes = np.zeros((SIDE * ALONG, SIDE * ACROSS, 3), np.uint8), []
    for index, (path, own) in enumerate(labelled()[domain][: ACROSS * ALONG]):
        y, x = (SIDE * n for n in divmod(index, ACROSS))
        pixels[y : y + SIDE, x : x + SIDE] = cv2.imread(str(path))
        boxes.append(np.add(own, (x, y, x, y)))
    still = wheatdet.load(MODEL).count(pixels[..., ::-1], gsd_mm=GSD_MM)
    assert isinstance(still, Count)
    return Strip(pixels, np.concatenate(boxes)), centres(still.boxes)


def write_walk(folder: Path, walk: Walk) -> dict[str, float]:
    """Returns what the still strip has on the ground that the walk shows."""
    if not (truth := folder / "truth.json").exists():
        (strip, heads), is_video = strip_of(walk.domain), walk.pictures >= 40
        strip.rng = np.random.default_rng(list(folder.name.encode()))
        pictures = strip.film(along(walk.path, walk.pictures), walk.weather, is_video)
        if is_video:
            write_video(folder / "plot_1/VID_0001.mp4", pictures, walk.weather.picture)
        else:
            photos = list(pictures)
            write_photos(folder / "plot_1", (photos[x] for x in strip.rng.permutation(len(photos))))
        (folder / "layout.csv").write_text("plot\nplot_1\n")
        truth.write_text(
            json.dumps({"heads": int(strip.holds(heads).sum()), "area": strip.area_m2})
        )
    return json.loads(truth.read_text())
