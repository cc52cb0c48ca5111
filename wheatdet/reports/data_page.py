"""The page of `data check`: distributions, faults, leaks and a contact sheet."""

from contextlib import suppress
from typing import Any

import numpy as np

from wheatdet.counting.sources import Photo
from wheatdet.data.boxes import areas
from wheatdet.data.images.reading import ImageError
from wheatdet.data.labels.label_set import LabelSet
from wheatdet.reports import charts, overlays
from wheatdet.reports.pages import Figure, render

_PICTURES = 36
_LISTED = 500
_LEAKS = 18


def data_page(dataset: LabelSet, summary: dict[str, Any]) -> bytes:
    present = sorted((x for x in dataset.images if x.path), key=lambda x: (x.split, x.domain))
    pictures = []
    for place in np.linspace(0, len(present) - 1, min(_PICTURES, len(present))):
        image = present[round(place)]
        caption = ", ".join(filter(None, (f"{len(image.boxes)} boxes", image.domain, image.split)))
        with suppress(ImageError):  # it is among the faults
            url = overlays.thumbnail(Photo(image.file), {overlays.HEAD: image.boxes}, side=384)
            pictures.append(Figure(url, image.name, caption))
    sides = np.sqrt(np.concatenate([np.zeros(0), *(areas(x.boxes) for x in present)]))
    histograms = [
        charts.histogram("Boxes in each image", [len(image.boxes) for image in dataset.images]),
        charts.histogram("Box side in pixels", sides[np.isfinite(sides)]),
    ]
    return render(
        "data.html",
        summary=summary,
        faults=summary["faults"][:_LISTED],
        histograms=list(filter(None, histograms)),
        leaks=_leaks(dataset, summary["leaks"][:_LEAKS]),
        pictures=pictures,
    )


def _leaks(dataset: LabelSet, leaks: list[list[dict[str, Any]]]) -> list[list[Figure]]:
    images = {(x.name, x.split): x for x in dataset.images if x.path}

    def figure(image: str, split: str, box: tuple[float, ...]) -> Figure:
        photo = Photo(images[image, split].file)
        boxes = {overlays.MISS: np.array([box]) * np.tile(photo.size, 2)}
        return Figure(overlays.thumbnail(photo, boxes, side=384), image, split)

    return [[figure(**side) for side in pair] for pair in leaks]
