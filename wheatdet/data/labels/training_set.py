"""From a run's `data` settings to checked, split images with the scale of each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from wheatdet.data.boxes import areas, as_boxes
from wheatdet.data.images.folders import walk
from wheatdet.data.images.identity import photo_id
from wheatdet.data.images.reading import is_image, upright_size
from wheatdet.data.labels import checks
from wheatdet.data.labels.formats import read_dataset
from wheatdet.data.labels.identity import data_fingerprint
from wheatdet.data.labels.label_set import LabelledImage, LabelSet
from wheatdet.data.labels.resolution import recorded_resolution
from wheatdet.data.labels.splits import cross_validation, train_and_val
from wheatdet.data.sources.demo import write_demo
from wheatdet.errors import UserError

UNLABELLED = "unlabelled"
EXTRA_DEFAULTS = {"split": "train", "format": None, "head_class": None}
# Heads may be this many times the model's size, or that fraction of it, before resizing.
_COLLECTION_TOLERANCE = 1.3
_IMAGE_TOLERANCE = 1.8
_SMALLEST_NEGATIVE = 256  # network pixels; a smaller picture would give crops of mostly padding


@dataclass(frozen=True)
class Pool:
    """Images that supply a fixed share of the crops."""

    name: str
    images: list[LabelledImage]
    share: float


@dataclass(frozen=True)
class TrainingSet:
    train: list[LabelledImage]
    val: list[LabelledImage]
    calibration: list[LabelledImage]  # in cross-validation, the thresholds are fitted on these
    extra: list[Pool]
    unused: list[LabelledImage]  # the test split, and images with disputed labels
    scale: float  # of most images; the model's native scale
    outliers: dict[Path, float]  # the scale of images whose heads are of quite another size
    head_px: float
    notes: list[str]
    files: list[Path]  # all that was read
    classes: list[str]  # that the model tells apart
    class_sizes: dict[str, float]  # the typical side of each, over that which `head_px` is for

    def scale_of(self, image: LabelledImage) -> float:
        return self.outliers.get(image.file, self.scale)

    def scale_rule(self, image: LabelledImage) -> str:
        """How validation counts the image: it searches only where the heads' size is unusual."""
        return "auto" if image.file in self.outliers else "native"

    @property
    def unlabelled(self) -> list[LabelledImage]:
        return [image for pool in self.extra if pool.name == UNLABELLED for image in pool.images]

    def with_own_labels(self, labels: list[dict[str, Any]]) -> Self:
        """The boxes and the scale that a model found for each unlabelled image."""
        pairs = list(zip(self.unlabelled, labels, strict=True))
        images = [replace(image, boxes=as_boxes(x["boxes"])) for image, x in pairs]
        extra = [replace(x, images=images) if x.name == UNLABELLED else x for x in self.extra]
        scales = {image.file: x["scale"] for image, x in pairs}
        return replace(self, extra=extra, outliers=scales | self.outliers)

    @cached_property
    def head_mm(self) -> float | None:
        """A typical box's side on the ground, from the images that record their resolution."""
        known = ((x, recorded_resolution(x.file)) for x in self.train if len(x.boxes))
        sides = [
            typical_side(image, self.class_sizes) * gsd_mm for image, gsd_mm in known if gsd_mm
        ]
        return float(np.median(sides)) if sides else None

    @cached_property
    def validated(self) -> list[LabelledImage]:
        return [*self.val, *self.calibration]

    @cached_property
    def domains(self) -> list[str]:
        """Of the images that are trained on."""
        return sorted(
            {x.domain for own in (self.train, *(y.images for y in self.extra)) for x in own}
        )

    @cached_property
    def ids(self) -> dict[str, str]:
        """Of the images that the model has learnt anything from, and of those that score it."""
        uses = {"train": ("train", "calibration"), "val": ("val",), UNLABELLED: (UNLABELLED,)}
        return {
            name: " ".join(row["id"] for row in self.split_rows if row["split"] in splits)
            for name, splits in uses.items()
        }

    @cached_property
    def fingerprint(self) -> str:
        extra = [(pool.name, pool.images) for pool in self.extra]
        parts = [("train", self.train), ("val", self.val), *extra]
        if self.classes:
            parts += [(repr([x.classes for x in images]), images[:1]) for _, images in parts]
        return data_fingerprint(parts)

    @cached_property
    def split_rows(self) -> list[dict[str, str]]:
        """Each image's use in the run, and the id by which it is known wherever it moves."""
        parts = [("", "train", self.train), ("", "val", self.val), ("", "", self.unused)]
        parts.append(("", "calibration", self.calibration))
        return [
            {
                "image": image.name,
                "split": split or ("test" if image.split == "test" else "unused"),
                "domain": image.domain,
                "source": source,
                "id": photo_id(image.file),
            }
            for source, split, images in (
                *parts,
                *(
                    (x.name, UNLABELLED if x.name == UNLABELLED else "train", x.images)
                    for x in self.extra
                ),
            )
            for image in images
        ]


def prepare_data(
    settings: dict[str, Any],
    seed: int,
    scale: float,
    head_px: float,
    keep_repeated_boxes: bool = False,
) -> TrainingSet:
    """`scale` is kept unless it would leave the heads far from `head_px` network pixels."""
    if settings["root"] is None:
        raise UserError("Give the data: data.root=PATH, or data=demo for a synthetic field.")
    if settings["demo"]:
        write_demo(Path(settings["root"]))
    classes = settings["classes"]
    main = _read(settings, classes, keep_repeated_boxes)
    given = {name: EXTRA_DEFAULTS | x for name, x in settings["extra"].items()}
    others = {name: _read(x, classes) for name, x in given.items()}
    extra = [
        Pool(name, list(_of_split(others[name], x["split"])), x["share"])
        for name, x in given.items()
    ]
    calibration: list[LabelledImage] = []
    if settings["folds"]:
        spare = [
            x
            for name in given
            for x in _of_split(others[name], "val")
            if given[name]["split"] != "val"
        ]
        folds = (settings["folds"], settings["fold"], settings["val_share"])
        train, val, calibration = cross_validation(main.images, *folds, spare)
        if scored := {x.domain for x in val} - {x.domain for x in train} - {""}:
            extra = [
                replace(x, images=[y for y in x.images if y.domain not in scored]) for x in extra
            ]
    else:
        hold_out = [str(domain) for domain in settings["hold_out"]]
        added = [image for pool in extra for image in pool.images] if hold_out else []
        train, val = train_and_val(main.images + added, settings["val_share"], seed, hold_out)
    train, extra = _kept_apart(main.images, train, [*val, *calibration], extra)
    if not any(len(image.boxes) for image in train):
        raise UserError("No training image has a head, so there is nothing to learn.")
    taught = [*train, *(image for pool in extra for image in pool.images)]
    notes = [note for labels in (main, *others.values()) for note in checks.summarise(labels)]
    labelled = [*train, *val, *calibration, *(image for pool in extra for image in pool.images)]
    sizes = _class_sizes(classes, taught)
    sides = {image.file: typical_side(image, sizes) for image in labelled if len(image.boxes)}
    side = float(np.median([sides[image.file] for image in train if image.file in sides]))
    if settings["rescale"] and _differs(side * scale, head_px, _COLLECTION_TOLERANCE):
        scale = round(head_px / side, 4)
        notes.append(f"Heads measure about {side:.0f} px, so images are resized by {scale}.")
    else:
        head_px = round(side * scale, 2)
    outliers = {
        image.file: round(side * scale / sides[image.file], 4)
        for image in (labelled if settings["rescale"] else [])
        if len(image.boxes) >= 5 and _differs(sides[image.file], side, _IMAGE_TOLERANCE)
    }
    if outliers:
        notes.append(f"{len(outliers)} images have heads of another size, and are resized.")
    negatives, unlabelled = (_without_boxes(settings[x], x) for x in ("negatives", UNLABELLED))
    if unlabelled:
        extra.append(Pool(UNLABELLED, unlabelled, settings["unlabelled_share"]))
    if negatives:
        extra.append(Pool("negatives", negatives, settings["negative_share"]))
        for image in negatives:
            outliers[image.file] = max(scale, min(_SMALLEST_NEGATIVE / min(image.known_size), 1))
        if clash := next((x for x in negatives if x.file in sides), None):
            raise UserError(f"data.negatives holds {clash.file}, which is labelled with heads.")
    if sum(pool.share for pool in extra) >= 1:
        raise UserError("The shares of the other sources leave no crops for data.root.")
    used = {*train, *val, *calibration}
    unused = [image for image in main.images if image not in used]
    files = [*(x for labels in (main, *others.values()) for x in labels.files), *outliers]
    files += [image.file for image in unlabelled]
    return TrainingSet(
        train,
        val,
        calibration,
        extra,
        unused,
        scale,
        outliers,
        head_px,
        notes,
        files,
        classes,
        sizes,
    )


def _read(
    settings: dict[str, Any], classes: list[str], keep_repeated_boxes: bool = False
) -> LabelSet:
    written = read_dataset(settings["root"], settings["format"], keep_repeated_boxes)
    if "classes" in settings and not settings["extra"] and set(classes) - set(written.classes):
        raise UserError(
            f"data.classes names {min(set(classes) - set(written.classes))!r}, but the labels have "
            f"{', '.join(written.classes) or 'no classes'}."
        )
    labels = checks.check(written.heads_only(settings["head_class"], classes))
    checks.stop_on_fatal(labels.faults)
    if not labels.images:
        why = checks.summarise(labels)
        raise UserError("\n".join([f"{settings['root']} has no labelled images.", *why]))
    return labels


def _class_sizes(classes: list[str], images: list[LabelledImage]) -> dict[str, float]:
    """Over the middle of the smallest and the largest, so that the priors suit both alike."""
    sides: dict[str, list[float]] = defaultdict(list)
    for image in images if classes else []:
        for name, side in zip(image.classes, np.sqrt(areas(image.boxes)), strict=False):
            sides[name].append(side)
    if lacking := set(classes) - sides.keys():
        raise UserError(f"No training image has a head of the class {min(lacking)!r}.")
    typical = {name: float(np.median(sides[name])) for name in classes}
    middle = (min(typical.values(), default=1) * max(typical.values(), default=1)) ** 0.5
    return {name: round(side / middle, 3) for name, side in typical.items()}


def _of_split(labels: LabelSet, split: str) -> Iterator[LabelledImage]:
    for image in labels.images:
        if (image.split or "train") == split and not image.disputed:
            yield replace(image, split="train")


def _kept_apart(
    images: list[LabelledImage],
    train: list[LabelledImage],
    val: list[LabelledImage],
    extra: list[Pool],
) -> tuple[list[LabelledImage], list[Pool]]:
    """No other set may bring a held-out picture back."""
    held = [*val, *(image for image in images if image.split == "test")] if extra else []
    barred, own = {photo_id(image.file) for image in held}, set(images)
    pools = [
        replace(x, images=[i for i in x.images if photo_id(i.file) not in barred]) for x in extra
    ]
    if empty := next((pool for pool in pools if not pool.images), None):
        raise UserError(
            f"data.extra.{empty.name} has no image to train on. If its images are in another "
            f"split, name that: data.extra.{empty.name}.split=val."
        )
    if not (train := [image for image in train if image in own]):
        raise UserError("data.hold_out leaves nothing of data.root to train on.")
    return train, pools


def _without_boxes(folders: list[str], kind: str) -> list[LabelledImage]:
    images = []
    for folder in folders:
        if not (files := list(filter(is_image, walk(Path(folder).expanduser())))):
            raise UserError(f"data.{kind}: {folder} holds no pictures.")
        images += [
            LabelledImage(x.name, x, as_boxes([]), folder, domain=kind, size=upright_size(x))
            for x in files
        ]
    return images


def typical_side(image: LabelledImage, class_sizes: dict[str, float] | None = None) -> float:
    """With `class_sizes`, it does not depend on which classes the image happens to hold."""
    usual = [class_sizes.get(x, 1) for x in image.classes] if class_sizes else []
    return float(np.median(np.sqrt(areas(image.boxes)) / (usual or np.float32(1))))


def _differs(a: float, b: float, factor: float) -> bool:
    return max(a / b, b / a) > factor
