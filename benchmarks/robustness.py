"""Counting at an unknown scale, in tiles and at low resolution; and whether the flags mean much."""

import argparse

import numpy as np
from PIL import Image

from benchmarks.common import GWHD, MODEL
from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.images.reading import read_image
from wheatdet.data.images.resampling import resize, scaled_size
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.evaluate import as_results
from wheatdet.jobs.held_out import load_labels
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
    accuracy = wda(as_results(images, found), counts[0].threshold)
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


def resolution_and_flags(model: ModelFile, images: list[LabelledImage]) -> None:
    """The scale is given as a factor, so no count is refused or flagged for its resolution."""
    true = np.array([len(image.boxes) for image in images])
    original, every = 0, []
    for gsd_mm in (0.3, 0.6, 0.9, 1.2, 1.5, 2.0, 2.5, 3.0):
        zoom = model.info.gsd_mm / gsd_mm
        counts = count_zoomed(HeadCounter(model, scale=model.info.scale / zoom), images, zoom)
        original = original or total(counts)
        every.append(counts)
        print(f"{gsd_mm} mm per pixel:", describe(counts, images, zoom, original), flush=True)
    errors = np.abs([[x.count for x in counts] for counts in every] - true) / true
    flagged = np.array([[bool(x.note) for x in counts] for counts in every])
    for name, rows in (("As photographed", slice(1)), ("All resolutions", slice(None))):
        for status, mask in (("review", flagged[rows]), ("ok", ~flagged[rows])):
            mean = f"{errors[rows][mask].mean():.1%}" if mask.any() else "n/a"
            print(f"{name}, {status}: {mask.sum()} images, mean count error {mean}")


def tiles(model: ModelFile, images: list[LabelledImage]) -> None:
    sheets = [Image.new("RGB", (4096, 4096)) for _ in range(4)]
    for index, image in enumerate(images[:64]):
        sheets[index // 16].paste(read_image(image.file), (index % 4 * 1024, index // 4 % 4 * 1024))
    whole = 0
    for tile in (8192, 640, 777, 1024, 1500, None):
        counter = HeadCounter(model, scale="native", tile=tile)
        heads = total([counter.count(Photo(sheet)) for sheet in sheets])
        whole = whole or heads
        print(f"--tile {tile or 'default'}: {heads} heads, {heads / whole - 1:+.2%} of one pass")


def main() -> None:
    parts = {part.__name__: part for part in (scale_search, resolution_and_flags, tiles)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", help="develop on val; report on test")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](read_model(MODEL), load_labels(GWHD, options.split).images)


if __name__ == "__main__":
    main()
