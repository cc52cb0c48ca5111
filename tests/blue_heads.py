"""Drawn fields in which some heads are blue, and a model that tells them from the plain ones."""

import lightning
import numpy as np
from PIL import Image

from tests.helpers import field, write_text
from wheatdet.data.boxes import ious
from wheatdet.quiet import hushed
from wheatdet.training import DetectorDataModule, DetectorModule

CLASSES = ["plain", "blå"]


def painted(size=(512, 512), heads=12, seed=0):
    """The picture, its boxes and their classes. Only heads that touch no other are painted."""
    image, boxes = field(size, heads, seed)
    alone = (ious(boxes, boxes) > 0).sum(axis=1) == 1
    pixels, blue = np.array(image), alone & (np.random.default_rng(seed).random(len(boxes)) < 0.6)
    for x1, y1, x2, y2 in boxes[blue].astype(int):
        patch = pixels[y1:y2, x1:x2]
        patch[..., 2] = np.maximum(patch[..., 2], 1.1 * patch[..., 1].clip(max=230))
    return Image.fromarray(pixels), boxes, [CLASSES[x] for x in blue.astype(int)]


def write_painted(path, *arguments, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image, boxes, classes = painted(*arguments, **options)
    image.save(path, quality=95)
    return boxes, classes


def write_labels(root, train=10, val=4):
    lines = []
    for seed, split in enumerate(["train"] * train + ["val"] * val):
        heads = zip(*write_painted(root / f"painted{seed}.jpg", seed=100 + seed), strict=True)
        lines += [
            f"painted{seed}.jpg,{','.join(map(str, box))},{name},{split}" for box, name in heads
        ]
    return write_text(root / "labels.csv", "image,xmin,ymin,xmax,ymax,label,split", *lines).parent


def train_classes(start, root):
    optimizer = {"frozen": ["backbone", "neck", "heads"], "warmup_steps": 5, "name": "adamw"}
    module = DetectorModule(init=start, classes=CLASSES, optimizer=optimizer, seed=0)
    augment = {"size": 128, "colour": 0, "dense_share": 0, "poor_share": 0, "degrade_share": 0}
    data = DetectorDataModule(root, augment, batch_size=8, workers=0, crops_per_image=64)
    with hushed():
        lightning.Trainer(accelerator="cpu", max_epochs=1, barebones=True).fit(
            module, datamodule=data
        )
    return module.model_file()
