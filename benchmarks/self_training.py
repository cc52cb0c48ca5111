"""Whether training on the averaged model's own labels of a new field beats the same steps without.

The test images' true labels only score the result, and the models are thrown away.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from lightning import Trainer

from benchmarks.common import GWHD, MODEL
from wheatdet.counting.counter import HeadCounter
from wheatdet.data.images.reading import read_image
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.metrics.summary import compute_metrics_by_domain
from wheatdet.metrics.thresholds import calibrate
from wheatdet.models.model_file import read_model
from wheatdet.training import DetectorDataModule, DetectorModule
from wheatdet.training.callbacks import EMA

SEEDS, STEPS, SHARE = 3, 200, 0.5
FROZEN = [f"backbone.body.{x}" for x in ("conv1", "bn1", "layer1")]


def write_own_labels(images: list[LabelledImage], out: Path) -> None:
    _, counts = detect_all(HeadCounter(read_model(MODEL), scale="native", tta=True), images)
    (out / "images").mkdir()
    for image in images:  # saved anew, because training refuses the test split's own files
        read_image(image.file).save(out / "images" / image.name, quality=97)
    gwhd.write(
        [replace(x, boxes=y.boxes) for x, y in zip(images, counts, strict=True)], out, "train"
    )


def scores(test: list[LabelledImage], seed: int, **extra: dict[str, object]) -> list[float]:
    """WDA and count bias in each domain, at the threshold that fits the validation split."""
    module = DetectorModule(
        init=MODEL, seed=seed, optimizer={"lr": 7e-4, "warmup_steps": 10, "frozen": FROZEN}
    )
    data = DetectorDataModule(GWHD, seed=seed, batch_size=8, extra=extra)
    trainer = Trainer(
        max_steps=STEPS,
        gradient_clip_val=10,
        callbacks=[EMA()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        limit_val_batches=0,
    )
    trainer.fit(module, datamodule=data)
    counter = HeadCounter(module.model_file(), scale="native")
    threshold = calibrate(detect_all(counter, data.data.val)[0])["count"]
    domains = compute_metrics_by_domain(detect_all(counter, test)[0], threshold)["per_domain"]
    return [
        y for x in domains.values() for y in (x["wda"], x["count_bias"] * x["images"] / x["heads"])
    ]


def main() -> None:
    test = load_labels(GWHD, "test").images
    print("WDA and bias in", sorted({image.domain for image in test}))
    found: dict[str, list[list[float]]] = {"without": [], "with": []}
    with tempfile.TemporaryDirectory() as folder:
        write_own_labels(test, Path(folder))
        for seed in range(SEEDS):
            found["without"].append(scores(test, seed))
            found["with"].append(scores(test, seed, own={"root": folder, "share": SHARE}))
            print(seed, {name: np.round(x[-1], 3) for name, x in found.items()}, flush=True)
    for name, rows in found.items():
        print(f"{name}: mean {np.mean(rows, 0).round(3)}, SD {np.std(rows, 0, ddof=1).round(3)}")


if __name__ == "__main__":
    main()
