"""From `data.root` to checked, split images with the scale of each."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.data import checks
from wheatdet.data.boxes import areas
from wheatdet.data.demo import write_demo
from wheatdet.data.formats import read_dataset
from wheatdet.data.labels import LabelledImage
from wheatdet.data.splits import train_and_val
from wheatdet.errors import UserError

# Heads may be this many times the model's size, or that fraction of it, before resizing.
_COLLECTION_TOLERANCE = 1.3
_IMAGE_TOLERANCE = 1.8


@dataclass(frozen=True)
class TrainingData:
    train: list[LabelledImage]
    val: list[LabelledImage]
    scale: float  # of most images; the model's native scale
    outliers: dict[Path, float]  # the scale of images whose heads are of quite another size
    head_px: float
    notes: list[str]

    def scale_of(self, image: LabelledImage) -> float:
        return self.outliers.get(image.file, self.scale)

    def fingerprint(self) -> str:
        """Covers names, file sizes, boxes and the split, but not where the folder is."""
        digest = hashlib.sha256()
        for split, images in (("train", self.train), ("val", self.val)):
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
    dataset = read_dataset(settings["root"], settings["format"]).heads_only(settings["head_class"])
    dataset = checks.check(dataset)
    checks.stop_on_fatal(dataset.faults)
    hold_out = [str(domain) for domain in settings["hold_out"]]
    train, val = train_and_val(dataset.images, settings["val_share"], seed, hold_out)
    sides = {x.file: _typical_side(x) for x in (*train, *val) if len(x.boxes)}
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
            for image in (*train, *val)
            if len(image.boxes) >= 5 and _differs(sides[image.file], side, _IMAGE_TOLERANCE)
        }
        if outliers:
            notes.append(f"{len(outliers)} images have heads of another size, and are resized.")
    return TrainingData(train, val, scale, outliers, round(side * scale, 2), notes)


def _typical_side(image: LabelledImage) -> float:
    return float(np.median(np.sqrt(areas(image.boxes))))


def _differs(a: float, b: float, factor: float) -> bool:
    return max(a / b, b / a) > factor
