"""A data set's folder: its files, and where the images that its labels name are."""

import filecmp
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from wheatdet.data.images import is_image, walk
from wheatdet.data.labels import Fault
from wheatdet.data.names import NameIndex, folded_parts, posix, stem
from wheatdet.data.text import read_text

_LABEL_FOLDERS = {"annotations", "labels"}  # their images are in a folder beside them
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")


def split_named(*names: str) -> str:
    """The split that the first of `names` to mention one stands for."""
    return next((found[1] for name in names if (found := _SPLIT.search(name.lower()))), "")


class Folder:
    """Format readers find images through this, and leave here the faults that they notice."""

    def __init__(self, given: Path) -> None:
        self.root = given if given.is_dir() else given.parent
        if self.root.resolve().name.lower() in _LABEL_FOLDERS:
            self.root = self.root.parent if self.root.name else self.root.resolve().parent
        self.faults: list[Fault] = []

    @cached_property
    def files(self) -> list[Path]:
        return walk(self.root)

    @cached_property
    def images(self) -> list[Path]:
        return [path for path in self.files if is_image(path)]

    @cached_property
    def _index(self) -> NameIndex[Path]:
        return NameIndex((path.as_posix(), path) for path in self.images)

    def split_of(self, label_file: Path) -> str:
        """The split that a label file or its folders below the root are named after."""
        return split_named(label_file.name, *self._folders_above(label_file))

    def split_of_image_labels(self, label_file: Path) -> str:
        """For labels with one image's name, which says nothing: by folder, or by a split's list."""
        by_folder = split_named(*self._folders_above(label_file))
        return by_folder or self._listed_splits.get(folded_parts(label_file.stem)[-1], "")

    def _folders_above(self, path: Path) -> tuple[str, ...]:
        inside = path.is_relative_to(self.root)
        return path.parts[len(self.root.parts) : -1][::-1] if inside else ()

    @cached_property
    def _listed_splits(self) -> dict[str, str]:
        """From the `train.txt` and its like that VOC and darknet keep."""
        return {
            stem(folded_parts(line)[-1]): split_named(path.stem)
            for path in self.files
            if path.suffix.lower() == ".txt" and _SPLIT.fullmatch(path.stem.lower())
            for line in read_text(path).splitlines()
        }

    def note_other_shape(self, where: str, kind: str) -> None:
        self.faults.append(Fault("other_shape", where, f"a {kind} is not a box, and is left out."))

    def find(self, name: str, label_file: Path, near: Iterable[str] = ()) -> Path | None:
        name = posix(name)
        for beside in (label_file.parent / name, label_file.parent / "images" / name):
            if is_image(beside) and os.path.isfile(beside):  # noqa: PTH113 (never raises)
                return Path(os.path.normpath(beside))
        hints = [*near, *label_file.parent.parts, *re.split(r"[\W_]", label_file.stem)]
        found = self._index.matches(name, hints)
        # Copies, such as those that `select` makes, leave no doubt about the picture.
        if other := next((x for x in found[1:] if not filecmp.cmp(found[0], x, False)), None):
            message = f"{name} could be {found[0]} or {other}. Give its folder too."
            self.faults.append(Fault("ambiguous_image", str(label_file), message, fatal=True))
        return found[0] if found else None
