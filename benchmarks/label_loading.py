"""Loading labels the size of GWHD 2021, and ten times that, beside a bare parse of the file."""

import csv
import json
import tempfile
import timeit
from pathlib import Path

import numpy as np

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.formats import coco, gwhd, read_dataset
from wheatdet.data.labels.label_set import LabelledImage

IMAGES, BOXES_EACH = 6500, 43


def write_labels(root: Path, images: int) -> dict[str, Path]:
    corners = np.random.default_rng(0).integers(0, 900, (images, BOXES_EACH, 2))
    labelled = [
        LabelledImage(f"{i:064x}.png", None, as_boxes(np.c_[own, own + 75]), "", size=(1024, 1024))
        for i, own in enumerate(corners)
    ]
    (root / "images").mkdir()
    for image in labelled:
        (root / "images" / image.name).touch()
    gwhd.write(labelled, root, "train")
    coco.write(labelled, root, "train")
    with (root / "table.csv").open("w") as file:
        csv.writer(file).writerow(["image", "xmin", "ymin", "xmax", "ymax"])
        csv.writer(file).writerows([x.name, *box] for x in labelled for box in x.boxes.tolist())
    names = ("competition_train.csv", "annotations/instances_train.json", "table.csv")
    return dict(zip(("GWHD", "COCO", "table"), (root / name for name in names), strict=True))


def compute_metrics(path: Path) -> list[float]:
    def parse() -> object:
        text = path.read_text()
        return json.loads(text) if path.suffix == ".json" else list(csv.reader(text.splitlines()))

    return [
        timeit.timeit(call, "gc.enable()", number=1) for call in (lambda: read_dataset(path), parse)
    ]


def main() -> None:
    for images in (IMAGES, 10 * IMAGES):
        with tempfile.TemporaryDirectory() as scratch:
            for name, path in write_labels(Path(scratch), images).items():
                ours, bare = compute_metrics(path)
                print(
                    f"{name}, {images} images: {ours:.2f} s ({ours / bare:.0f} bare parses)",
                    flush=True,
                )


if __name__ == "__main__":
    main()
