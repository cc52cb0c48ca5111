"""Video, overlapping photos and alleys, on simulated walks over real wheat.

accuracy  each walk, against a count of the still strip on the ground that it showed
pairs     how many photos of different ground are taken to overlap
alleys    how often an alley is flagged, and how often labelled images are
video     the time for 1080p, and the memory for ten minutes over that for ten seconds
cost      what finding overlap and alleys adds to a trial that has neither
"""

import argparse
import csv
import json
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from math import comb, pi
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image

import wheatdet
from benchmarks.common import GWHD, MODEL, WHEATDET, cost_of, held_out_negatives
from benchmarks.simulated_walks import (
    GSD_MM,
    Conditions,
    Pose,
    Strip,
    along,
    write_photos,
    write_video,
)
from benchmarks.trial_speed import TRIALS, write_trial
from wheatdet.counting.counter import Count
from wheatdet.counting.review.alleys import alley_doubts
from wheatdet.data.boxes import centres
from wheatdet.jobs.counting import tasks
from wheatdet.results import summarise
from wheatdet.results.summary import Summary
from wheatdet.walks.features import Features
from wheatdet.walks.registration import register

SIDE, ACROSS, ALONG = 1024, 3, 6
MILD = Conditions()
PASS = [(1536, 700, 0), (1536, 5450, 0)]
BACK = [(1536, y, 0) for y in (700, 3000, 3000, 1600, 3500, 5450)]
LANES = [(950, 700, 0), (950, 3000, 0), (950, 5200, 0), (2100, 5200, 0), (2100, 3000, 0)]
LANES += [(2100, 700, 0)]
TURN = [*LANES[:2], (1050, 5100, 0), (2000, 5100, pi), (2100, 3000, pi), (2100, 700, pi)]


class Walk(NamedTuple):
    domain: str
    path: Sequence[Pose]
    pictures: int  # under 40 are photos
    weather: Conditions = MILD


WALKS = {
    "pass": Walk("Arvalis_3", PASS, 120),
    "no rolling shutter": Walk("Arvalis_3", PASS, 120, replace(MILD, readout=0)),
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


def pixels_of(domain: str) -> tuple[np.ndarray, np.ndarray]:
    """Its first images side by side, in BGR, and their boxes."""
    pixels, boxes = np.zeros((SIDE * ALONG, SIDE * ACROSS, 3), np.uint8), []
    for index, (path, own) in enumerate(labelled()[domain][: ACROSS * ALONG]):
        y, x = (SIDE * n for n in divmod(index, ACROSS))
        pixels[y : y + SIDE, x : x + SIDE] = np.asarray(Image.open(path))[..., ::-1]
        boxes.append(np.add(own, (x, y, x, y)))
    return pixels, np.concatenate(boxes)


@cache
def strip_of(domain: str) -> tuple[Strip, np.ndarray]:
    """Also the heads that the model finds in it."""
    pixels, boxes = pixels_of(domain)
    still = wheatdet.load(MODEL).count(pixels[..., ::-1], gsd_mm=GSD_MM)
    assert isinstance(still, Count)
    return Strip(pixels, boxes), centres(still.boxes)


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


def accuracy(root: Path) -> None:
    model = wheatdet.load(MODEL)
    for name, walk in WALKS.items():
        truth, folder = write_walk(root / name, walk), root / name
        given = {"gsd_mm": walk.weather.gsd_mm, "plots": folder / "layout.csv"}
        summary = model.count(folder / "plot_1", out=folder / "out", overwrite=True, **given)  # type: ignore[arg-type]
        assert isinstance(summary, Summary)
        plot = summary.plots[0]
        assert plot.heads and plot.area_m2
        print(
            f"| {name} | {plot.heads / truth['heads'] - 1:+.1%} | "
            f"{plot.area_m2 / truth['area'] - 1:+.1%} | "
            f"{' '.join(dict.fromkeys(x.code for x in plot.reasons))} |",
            flush=True,
        )


def pairs(_: Path) -> None:
    """Of images that the limits were not chosen on, where a domain has enough."""
    for domain, images in labelled().items():
        grey = (np.asarray(Image.open(x).getchannel("G")) for x, _ in images[-46:])
        found = [Features.of(x, (0, 0, SIDE, SIDE)) for x in grey]
        links = register(found, lambda _: np.zeros((0, 4)))
        sure = sum(bool(x.matches) for x in links)
        print(
            f"{domain}: of {comb(len(found), 2)} pairs, {sure} overlap and {len(links) - sure} may."
        )


def alleys(_: Path) -> None:
    """A band of weeds and soil across 0.92 x 1.23 m of each strip, at a random angle."""
    model, rng = wheatdet.load(MODEL), np.random.default_rng(0)
    tiles = [np.asarray(Image.open(x).resize((512, 512))) for x in held_out_negatives()[:48]]
    weeds = np.vstack([np.hstack(tiles[n : n + 6]) for n in range(0, 48, 6)])
    y, x = np.ogrid[-2048:2048, -1536:1536]
    for width_m in (0, 0.25, 0.5):
        flagged = []
        for domain in labelled():
            angle = rng.uniform(0, pi)
            band = np.abs(x * np.cos(angle) + y * np.sin(angle)) < width_m * 500 / GSD_MM
            photo = np.where(band[..., None], weeds, pixels_of(domain)[0][:4096, :, ::-1])
            count = model.count(photo, gsd_mm=GSD_MM)
            assert isinstance(count, Count)
            flagged += [domain] * any(x.code == "not_crop" for x in count.reasons)
        print(
            f"An alley of {width_m} m is flagged in {len(flagged)} of {len(labelled())}: {flagged}"
        )
    boxes = [x for own in labelled().values() for _, x in own]
    wrong = sum(bool(alley_doubts(x, (0, 0, SIDE, SIDE), SIDE**2, GSD_MM)) for x in boxes)
    print(f"By their labels, {wrong} of {len(boxes)} single images are flagged.")


def write_endless(path: Path, seconds: int, rate: int, size: tuple[int, int]) -> Path:
    """A walk of one frame's height a second. The strip repeats."""
    if not path.exists():
        ground = cv2.resize(pixels_of("Arvalis_3")[0][:, :2048], (size[0], 3 * size[0]))
        tops = np.arange(seconds * rate) * size[1] // rate
        frames = (ground.take(range(x, x + size[1]), 0, mode="wrap") for x in tops)
        write_video(path, frames, size, rate)
    return path


def video(root: Path) -> None:
    def cost(name: str, seconds: int, rate: int, size: tuple[int, int]) -> tuple[float, float]:
        """CPU seconds of the whole command, and its megabytes."""
        path, before = write_endless(root / name, seconds, rate, size), sum(os.times()[2:4])
        options = ("--gsd-mm", GSD_MM * 2048 / size[0], "--model", MODEL, "--overwrite")
        megabytes = cost_of(*WHEATDET, "count", path, *options, "--out", root / "out").megabytes
        return sum(os.times()[2:4]) - before, megabytes

    print(f"20 s of 1080p take {cost('1080p.mp4', 20, 30, (1920, 1080))[0]:.1f} CPU s.")
    short, long = (cost(f"{x}.mp4", x, 10, (1280, 720)) for x in (10, 600))
    print(
        f"Ten minutes of 720p take {long[1]:.0f} MB, {long[1] / short[1]:.2f} times what 10 s do."
    )


def cost(root: Path) -> None:
    """The share of one run's CPU time that those functions take, with four photos in a plot."""
    for megapixels, photos in (("12", 24), ("1", 200)):
        if not (folder := root / f"trial{megapixels}").exists():
            write_trial(folder, megapixels, photos)
        lines = (f"{101 + n}.jpg,{n // 4}\n" for n in range(photos))
        (table := folder / "table.csv").write_text("image,plot\n" + "".join(lines))
        for scale in ({"gsd_mm": GSD_MM}, {"quadrat_m": TRIALS[megapixels][2]}):
            spent: list[float] = []
            with ExitStack() as patches:
                for owner, name in _ADDED:
                    patches.enter_context(
                        patch.object(owner, name, _timed(getattr(owner, name), spent))
                    )
                began = time.process_time()
                given: dict[str, Any] = {"plots": table, "out": folder / "out", **scale}
                wheatdet.load(MODEL).count(folder / "photos", overwrite=True, **given)
            share = sum(spent) / (time.process_time() - began - sum(spent))
            print(f"{photos} photos of {megapixels} megapixels, {scale}: {share:.1%} more.")


_ADDED = ((tasks, "features_of"), (tasks, "with_alley_doubts"), (summarise, "joined_plot"))


def _timed(function: Callable[..., object], spent: list[float]) -> Callable[..., object]:
    def timed(*arguments: object) -> object:
        began, result = time.thread_time(), function(*arguments)
        spent.append(time.thread_time() - began)
        return result

    return timed


def main() -> None:
    parts = {x.__name__: x for x in (accuracy, pairs, alleys, video, cost)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--keep", type=Path, help="a folder for the pictures, to use them again")
    given = parser.parse_args()
    cv2.setNumThreads(1)  # so that a thread's time is all of a function's
    with tempfile.TemporaryDirectory() as scratch:
        parts[given.part](given.keep or Path(scratch))


if __name__ == "__main__":
    main()
