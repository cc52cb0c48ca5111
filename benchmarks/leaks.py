"""Leaks planted among real images: how many each method finds, and its false alarms.

`--on train` plants them in gwhd's training images, and is where every limit was chosen. The default
plants them in its test images and in gwhd_more. An alarm is any pair that was not planted; gwhd
holds a few true overlaps, so each alarm of `data check` is printed, to be looked at.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from benchmarks.common import GWHD, SHARED, WHEATDET
from wheatdet.data.images.reading import read_scaled, upright_size
from wheatdet.data.images.resampling import resize
from wheatdet.data.labels.formats import read_dataset
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import read_model
from wheatdet.ops import rmac_descriptor
from wheatdet.similarity.overlaps import Description, describe, overlap_of, overlaps
from wheatdet.similarity.thumbnails import copies

Found = dict[int, int]  # for an image of the other split, one of the training images

# The share of a side that a crop keeps, or that two shots have in common.
KINDS = {
    "copy": ("crop", 1.0),
    "copy, stretched to 4:3": ("stretch", 1.0),
    "copy of 128 pixels": ("shrink", 1.0),
    "crop, 90% of each side": ("crop", 0.9),
    "crop, 70%": ("crop", 0.7),
    "crop, 50%": ("crop", 0.5),
    "crop, 35%": ("crop", 0.35),
    "crop, 25%": ("crop", 0.25),
    "shots that overlap by 80%": ("shots", 0.8),
    "shots, 50%": ("shots", 0.5),
    "shots, 30%": ("shots", 0.3),
}
VIEW = 0.55  # of the side of the image that two shots are made from
SHORTLIST = 24


def plant(file: Path, kind: str, rng: np.random.Generator, stem: Path) -> tuple[Path, Path]:
    """The picture to train on, and its leak."""
    (how, share), pixels = KINDS[kind], np.asarray(cv2.imread(str(file)))
    leak = stem.with_suffix(".leak.jpg")
    if how != "shots":
        side = round(share * len(pixels))
        x, y = rng.integers(0, len(pixels) - side + 1, 2)
        pixels = pixels[y : y + side, x : x + side]
    else:
        first, pixels = shots(pixels, share, rng)
        cv2.imwrite(str(file := stem.with_suffix(".jpg")), first)
    pixels = np.rot90(pixels[:, :: rng.choice([1, -1])], int(rng.integers(4)))
    side = 8 * round(rng.uniform(400, 1024) / 8)
    size = {"stretch": (side, side * 3 // 4), "shrink": (128, 128)}.get(how, (side, side))
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    tones = 255 * rng.uniform(0.75, 1.3) * np.linspace(0, 1, 256) ** rng.uniform(0.8, 1.25)
    pixels = cv2.LUT(pixels, tones.clip(0, 255).astype("u1"))
    cv2.imwrite(str(leak), pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))])
    return file, leak


def shots(ground: np.ndarray, share: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Two views with roll, another height and the parallax of an uneven canopy, but no wind."""
    side, view = len(ground), VIEW * len(ground)
    bumps = rng.uniform(-0.05, 0.05, (4, 4)).astype("f4")
    nearness = cv2.resize(bumps, (side, side), interpolation=cv2.INTER_CUBIC)
    x, y = np.meshgrid(*[np.linspace(-view / 2, view / 2, 560, dtype="f4")] * 2)
    pictures = []
    for way in (-1, 1):
        pose = (x + 1j * y) * complex(rng.uniform(0.95, 1.05) * np.exp(1j * rng.uniform(-0.1, 0.1)))
        centre = complex(side + way * (1 - share) * view, side) / 2
        near = cv2.remap(nearness, (centre + pose).real, (centre + pose).imag, cv2.INTER_LINEAR)
        seen = centre + pose / (1 + near)
        pictures.append(cv2.remap(ground, seen.real, seen.imag, cv2.INTER_LINEAR))
    return pictures


def fillers(files: list[Path], count: int, folder: Path) -> Iterator[Path]:
    """More wheat to search among: images so sheared and squeezed that they are new pictures."""
    rng = np.random.default_rng(1)
    sources = [read_scaled(x, 0.5) for x in files[:count]]
    for number in range(count):
        turn = cv2.getRotationMatrix2D((256, 256), rng.uniform(0, 360), 1)
        squeeze = [[0.42, rng.uniform(-0.3, 0.3)], [0, rng.uniform(0.6, 0.8)]]
        pixels = cv2.warpAffine(
            sources[number % len(sources)], squeeze @ turn, (256, 256), borderMode=cv2.BORDER_WRAP
        )
        Image.fromarray(pixels).save(file := folder / f"filler{number}.jpg", quality=90)
        yield file


def views(picture: np.ndarray) -> list[np.ndarray]:
    return [np.rot90(x, turns) for x in (picture, picture[:, ::-1]) for turns in range(4)]


@torch.no_grad()
def with_rmac(
    files: list[Path], train: int, clean: int, described: list[Description], model: str
) -> Iterator[tuple[str, Found]]:
    """As 0.2.0 used it, and at its best: whitened, with each held-out image laid all eight ways."""
    backbone, contents, layouts = load_detector(read_model(model)).backbone, [], []
    began = time.process_time()
    for index, file in enumerate(files):
        pixels = read_scaled(file, 192 / max(upright_size(file)))
        batches = (torch.tensor(x.copy())[None] for x in views(pixels)[: 1 if index < train else 8])
        contents.append(np.array([rmac_descriptor(backbone(x)[-1])[0].numpy() for x in batches]))
        grey = resize(Image.fromarray(pixels).convert("F"), (24, 24))
        detail = np.asarray(grey) - np.asarray(resize(resize(grey, (4, 4)), (24, 24)))
        layouts.append(detail / np.linalg.norm(detail))
    print(f"R-MAC of {model}: {1000 * (time.process_time() - began) / len(files):.1f} ms an image")
    known, asking = np.concatenate(contents[:train]), np.array(contents[train:])
    plain = asking[:, 0] @ known.T

    def as_before(a: int, b: int) -> bool:
        turned = views(layouts[train + a])
        return plain[a, b] >= 0.9 and any(np.sum(x * layouts[b]) >= 0.6 for x in turned)

    def verified(a: int, b: int) -> bool:
        own, other = described[train + a], described[b]
        return bool(any(copies([own.thumbnail], [other.thumbnail])) or overlap_of(own, other))

    if model == "bundled":
        yield "0.2.0's check", shortlisted(plain, as_before)
    variances, axes = np.linalg.eigh(np.cov(known.T))
    axes /= np.sqrt(variances + variances.mean())  # whitening fully does worse
    white = [(x - known.mean(axis=0)) @ axes for x in (asking, known)]
    asking, known = (x / np.linalg.norm(x, axis=-1, keepdims=True) for x in white)
    alike = (asking @ known.T).max(axis=1)
    # In R-MAC's favour, its limit is fitted here: 1% of the clean images raise an alarm.
    limit = np.quantile(alike[:clean].max(axis=1), 0.99)
    yield f"R-MAC of {model}", shortlisted(alike, lambda a, b: alike[a, b] > limit)
    yield f"R-MAC of {model}, verified", shortlisted(alike, verified)


def shortlisted(alike: np.ndarray, accept: Callable[[int, int], bool]) -> Found:
    lists = enumerate(np.argsort(-alike)[:, :SHORTLIST].tolist())
    twins = {a: next((b for b in nearest if accept(a, b)), None) for a, nearest in lists}
    return {a: b for a, b in twins.items() if b is not None}


def speed(other: Path) -> None:
    """The whole command on gwhd, by another checkout and by this one in turn."""
    runs = []
    for checkout in [other.resolve(), Path(__file__).parents[1]] * 3:
        with tempfile.TemporaryDirectory() as out:
            before = np.array(os.times())
            command = [*WHEATDET, "data", "check", str(GWHD), "--out", out]
            subprocess.run(command, cwd=checkout, check=True, capture_output=True)
            *_, user, system, wall = os.times() - before
        runs.append((user + system, wall))
    theirs, ours = np.median(runs[::2], axis=0), np.median(runs[1::2], axis=0)
    for name, a, b in zip(("CPU", "Wall"), theirs, ours, strict=True):
        print(f"{name}: {a:.1f} s there and {b:.1f} s here, {a / b:.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=["train", "others"], default="others")
    parser.add_argument("--each", type=int, default=25, help="leaks of each kind")
    parser.add_argument(
        "--fill-to", type=int, default=0, help="add training images up to this many"
    )
    parser.add_argument("--rmac", nargs="*", default=["bundled", "fast"], help="models")
    parser.add_argument("--speed-against", type=Path, help="only time it, beside this checkout")
    options = parser.parse_args()
    if options.speed_against:
        return speed(options.speed_against)
    cv2.setNumThreads(0)
    rng, images = np.random.default_rng(0), read_dataset(GWHD).images
    train, val, test = ([x.file for x in images if x.split == y] for y in ("train", "val", "test"))
    kinds = list(KINDS) * options.each
    if options.on == "train":
        sources, clean, rest = train, val, []
    else:
        others = test + [x.file for x in read_dataset(SHARED / "gwhd_more").images]
        others = [others[x] for x in rng.permutation(len(others))]
        sources, clean, rest = others[: len(kinds)], others[len(kinds) :], train

    with tempfile.TemporaryDirectory() as scratch:
        pairs = [plant(sources[n], x, rng, Path(scratch, str(n))) for n, x in enumerate(kinds)]
        files = [x for x, _ in pairs] + sources[len(kinds) :] + rest
        if options.fill_to:
            files += fillers(train, options.fill_to - len(files), Path(scratch))
        size = len(files)
        files += clean + [x for _, x in pairs]
        print(f"{size} training images; held out, {len(clean)} clean and {len(kinds)} leaks")

        began = time.process_time()
        described = [describe(x) for x in files]
        middle = time.process_time()
        ours = {a: b for a, b, _ in overlaps(described[size:], described[:size])}
        each, search = 1000 * (middle - began) / len(files), time.process_time() - middle
        print(f"data check: {each:.1f} ms an image, and {search:.1f} s for the search")
        methods = {"data check": ours}
        for model in options.rmac:
            methods.update(with_rmac(files, size, len(clean), described, model))

    right = [
        Counter(kinds[b] for a, b in x.items() if a - len(clean) == b) for x in methods.values()
    ]
    print(f"Found of {options.each}", *methods, sep=" | ")
    for kind in KINDS:
        print(kind, *(x[kind] for x in right), sep=" | ")
    print(f"all {len(kinds)}", *(x.total() for x in right), sep=" | ")
    alarms = (len(x) - y.total() for x, y in zip(methods.values(), right, strict=True))
    print("alarms", *alarms, sep=" | ")
    for a, b in ours.items():
        if a - len(clean) != b:
            print("Alarm:", [*clean, *sources][a], files[b])


if __name__ == "__main__":
    main()
