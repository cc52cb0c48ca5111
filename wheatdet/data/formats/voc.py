"""Pascal VOC: an XML file for each image. Coordinates are taken as written."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from wheatdet.data.boxes import as_boxes
from wheatdet.data.folder import Folder
from wheatdet.data.formats import documents
from wheatdet.data.labels import LabelledImage
from wheatdet.data.names import posix


def claim(files: Sequence[Path]) -> list[Path]:
    return documents.containing(files, ".xml", "</annotation>")


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    root = documents.load_xml(path)
    name = posix(root.findtext("filename") or path.stem)
    objects = root.findall("object")
    yield LabelledImage(
        name,
        # Renaming a pair of files leaves the old name inside, so the file's own name comes first.
        folder.find(path.stem, path) or folder.find(name, path),
        as_boxes([_box(element) for element in objects]),
        str(path),
        tuple((element.findtext("name") or "").strip() for element in objects),
        documents.declared_size(root.findtext("size/width"), root.findtext("size/height")),
        split=folder.split_of_image_labels(path),
    )


def _box(element: Element) -> list[float]:
    corners = ("xmin", "ymin", "xmax", "ymax")
    return [documents.number(element.findtext(f"bndbox/{corner}")) for corner in corners]
