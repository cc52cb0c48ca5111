"""Pascal VOC: an XML file for each image. Coordinates are taken as written."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import documents
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.names import posix, stem


def find_label_files(files: Sequence[Path]) -> list[Path]:
    return documents.containing(files, ".xml", "</annotation>")


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    root = documents.load_xml(path)
    name = posix(root.findtext("filename") or path.stem)
    objects = root.findall("object")
    # Renaming a pair of files leaves the old name inside, so the file's own name comes first.
    file_name = name.rpartition("/")[2]
    own = file_name if stem(file_name) == path.stem else path.stem
    scores = (x.findtext("score") or x.findtext("confidence") for x in objects)
    yield LabelledImage(
        name,
        folder.find(own, path) or folder.find(name, path),
        as_boxes([_box(element) for element in objects]),
        str(path),
        tuple((element.findtext("name") or "").strip() for element in objects),
        documents.declared_size(root.findtext("size/width"), root.findtext("size/height")),
        scores=tuple(map(documents.number, filter(None, scores))),
    )


def _box(element: Element) -> list[float]:
    corners = ("xmin", "ymin", "xmax", "ymax")
    x1, y1, x2, y2 = (documents.number(element.findtext(f"bndbox/{x}")) for x in corners)
    turn = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's exports
    middle = ((x1 + x2) / 2, (y1 + y2) / 2)
    return documents.rotated((x1, y1, x2, y2), documents.number(turn or "0"), middle)
