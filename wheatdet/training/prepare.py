"""From `data.root` to checked, split images with the scale of each."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.data import checks
from wheatdet.data.boxes import areas, as_boxes
from wheatdet.data.demo import write_demo
from wheatdet.data.formats import read_dataset
from wheatdet.data.images import is_image, upright_size, walk
from wheatdet.data.labels import Dataset, LabelledImage
from wheatdet.data.splits import train_and_val
from wheatdet.errors import UserError

# Heads may be this many times the model's size, or that fraction of it, before resizing.
_COLLECTION_TOLERANCE = 1.3
_IMAGE_TOLERANCE = 1.8
_SMALLEST_NEGATIVE = 256  # network pixels; a smaller picture would give crops of mostly padding
_EXTRA_DEFAULTS = {
    "root": None,
    "share": None,
    "split": "train",
    "format": None,
    "head_class": None,
}


@dataclass(frozen=True)
class Pool:
    """Images that supply a fixed share of the crops."""

    name: str
    images: list[LabelledImage]
    share: float


@dataclass(frozen=True)
class TrainingData:
    train: list[LabelledImage]
    val: list[LabelledImage]
    extra: list[Pool]
    scale: float  # of most images; the model's native scale
    outliers: dict[Path, float]  # the scale of images whose heads are of quite another size
    head_px: float
    notes: list[str]

    def scale_of(self, image: LabelledImage) -> float:
        return self.outliers.get(image.file, self.scale)

    def fingerprint(self) -> str:
        """Covers names, file sizes, boxes and the split, but not where the folder is."""
        digest = hashlib.sha256()
        extra = [(pool.name, pool.images) for pool in self.extra]
        for split, images in (("train", self.train), ("val", self.val), *extra):
            for image in images:
                digest.update(f"{split} {image.name} {image.file.stat().st_size}".encode())
                digest.update(image.boxes.tobytes())
        return digest.hexdigest()


def prepare_data(settings: dict[str, Any], seed: int, scale: float, head_px: float) -> TrainingData:
    """`scale` is kept unless it would leave the heads far from `head_px` network pixels."""
    if settings["root"] is None:
        raise UserError("Give the data: data.root=PATH, or data=demo for a synthetic field.")
    if settings["demo"]:
        write_demo(Path(settings["root"]))
    dataset = _read(settings)
    hold_out = [str(domain) for domain in settings["hold_out"]]
    train, val = train_and_val(dataset.images, settings["val_share"], seed, hold_out)
    extra = [_extra_pool(name, given, hold_out) for name, given in settings["extra"].items()]
    labelled = [*train, *val, *(image for pool in extra for image in pool.images)]
    sides = {x.file: _typical_side(x) for x in labelled if len(x.boxes)}
    if not any(len(image.boxes) for image in train):
        raise UserError("No training image has a head, so there is nothing to learn.")

    notes, outliers = checks.summarise(dataset), {}
    side = float(np.median([sides[image.file] for image in train if image.file in sides]))
    if settings["rescale"]:
        if _differs(side * scale, head_px, _COLLECTION_TOLERANCE):
            scale = round(head_px / side, 4)
            notes.append(f"Heads measure about {side:.0f} px, so images are resized by {scale}.")
        outliers = {
            image.file: round(side * scale / sides[image.file], 4)
            for image in labelled
            if len(image.boxes) >= 5 and _differs(sides[image.file], side, _IMAGE_TOLERANCE)
        }
        if outliers:
            notes.append(f"{len(outliers)} images have heads of another size, and are resized.")
    if settings["negatives"]:
        negatives = [image for folder in settings["negatives"] for image in _negatives(folder)]
        extra.append(Pool("negatives", negatives, settings["negative_share"]))
        for image in negatives:
            outliers[image.file] = max(scale, min(_SMALLEST_NEGATIVE / min(image.known_size), 1))
    if sum(pool.share for pool in extra) >= 1:
        raise UserError("The shares of data.extra and data.negatives must add up to less than 1.")
    return TrainingData(train, val, extra, scale, outliers, round(side * scale, 2), notes)


def _read(settings: dict[str, Any]) -> Dataset:
    dataset = read_dataset(settings["root"], settings["format"]).heads_only(settings["head_class"])
    dataset = checks.check(dataset)
    checks.stop_on_fatal(dataset.faults)
    return dataset


def _extra_pool(name: str, given: Any, hold_out: list[str]) -> Pool:
    settings = _EXTRA_DEFAULTS | given
    images = [
        image
        for image in _read(settings).images
        if (image.split or "train") == settings["split"]
        and not image.disputed
        and image.domain not in hold_out
    ]
    return Pool(name, images, settings["share"])


def _negatives(folder: str) -> list[LabelledImage]:
    files = [path for path in walk(Path(folder).expanduser()) if is_image(path)]
    if not files:
        raise UserError(f"data.negatives: {folder} holds no pictures.")
    return [
        LabelledImage(x.name, x, as_boxes([]), folder, size=upright_size(x), domain=folder)
        for x in files
    ]


def _typical_side(image: LabelledImage) -> float:
    return float(np.median(np.sqrt(areas(image.boxes))))


def _differs(a: float, b: float, factor: float) -> bool:
    return max(a / b, b / a) > factor
