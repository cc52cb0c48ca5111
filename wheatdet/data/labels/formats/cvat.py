"""CVAT for images 1.1."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import documents
from wheatdet.data.labels.label_set import LabelledImage, OtherShape
from wheatdet.data.labels.split_names import split_named
from wheatdet.data.names import posix

_CORNERS = ("xtl", "ytl", "xbr", "ybr")


def find_label_files(files: Sequence[Path]) -> list[Path]:
    return documents.containing(files, ".xml", "<annotations")


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    root = documents.load_xml(path)
    if root.find("track") is not None:
        raise ValueError("it holds video tracks; export it as 'CVAT for images'")
    subsets = {image.get("subset", "") for image in root.findall("image")}
    for image in root.findall("image"):
        name, subset = posix(image.attrib["name"]), image.get("subset", "")
        where = f"{path}, image {'/'.join(filter(None, (subset, name)))}"
        shapes, others = [], []
        for shape in image:
            if box := _box(shape):
                shapes.append((box, shape.get("label", ""), shape.get("group_id", "").lstrip("0")))
            elif shape.tag != "tag":
                others.append(OtherShape(shape.tag, shape.get("label", "")))
        yield LabelledImage(
            name,
            folder.find(name, path, near=[subset]),
            as_boxes([box for box, _, _ in shapes]),
            where,
            tuple(label for _, label, _ in shapes),
            documents.declared_size(image.get("width"), image.get("height")),
            split=split_named(subset, subsets),
            groups=tuple(group for _, _, group in shapes),
            other_shapes=tuple(others),
        )


def write(
    images: Sequence[LabelledImage], out: Path, split: str, classes: Sequence[str] = ()
) -> None:
    write_file(images, out / f"annotations_{split}.xml", classes)


def write_file(
    images: Sequence[LabelledImage],
    path: Path,
    classes: Sequence[str],
    model_labelled: bool = False,
) -> None:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "name").text = "wheat heads" + (", model-labelled" if model_labelled else "")
    SubElement(task, "size").text = str(len(images))
    SubElement(task, "mode").text = "annotation"
    labels = SubElement(task, "labels")
    for name in classes or [documents.HEAD_CLASS]:
        SubElement(SubElement(labels, "label"), "name").text = name
    common = {"occluded": "0", "z_order": "0"}
    common["source"] = "auto" if model_labelled else "file"
    for index, image in enumerate(images):
        width, height = map(str, image.known_size)
        entry = SubElement(
            root, "image", id=str(index), name=image.name, width=width, height=height
        )
        for box, label in zip(image.boxes, documents.classes_written(image, classes), strict=True):
            corners = {name: f"{x:.7g}" for name, x in zip(_CORNERS, box, strict=True)}
            SubElement(entry, "box", {"label": label} | common | corners)
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _box(shape: Element) -> list[float] | None:
    def values(*names: str) -> list[float]:
        return [documents.number(shape.attrib[name]) for name in names]

    turn = documents.number(shape.get("rotation", "0"))
    match shape.tag:
        case "box":
            x1, y1, x2, y2 = values(*_CORNERS)
            return documents.rotated((x1, y1, x2, y2), turn, ((x1 + x2) / 2, (y1 + y2) / 2))
        case "polygon":
            return documents.enclosing([float(x) for x in re.split("[;,]", shape.attrib["points"])])
        case "ellipse":
            x, y, rx, ry = values("cx", "cy", "rx", "ry")
            return documents.around_ellipse(x, y, rx, ry, turn)
        case "mask":
            left, top, width, height = values("left", "top", "width", "height")
            return [left, top, left + width, top + height]
    return None
