"""Counting at an unknown scale, at low resolution, in poor photos, in small ones and in tiles."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import methodcaller

import cv2
import numpy as np
from PIL import Image, ImageFilter

from benchmarks.common import GWHD, MODEL
from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.sources import Photo
from wheatdet.data.images.reading import read_image
from wheatdet.data.images.resampling import resize, scaled_size
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.evaluation.detect import as_results
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.jobs.parallel import thread_map
from wheatdet.metrics.accuracy import wda
from wheatdet.models.model_file import ModelFile, read_model


def count_zoomed(counter: HeadCounter, images: list[LabelledImage], zoom: float) -> list[Count]:
    def count(image: LabelledImage) -> Count:
        if zoom == 1:
            return counter.count(Photo(image.file))
        return counter.count(
            Photo(resize(read_image(image.file), scaled_size(image.known_size, zoom)))
        )

    return list(thread_map(count, images, counter.predictor.engine.workers, f"Zoom {zoom:.2g}"))


def describe(counts: list[Count], images: list[LabelledImage], zoom: float, original: int) -> str:
    found = [count.candidates.moved(factor=(1 / zoom, 1 / zoom)) for count in counts]
    pairs = zip(as_results(images, found), counts, strict=True)
    accuracy = wda([replace(x, factor=y.threshold) for x, y in pairs], 1)
    flagged = np.mean([bool(count.note) for count in counts])
    return f"WDA {accuracy:.3f}, total {total(counts) / original - 1:+.1%}, {flagged:.0%} flagged"


def total(counts: list[Count]) -> int:
    return sum(count.count for count in counts)


def scale_search(model: ModelFile, images: list[LabelledImage]) -> None:
    original = total(counts := count_zoomed(HeadCounter(model), images, 1))
    print("Searched, zoom 1:", describe(counts, images, 1, original))
    print(
        "Native, zoom 1:",
        describe(count_zoomed(HeadCounter(model, scale="native"), images, 1), images, 1, original),
    )
    for zoom in (0.5, 2, 3):
        print(
            f"Searched, zoom {zoom}:",
            describe(count_zoomed(HeadCounter(model), images, zoom), images, zoom, original),
        )


def resolution(model: ModelFile, images: list[LabelledImage]) -> None:
    """The scale is given as a factor, so no count is refused or flagged for its resolution."""
    original = 0
    for gsd_mm in (0.3, 0.6, 0.9, 1.2, 1.5, 2.0, 3.0):
        zoom = model.info.gsd_mm / gsd_mm
        counts = count_zoomed(HeadCounter(model, scale=model.info.scale / zoom), images, zoom)
        original = original or total(counts)
        print(f"{gsd_mm} mm per pixel:", describe(counts, images, zoom, original), flush=True)


def shaken(image: Image.Image, length: int, rng: np.random.Generator) -> Image.Image:
    """Smeared along a line of this many pixels, in any direction."""
    middle = length // 2
    line = np.zeros((length, length), np.float32)
    line[middle] = 1
    turn = cv2.getRotationMatrix2D((middle, middle), rng.uniform(0, 180), 1)
    kernel = cv2.warpAffine(line, turn, (length, length))
    return Image.fromarray(cv2.filter2D(np.asarray(image), -1, kernel / kernel.sum()))


def poor_photos(model: ModelFile, images: list[LabelledImage]) -> None:
    changes: dict[str, Callable[[Image.Image], Image.Image]] = {"as photographed": lambda x: x}
    for sigma in (2, 3, 4):
        changes[f"blurred by {sigma} px"] = methodcaller("filter", ImageFilter.GaussianBlur(sigma))
    for length in (5, 9, 13, 19, 31):
        rng = np.random.default_rng(length)
        changes[f"shaken by {length} px"] = partial(shaken, length=length, rng=rng)
    for gain in (0.25, 0.12, 2):
        changes[f"exposure x {gain}"] = methodcaller(
            "point", [min(round(gain * x), 255) for x in range(256)] * 3
        )
    counter, sound = HeadCounter(model), np.zeros(0)
    for name, change in changes.items():
        photos = [Photo(change(read_image(x.file))) for x in images]
        counts = list(thread_map(lambda x: counter.count(x, GroundScale(0.3)), photos, 2, name))
        heads, ok = np.array([x.count for x in counts]), np.array([not x.note for x in counts])
        sound = sound if len(sound) else heads
        of_ok = f"{heads[ok].sum() / sound[ok].sum() - 1:+.1%}" if ok.any() else "n/a"
        print(
            f"{name}: {heads.sum() / sound.sum() - 1:+.1%}; {ok.mean():.0%} ok, and they {of_ok}",
            flush=True,
        )


def cut_heads(model: ModelFile, images: list[LabelledImage]) -> None:
    counter = HeadCounter(model)
    for across in (1, 2, 4):
        corners = np.array(list(np.ndindex(across, across))) * (side := 1024 // across)
        parts = [
            Photo(x.crop((*y, *(y + side))))
            for x in (read_image(z.file) for z in images)
            for y in corners
        ]
        counts = list(thread_map(lambda x: counter.count(x, GroundScale(0.3)), parts, 2, "Parts"))
        density = np.mean([x.heads_per_m2 or 0 for x in counts])
        print(f"In {across**2} parts: {total(counts)} heads, {density:.1f} for each square metre")


def tiles(model: ModelFile, images: list[LabelledImage]) -> None:
    sheets = [Image.new("RGB", (4096, 4096)) for _ in range(3)]
    for index, image in enumerate(images[:48]):
        sheets[index // 16].paste(read_image(image.file), (index % 4 * 1024, index // 4 % 4 * 1024))
    whole = 0
    for tile in (8192, 640, 1024, None):
        counter = HeadCounter(model, scale="native", tile=tile)
        heads = total([counter.count(Photo(sheet)) for sheet in sheets])
        whole = whole or heads
        print(f"--tile {tile or 'default'}: {heads} heads, {heads / whole - 1:+.2%} of one pass")


def main() -> None:
    parts = {
        part.__name__: part for part in (scale_search, resolution, poor_photos, cut_heads, tiles)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", help="develop on val; report on test")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--every", type=int, default=2, help="use every n-th image")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](read_model(MODEL), load_labels(GWHD, options.split).images[:: options.every])


if __name__ == "__main__":
    main()
