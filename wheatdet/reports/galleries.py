"""Close-ups of each kind of error, drawn at random from all of that kind."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from wheatdet.counting.sources import Photo
from wheatdet.data.boxes import as_boxes, overlaps
from wheatdet.data.images.reading import ImageError, read_image
from wheatdet.metrics.errors import KINDS, Sizes, error_boxes, head_groups, is_found
from wheatdet.metrics.matching import ImageResult
from wheatdet.reports import overlays

_CROPS, _SIDE, _CONTEXT = 8, 176, 2.2


def error_galleries(
    files: Mapping[ImageResult, Path | None], sizes: Sizes, threshold: float
) -> dict[str, list[tuple[str, str]]]:
    """By title: each crop's image's name, and its data address."""
    errors = {x: error_boxes(x, threshold) for x, file in files.items() if file}
    cases = {
        kind.capitalize(): [(x, box) for x in errors for box in errors[x][kind]] for kind in KINDS
    }
    groups = head_groups(sizes)
    for name in [next(iter(groups)), "at the edge", "in a crowd"] if groups else []:
        lost = (
            (x, x.gt_boxes[own & ~is_found(x, threshold)])
            for x, own in groups[name].items()
            if x in errors
        )
        cases[f"Not found, {name}"] = [(x, box) for x, boxes in lost for box in boxes]
    rng, wanted = np.random.default_rng(0), defaultdict(list)
    for title, own in cases.items():
        for index in rng.permutation(len(own))[:_CROPS]:
            wanted[own[index][0]].append((title, own[index][1]))
    galleries: dict[str, list[tuple[str, str]]] = {title: [] for title in cases}
    for result, own_cases in wanted.items():
        with suppress(ImageError):
            image = read_image(Path(str(files[result]))).convert("RGB")
            for title, box in own_cases:
                is_detection = title.lower() in KINDS[1:]
                galleries[title].append(
                    (result.name, _crop(image, result, threshold, box, is_detection))
                )
    return {title: crops for title, crops in galleries.items() if crops}


def _crop(
    image: Image.Image, result: ImageResult, threshold: float, box: np.ndarray, is_detection: bool
) -> str:
    reach = _CONTEXT / 2 * max(*(box[2:] - box[:2]), 24)
    window = (np.tile((box[:2] + box[2:]) / 2, 2) + reach * np.array([-1, -1, 1, 1])).round()
    crop = image.crop(tuple(window)).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
    found = result.kept(threshold)
    shown = {overlays.MISS: as_boxes(box)}
    if is_detection:
        hits = found[result.claimed[: len(found)] >= 0]
        near = [x[overlaps(as_boxes(box), x)[0] > 0] for x in (result.gt_boxes, hits)]
        shown = {
            overlays.MISS: near[0],
            overlays.HEAD: near[1],
            overlays.FALSE_ALARM: as_boxes(box),
        }
    zoom = _SIDE / (window[2] - window[0])
    placed = {colour: (boxes - np.tile(window[:2], 2)) * zoom for colour, boxes in shown.items()}
    return overlays.as_data_url(overlays.draw(Photo(crop), placed, 1))
