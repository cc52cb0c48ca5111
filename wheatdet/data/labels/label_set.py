"""Labelled images, whatever format they came in."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wheatdet.errors import UserError

CROWD = "(crowd region)"  # the class of COCO's iscrowd areas, which are never heads


class OtherShape(NamedTuple):
    """A mark that gives no box, such as a point."""

    kind: str
    label: str


@dataclass(frozen=True, eq=False)
class LabelledImage:
    name: str  # as the label file gives it, with forward slashes
    path: Path | None  # None if the image was not found
    boxes: np.ndarray  # (N, 4)
    source: str  # the label file and row, for messages
    classes: tuple[str, ...] = ()  # one for each box, or none if the format has no classes
    size: tuple[int, int] | None = None  # (width, height) according to the labels
    domain: str = ""
    split: str = ""
    box_rows: tuple[int, ...] = ()  # in formats with a row for each box
    disputed: bool = False  # labelled twice, so unfit for training
    # Readers fill these in, and `formats.cleaning` acts on them for every format alike.
    groups: tuple[str, ...] = ()  # shapes of one group and class are one head; "" is no group
    scores: tuple[float, ...] = ()
    other_shapes: tuple[OtherShape, ...] = ()
    in_fractions: bool = False  # of the image's size; it stays so if that is unknown

    @property
    def file(self) -> Path:
        if self.path is None:
            raise UserError(f"{self.source}: the image {self.name} was not found.")
        return self.path

    @property
    def known_size(self) -> tuple[int, int]:
        if self.size is None:
            raise UserError(f"{self.source}: the size of {self.name} is unknown without the image.")
        return self.size

    def box_source(self, index: int) -> str:
        if not self.box_rows:
            return f"{self.source}, box {index + 1}"
        return f"{self.source.split(', row ')[0]}, row {self.box_rows[index]}"

    def keeping(self, mask: np.ndarray) -> "LabelledImage":
        kept = np.flatnonzero(mask)
        return replace(
            self,
            boxes=self.boxes[kept],
            classes=self.classes and tuple(self.classes[i] for i in kept),
            box_rows=self.box_rows and tuple(self.box_rows[i] for i in kept),
        )


@dataclass(frozen=True)
class Fault:
    kind: str
    where: str
    message: str
    fatal: bool = False  # stops training; other faults are mended or left out, and reported

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"


@dataclass(frozen=True, eq=False)
class LabelSet:
    format: str
    images: list[LabelledImage]
    unlabelled: list[Path] = field(default_factory=list)  # not the same as having no heads
    faults: list[Fault] = field(default_factory=list)
    label_files: list[Path] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return [*self.label_files, *(image.path for image in self.images if image.path)]

    @property
    def classes(self) -> list[str]:
        return sorted({name for image in self.images for name in image.classes} - {CROWD})

    def heads_only(self, head_class: str | None = None, named: Sequence[str] = ()) -> "LabelSet":
        """Keep the boxes of `head_class`, which may list several classes between commas.

        `named` are a model's classes. Those of them that the labels have are heads too.
        """
        classes = self.classes
        wanted = set(named) & set(classes)
        if head_class is not None:
            names = [head_class] if head_class in classes else head_class.split(",")
            wanted |= {name.strip() for name in names}
            if classes and (unknown := wanted - set(classes)):
                raise UserError(
                    f"The labels have no class {min(unknown)!r}, only {', '.join(classes)}."
                )
        elif not wanted:
            if named and len(classes) > 1:
                raise UserError(
                    f"The labels' classes ({', '.join(classes)}) are not the model's "
                    f"({', '.join(named)}). Rename them, or name the heads' with --head-class."
                )
            if len(classes) > 1:
                raise UserError(
                    f"The labels have several classes ({', '.join(classes)}). Name the one that "
                    "means a head with --head-class, or data.head_class= in training. To train "
                    "a model that tells them apart, give data.classes=[NAME,...]."
                )
            wanted = set(classes)
        faults = list(self.faults)
        if named and head_class is None and (others := sorted(set(classes) - wanted)):
            message = f"boxes of the class {', '.join(others)} are not taken for heads."
            faults.append(Fault("other_class", "labels", message))
        images = [
            image
            if wanted.issuperset(image.classes)
            else image.keeping(np.array([name in wanted for name in image.classes]))
            for image in self.images
        ]
        return replace(self, images=images, faults=faults).without_unboxed(wanted)

    def without_unboxed(self, classes: set[str] | None = None) -> "LabelSet":
        """An image that has marks, of these classes, but no box with an area is not empty."""
        kept, unlabelled, faults = [], list(self.unlabelled), list(self.faults)
        for image in self.images:
            marks = [x for x in image.other_shapes if classes is None or x.label in classes]
            flat = (image.boxes[:, 2:] == image.boxes[:, :2]).any(axis=1)
            if flat.all() and (marks or len(flat)):
                message = f"{image.name} has marks but no boxes, so it is taken as unlabelled."
                faults.append(Fault("no_boxes" if marks else "box_empty", image.source, message))
                unlabelled += [image.path] if image.path else []
            else:
                kept.append(image)
        return replace(self, images=kept, unlabelled=unlabelled, faults=faults)
