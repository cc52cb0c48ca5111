"""Train another detector for a budget of processor time, and write its detections.

`benchmarks.detectors` runs this. Both peers see the images at half their size, as ours do.
Ultralytics is under the AGPL: run `yolo` with the Python of a separate environment.
"""

import csv
import itertools
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

Detect = Callable[[Image.Image], list[list[float]]]  # each row a box and its score

_SIDE, _BATCH, _FAINTEST, _MOST_HEADS = 512, 8, 0.02, 500


def faster_rcnn(data: Path, run: Path, seed: int, seconds: float) -> Detect:
    """On our backbone's ImageNet weights and our crops, with anchors of the heads' size."""
    import timm
    from torchvision.models import detection

    from wheatdet.devices import has_native_bfloat16
    from wheatdet.training import DetectorDataModule

    torch.manual_seed(seed)
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18",
        weights=None,
        norm_layer=torch.nn.BatchNorm2d,
        returned_layers=[2, 3],
        trainable_layers=5,
    )
    backbone.body.load_state_dict(timm.create_model("resnet18.a1_in1k", True).state_dict(), False)
    model = detection.FasterRCNN(
        backbone,
        num_classes=2,
        min_size=256,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(
            ((28,), (56,), (112,)), ((0.5, 1, 2),) * 3
        ),
        rpn_pre_nms_top_n_train=300,
        box_batch_size_per_image=64,
        box_score_thresh=_FAINTEST,
        box_detections_per_img=_MOST_HEADS,
    ).to(memory_format=torch.channels_last)
    (crops := DetectorDataModule(data, seed=seed, batch_size=_BATCH, workers=0)).setup()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.03, fused=True)
    epochs = itertools.repeat(crops.train_dataloader())
    for step, batch in enumerate(itertools.chain.from_iterable(epochs), 1):
        if (done := time.process_time() / seconds) >= 1:
            break
        optimizer.param_groups[0]["lr"] = (
            1e-3 * min(step / 20, 1) * (1 + math.cos(math.pi * done)) / 2
        )
        boxes = [x[y] for x, y in zip(batch.truth.boxes, batch.truth.valid, strict=True)]
        truth = [{"boxes": x, "labels": torch.ones(len(x), dtype=torch.long)} for x in boxes]
        with torch.autocast("cpu", enabled=has_native_bfloat16("cpu")):
            losses = model(batch.images.permute(0, 3, 1, 2) / 255, truth)
        optimizer.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        optimizer.step()
    print(f"{step} steps")
    model.eval().transform.min_size = (_SIDE,)

    @torch.inference_mode()
    def detect(image: Image.Image) -> list[list[float]]:
        (found,) = model([torch.tensor(np.asarray(image)).permute(2, 0, 1) / 255])
        return torch.column_stack([found["boxes"], found["scores"]]).tolist()

    return detect


def yolo(data: Path, run: Path, seed: int, seconds: float) -> Detect:
    """From random weights, with a step for each batch and no warm-up, which suits a short run."""
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(run)}
    from ultralytics import YOLO

    def follow_the_budget(trainer: Any) -> None:
        done = min(time.process_time() / seconds, 1)
        for group in trainer.optimizer.param_groups:
            group["lr"] = 2e-3 * (1 + math.cos(math.pi * done)) / 2
        trainer.stop = done == 1

    model = YOLO("yolo26n.yaml")
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(1))
    model.add_callback("on_train_batch_start", follow_the_budget)
    settings = {"batch": _BATCH, "nbs": _BATCH, "optimizer": "AdamW", "warmup_epochs": 0}
    quiet = {"val": False, "plots": False, "amp": False, "workers": 0, "device": "cpu"}
    model.train(data=data / "data.yaml", imgsz=_SIDE, seed=seed, project=run, **settings, **quiet)
    asked = {"imgsz": _SIDE, "conf": _FAINTEST, "max_det": _MOST_HEADS, "verbose": False}
    return lambda image: model(image, **asked)[0].boxes.data[:, :5].tolist()


def main(peer: str, data: Path, run: Path, seed: int, minutes: float) -> None:
    run.mkdir(exist_ok=True)
    detect = {"faster_rcnn": faster_rcnn, "yolo": yolo}[peer](data, run, seed, 60 * minutes)
    files = [x for split in ("val", "test") for x in (data / "images" / split).iterdir()]
    rows, began = [["image", "x1", "y1", "x2", "y2", "score"]], time.process_time()
    for file in files:
        found = detect(Image.open(file).convert("RGB").reduce(2))
        rows += [[file.name, *(str(2 * x) for x in box), str(score)] for *box, score in found]
    seconds = (time.process_time() - began) / len(files)
    with (run / "detections.csv").open("w", newline="") as table:
        csv.writer(table).writerows(rows)
    (run / "seconds.txt").write_text(str(seconds))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5]))
