"""Other detectors, untrained, from JPEG files to a table. Prints their seconds for each image.

Imports and loading are not timed, which favours them. Ultralytics is under the AGPL: run `yolo`
with the Python of a separate environment.
"""

import csv
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Detect = Callable[[Path], list[list[float]]]


def yolo() -> Detect:
    os.environ |= {
        "YOLO_OFFLINE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(Path.cwd()),
    }
    from ultralytics import YOLO

    model = YOLO(YOLO("yolo26n.yaml").export(format="onnx", imgsz=640, simplify=False), "detect")
    return lambda path: model(path, imgsz=640, verbose=False)[0].boxes.data.tolist()


def from_torchvision(name: str) -> Detect:
    import torch
    import torchvision

    model = torchvision.models.get_model(name, weights_backbone=None, num_classes=2).eval()

    @torch.inference_mode()
    def detect(path: Path) -> list[list[float]]:
        return model([torchvision.io.decode_image(str(path)) / 255])[0]["boxes"].tolist()

    return detect


def main() -> None:
    name, folder, count = sys.argv[1:]
    files = sorted(Path(folder).resolve().iterdir())[: int(count)]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        detect = yolo() if name == "yolo" else from_torchvision(name)
        detect(files[0])
        began = time.perf_counter()
        with Path("detections.csv").open("w") as table:
            csv.writer(table).writerows([path, *box] for path in files for box in detect(path))
        print((time.perf_counter() - began) / len(files))


if __name__ == "__main__":
    main()
