"""Label Studio's JSON export. Shapes are in per cent of the image."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from xml.sax.saxutils import quoteattr

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.folder import Folder
from wheatdet.data.labels.formats import documents
from wheatdet.data.labels.formats.coco import corner_and_size
from wheatdet.data.labels.label_set import Fault, LabelledImage, OtherShape
from wheatdet.data.labels.split_names import split_named

_LOCAL_FILES = "/data/local-files/?d="


def find_label_files(files: Sequence[Path]) -> list[Path]:
    full = documents.containing(files, ".json", '"data"', '"annotations"', '"result"')
    # JSON-MIN is claimed only to say what is wrong with it.
    return full or documents.containing(files, ".json", '"annotation_id"', '"original_width"')


def read(path: Path, folder: Folder) -> Iterator[LabelledImage]:
    tasks = documents.load_json(path)
    for index, task in enumerate(tasks if isinstance(tasks, list) else [tasks], 1):
        where = f"{path}, task {task.get('id', index)}"
        if "annotation_id" in task and "annotations" not in task:
            raise ValueError("it is a JSON-MIN export; export the project as JSON instead")
        done = [x for x in task.get("annotations", []) if not x.get("was_cancelled")]
        if not done:  # unlabelled, which is not the same as having no heads
            continue
        chosen = next((x for x in done if x.get("ground_truth")), done[0])
        if len(done) > 1:
            which = "the ground truth" if chosen.get("ground_truth") else "the first"
            message = f"it has {len(done)} annotations, and only {which} is used."
            folder.faults.append(Fault("several_annotations", where, message))

        size, boxes, classes, others = None, [], [], []
        results = chosen["result"]
        separate = {x.get("id"): x["value"]["labels"] for x in results if x["type"] == "labels"}
        for result in results:
            if "original_width" not in result or result["type"] in (
                "labels",
                "choices",
                "textarea",
            ):
                continue
            size = (int(result["original_width"]), int(result["original_height"]))
            labels = result["value"].get(result["type"]) or separate.get(result.get("id")) or [""]
            if (box := _box(result["type"], result["value"], size)) is None:
                others.append(OtherShape(result["type"], labels[0]))
                continue
            boxes.append(box)
            classes.append(labels[0])

        address = task["data"].get("image") or next(iter(task["data"].values()))
        name = unquote(address.rpartition("?d=")[2].partition("?")[0])
        found, split = folder.find(name, path), split_named(str(task["data"].get("split", "")))
        yield LabelledImage(
            name,
            found,
            as_boxes(boxes),
            where,
            tuple(classes),
            size,
            split=split,
            other_shapes=tuple(others),
        )


def labelling_interface(classes: Sequence[str]) -> str:
    labels = (f"    <Label value={quoteattr(x)}/>\n" for x in classes or [documents.HEAD_CLASS])
    return (
        '<View>\n  <Image name="image" value="$image" zoom="true" zoomControl="true"/>\n'
        f'  <RectangleLabels name="label" toName="image">\n{"".join(labels)}'
        "  </RectangleLabels>\n</View>\n"
    )


def write_predictions(
    images: Sequence[LabelledImage], path: Path, address: str, classes: Sequence[str] = ()
) -> None:
    """Tasks with pre-annotations; `address` is the images' folder below the document root."""
    tasks = []
    for image in images:
        (width, height), names = image.known_size, documents.classes_written(image, classes)
        results = [
            {
                "id": f"head{index}",
                "type": "rectanglelabels",
                "from_name": "label",
                "to_name": "image",
                "original_width": width,
                "original_height": height,
                "image_rotation": 0,
                "value": dict(zip(("x", "y", "width", "height"), box, strict=True))
                | {"rotation": 0, "rectanglelabels": [names[index]]},
            }
            for index, box in enumerate(corner_and_size(100 * image.boxes / ((width, height) * 2)))
        ]
        prediction = {"model_version": "wheatdet, model-labelled", "result": results}
        data = {"image": _LOCAL_FILES + quote(f"{address}/{image.name}")}
        tasks.append({"data": data, "predictions": [prediction]})
    path.write_text(json.dumps(tasks, indent=1))


def _box(kind: str, value: dict[str, Any], size: tuple[int, int]) -> list[float] | None:
    def pixels(*names: str) -> list[float]:
        return (
            (np.array([float(value[name]) for name in names]).reshape(-1, 2) * size / 100)
            .ravel()
            .tolist()
        )

    turn = float(value.get("rotation") or 0)
    if kind.startswith("polygon"):
        return documents.enclosing(np.array(value["points"], float) * size / 100)
    if kind.startswith("rectangle"):
        x, y, width, height = pixels("x", "y", "width", "height")
        return documents.rotated(documents.sized(x, y, width, height), turn, (x, y))
    if kind.startswith("ellipse"):
        x, y, rx, ry = pixels("x", "y", "radiusX", "radiusY")
        return documents.around_ellipse(x, y, rx, ry, turn)
    return None
