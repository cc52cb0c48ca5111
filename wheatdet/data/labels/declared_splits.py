"""The splits that a data set declares: in its description, its lists, or its files' names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.label_set import Fault, LabelledImage
from wheatdet.data.labels.split_names import split_named, split_of_file, split_of_folder
from wheatdet.data.names import NameIndex, posix
from wheatdet.data.tables.text import read_text

_ORDER = ("train", "val", "test")  # an image that is named twice takes the later one


def with_splits(
    by_file: Mapping[Path, list[LabelledImage]], folder: Folder, file_per_image: bool
) -> list[LabelledImage]:
    """In order of precedence: the labels' own field, a description such as `data.yaml`, the
    label file's name and folders, a list such as `train.txt`, and the image's folders."""
    images = [image for own in by_file.values() for image in own]
    index = NameIndex((str(_key(image)), _key(image)) for image in images)

    @cache
    def by_folder(path: Path) -> str:
        if path == folder.root or not path.is_relative_to(folder.root):
            return ""
        return split_of_folder(path) or by_folder(path.parent)

    named = {
        file: ("" if file_per_image else split_of_file(file)) or by_folder(file.parent)
        for file in by_file
    }
    described = _described(folder, index, images)
    listed = _listed(folder, index, by_file) if not all(named.values()) else {}
    placed = {x.path: by_folder(x.path.parent) for x in images if x.path}
    if len(set(placed.values())) < 2:  # one folder called test/ splits nothing
        placed = {}

    def split_of(image: LabelledImage, file: Path) -> str:
        key = _key(image)
        declared = image.split or described.get(key) or named[file] or listed.get(key)
        return declared or (placed.get(image.path, "") if image.path else "")

    return [replace(x, split=split_of(x, file)) for file, own in by_file.items() for x in own]


def _key(image: LabelledImage) -> Path:
    return image.path or Path(image.name)


def _described(
    folder: Folder, index: NameIndex[Path], images: list[LabelledImage]
) -> dict[Path, str]:
    members: dict[str, set[Path]] = defaultdict(set)
    for path, description in folder.descriptions.items():
        for key, entries in description.items():
            if not (split := split_named(key)):
                continue
            for entry in entries if isinstance(entries, list) else [entries]:
                if not isinstance(entry, str) or entry in ("", "null", "~"):
                    continue
                target = _locate(entry, path.parent, description.get("path"))
                if target and target.is_dir():
                    members[split] |= {_key(x) for x in images if _key(x).is_relative_to(target)}
                elif target:
                    members[split] |= set(_in_list(target, index))
                elif entry.lower().endswith(".txt"):
                    message = f"the list of {split} images, {entry}, is missing."
                    folder.faults.append(Fault("missing_list", str(path), message))
    for split in ("val", "test"):  # the same images again only satisfy a tool that demands the key
        if any(members[split] == members[earlier] for earlier in _ORDER[: _ORDER.index(split)]):
            members[split] = set()
    return {key: split for split in _ORDER for key in members[split]}


def _locate(entry: str, beside: Path, base: object) -> Path | None:
    """The longest end of the path that exists here: it may be from another computer."""
    parts = posix(f"{base}/{entry}" if isinstance(base, str) else entry).split("/")
    parts = [part for part in parts if part not in ("", ".", "..")]
    ends = (Path(os.path.normpath(beside.joinpath(*parts[i:]))) for i in range(len(parts)))
    return next(filter(os.path.exists, ends), None)


def _listed(
    folder: Folder, index: NameIndex[Path], label_files: Mapping[Path, object]
) -> dict[Path, str]:
    lists = [x for x in folder.files if x.suffix.lower() == ".txt" and x not in label_files]
    splits = {path: split for path in lists if (split := split_of_file(path))}
    # VOC has other tasks' lists beside those for detection.
    splits = {x: split for x, split in splits.items() if x.parent.name == "Main"} or splits
    ordered = sorted(splits, key=lambda path: _ORDER.index(splits[path]))
    return {key: splits[path] for path in ordered for key in _in_list(path, index)}


def _in_list(path: Path, index: NameIndex[Path]) -> Iterator[Path]:
    for line in filter(str.strip, read_text(path).splitlines()):
        near = path.parent.parts
        # VOC's lists for one class put 1, 0 or -1 after each name.
        yield from index.matches(line, near) or index.matches(re.sub(r" +-?[01]$", "", line), near)
