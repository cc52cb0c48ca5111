"""COCO JSON."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import documents
from wheatdet.data.labels.label_set import CROWD, LabelledImage, OtherShape
from wheatdet.data.labels.split_names import split_named
from wheatdet.data.names import posix


def find_label_files(files: Sequence[Path]) -> list[Path]:
    return documents.containing(files, ".json", '"images"', '"file_name"', '"annotations"')


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    document = documents.load_json(path)
    classes = {str(kind["id"]): str(kind["name"]) for kind in document.get("categories", [])}
    by_image: dict[str, list[dict[str, Any]]] = {str(x["id"]): [] for x in document["images"]}
    if len(by_image) < len(document["images"]):
        raise ValueError("two images have the same id")
    for annotation in document["annotations"]:
        if (own := by_image.get(str(annotation["image_id"]))) is None:
            raise ValueError(f"an annotation is for the unlisted image {annotation['image_id']}")
        own.append(annotation)

    def class_of(annotation: dict[str, Any]) -> str:
        kind = CROWD if annotation.get("iscrowd") in (1, "1") else str(annotation["category_id"])
        return classes.get(kind, kind)

    for image, marks in zip(document["images"], by_image.values(), strict=True):
        annotations = [x for x in marks if not _is_points(x)]
        yield LabelledImage(
            posix(image["file_name"]),
            folder.find(image["file_name"], path),
            as_boxes([_box(annotation) for annotation in annotations]),
            f"{path}, image id {image['id']}",
            tuple(map(class_of, annotations)),
            documents.declared_size(image.get("width"), image.get("height")),
            str(image.get("domain", "")),
            split_named(str(image.get("split", ""))),
            scores=tuple(float(x["score"]) for x in annotations if x.get("score") is not None),
            other_shapes=tuple(OtherShape("keypoint", class_of(x)) for x in marks if _is_points(x)),
        )


def write(
    images: Sequence[LabelledImage], out: Path, split: str, classes: Sequence[str] = ()
) -> None:
    entries, annotations = [], []
    ids = {name: n for n, name in enumerate(classes or [documents.HEAD_CLASS], 1)}
    for image_id, image in enumerate(images, 1):
        width, height = image.known_size
        entry = {"id": image_id, "file_name": image.name, "width": width, "height": height}
        entries.append(entry | ({"domain": image.domain} if image.domain else {}))
        names = documents.classes_written(image, classes)
        annotations += [
            {"image_id": image_id, "category_id": ids[name], "bbox": box, "area": box[2] * box[3]}
            for box, name in zip(corner_and_size(image.boxes), names, strict=True)
        ]
    document = {
        "info": {},
        "images": entries,
        "annotations": [x | {"id": i, "iscrowd": 0} for i, x in enumerate(annotations, 1)],
        "categories": [{"id": n, "name": name} for name, n in ids.items()],
    }
    (out / "annotations").mkdir(exist_ok=True)
    (out / "annotations" / f"instances_{split}.json").write_text(json.dumps(document))


def corner_and_size(boxes: np.ndarray) -> list[list[float]]:
    corners = boxes.astype(float)
    return np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]].round(3).tolist()


def _is_points(annotation: dict[str, Any]) -> bool:
    return bool(annotation.get("keypoints")) and not annotation.get("bbox")


def _box(annotation: dict[str, Any]) -> list[float]:
    try:
        return _enclosing_box(annotation)
    except (TypeError, ValueError) as error:
        which = f"annotation {annotation['id']}" if "id" in annotation else "an annotation"
        raise ValueError(
            f"{which} of image id {annotation['image_id']} has neither a bbox of four numbers nor "
            "a polygon; mend it or delete it"
        ) from error


def _enclosing_box(annotation: dict[str, Any]) -> list[float]:
    if not annotation.get("bbox"):
        return documents.enclosing(np.concatenate(annotation.get("segmentation", [])))
    x, y, width, height = map(float, annotation["bbox"])
    attributes = annotation.get("attributes")
    turn = attributes.get("rotation", 0) if isinstance(attributes, dict) else 0  # CVAT's exports
    return documents.rotated(
        documents.sized(x, y, width, height), turn, (x + width / 2, y + height / 2)
    )
