"""A data set's folder: its files, and where the images that its labels name are."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from wheatdet.data.images.folders import walk
from wheatdet.data.images.metadata import without_metadata
from wheatdet.data.images.reading import is_image
from wheatdet.data.labels.label_set import Fault
from wheatdet.data.names import NameIndex, posix
from wheatdet.data.tables.text import read_text, read_yaml

DESCRIPTION_SUFFIXES = {".yaml", ".yml", ".data"}  # such a file stands for its whole folder
_LABEL_FOLDERS = {"annotations", "labels"}  # their images are in a folder beside them
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)")  # Label Studio adds it to each uploaded file
_DESCRIBES = re.compile(r"^\W*(names|nc|kpt_shape|classes)\W*[:=]", re.MULTILINE)


class Folder:
    """Format readers find images through this, and leave here the faults that they notice."""

    def __init__(self, given: Path) -> None:
        self.root = given if given.is_dir() else given.parent
        if self.root.resolve().name.lower() in _LABEL_FOLDERS:
            self.root = self.root.parent if self.root.name else self.root.resolve().parent
        self._description = given if given.suffix.lower() in DESCRIPTION_SUFFIXES else None
        self.faults: list[Fault] = []

    @cached_property
    def files(self) -> list[Path]:
        return walk(self.root)

    @cached_property
    def images(self) -> list[Path]:
        return [path for path in self.files if is_image(path)]

    @cached_property
    def descriptions(self) -> dict[Path, dict[str, Any]]:
        """Ultralytics' `data.yaml` and darknet's `obj.data`; of several, the one that was given."""
        paths = [x for x in self.files if x.suffix.lower() in DESCRIPTION_SUFFIXES]
        found = {}
        for path in [self._description] if self._description else paths:
            text = read_text(path, 2**20)
            if path.suffix.lower() == ".data":
                found[path] = dict(re.findall(r"(\w+) *= *(.*\S)", text))
            elif path == self._description or _DESCRIBES.search(text):
                found[path] = read_yaml(path)
        return {path: values for path, values in found.items() if isinstance(values, dict)}

    def find(self, name: str, label_file: Path, near: Iterable[str] = ()) -> Path | None:
        name = posix(name)
        for beside in (label_file.parent / name, label_file.parent / "images" / name):
            if is_image(beside) and os.path.isfile(beside):  # noqa: PTH113
                return Path(os.path.normpath(beside))
        hints = [*near, *label_file.parent.parts, *re.split(r"[\W_]", label_file.stem)]
        found = self._index.matches(name, hints)
        if not found and (prefix := _UPLOAD_PREFIX.match(upload := name.rpartition("/")[2])):
            found = self._as_uploaded.matches(_upload_name(unquote(upload[prefix.end() :])), hints)
        if other := next((x for x in found[1:] if not _same_picture(found[0], x)), None):
            message = f"{name} could be {found[0]} or {other}. Give its folder too."
            self.faults.append(Fault("ambiguous_image", str(label_file), message, fatal=True))
        return found[0] if found else None

    @cached_property
    def _index(self) -> NameIndex[Path]:
        return NameIndex((path.as_posix(), path) for path in self.images)

    @cached_property
    def _as_uploaded(self) -> NameIndex[Path]:
        return NameIndex(((x.parent / _upload_name(x.name)).as_posix(), x) for x in self.images)


def _upload_name(name: str) -> str:
    return re.sub(r"[^-\w.]", "", name.strip().replace(" ", "_"))


def _same_picture(a: Path, b: Path) -> bool:
    """Copies, such as those that `select` makes, leave no doubt about the picture."""
    return without_metadata(a.read_bytes()) == without_metadata(b.read_bytes())
