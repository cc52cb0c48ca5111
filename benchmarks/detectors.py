"""Our two detectors and two peers, each trained on one core for the same time, with several seeds.

python -m benchmarks.detectors WORK [--minutes 5] [--seeds 3] [--peer-seeds 1] [--yolo-python PATH]

Runs that WORK holds already are only scored. `--also NAME` scores WORK/NAME0, WORK/NAME1 and so on
too, such as those of another release.
"""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import cyclopts
import numpy as np

from benchmarks.common import GWHD, ONE_THREAD, WHEATDET, train_on_one_core
from wheatdet.counting.counter import HeadCounter
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.evaluation.detect import as_results, detect_all
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.jobs.evaluation.predictions import read_predictions
from wheatdet.metrics.accuracy import wda
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.precision import precision_table
from wheatdet.metrics.summary import compute_metrics
from wheatdet.metrics.thresholds import best_wda_threshold
from wheatdet.models.ensembles import read_models

_SPLITS = ("val", "test")

Scored = tuple[list[list[ImageResult]], float]  # of each split; and seconds for an image


def own_run(run: Path, model: str, seed: int, minutes: float) -> Scored:
    settings = (f"data.root={GWHD}", f"model={model}", f"seed={seed}")
    train_on_one_core(run, minutes, *settings, "validation.every_epochs=100", "pack=false")
    counter, began = HeadCounter(read_models(run), "wda", "native"), time.process_time()
    results = [detect_all(counter, _images(x))[0] for x in _SPLITS]
    return results, (time.process_time() - began) / sum(map(len, results))


def peer_run(run: Path, peer: str, seed: int, minutes: float, python: str) -> Scored:
    if not (run / "seconds.txt").exists():
        if not (data := run.parent / "yolo_data").exists():
            subprocess.run(
                [*WHEATDET, "data", "convert", GWHD, "--to=yolo", f"--out={data}"], check=True
            )
        arguments = map(str, (peer, data, run, seed, minutes))
        subprocess.run(
            [python, "-m", "benchmarks.peer_training", *arguments], check=True, env=ONE_THREAD
        )
    results = []
    for labels in (load_labels(GWHD, x) for x in _SPLITS):
        found, _ = read_predictions(run / "detections.csv", labels, None, need_scores=True)
        results.append(as_results(labels.images, found))
    return results, float((run / "seconds.txt").read_text())


def figures(scored: Scored) -> list[float]:
    """WDA is at the threshold that is best on val."""
    (splits, seconds), row = scored, []
    for results in splits:
        precision = precision_table(results)
        assert precision is not None
        row += [wda(results, best_wda_threshold(splits[0])), precision.mean(), precision[5].mean()]
    return [*map(float, row), 1000 * seconds]


def counting(runs: Sequence[Path]) -> list[float]:
    """With default settings: WDA, AP, rRMSE and bias on each split."""
    counter, row = HeadCounter(read_models(runs)), []
    for images in map(_images, _SPLITS):
        x = compute_metrics(detect_all(counter, images)[0], counter.threshold)
        row += [x["wda"], x["ap"], x["count_rrmse"], x["count_bias"] * x["images"] / x["heads"]]
    return row


def show(name: str, rows: list[list[float]]) -> None:
    spreads = np.std(rows, axis=0, ddof=1) if rows[1:] else np.zeros(len(rows[0]))
    cells = (f"{x:.3f} ± {y:.3f}" for x, y in zip(np.mean(rows, axis=0), spreads, strict=True))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(
    work: Path,
    minutes: float = 5,
    seeds: int = 3,
    peer_seeds: int = 1,
    also: Sequence[str] = (),
    yolo_python: str | None = None,
) -> None:
    work = work.resolve()
    print("| | val WDA | AP | AP75 | test WDA | AP | AP75 | ms for an image |")
    for name in ("ssd", "fast_rcnn", *also):
        show(name, [figures(own_run(work / f"{name}{x}", name, x, minutes)) for x in range(seeds)])
    for name, python in (("faster_rcnn", sys.executable), ("yolo", yolo_python)):
        if python:
            scored = (
                peer_run(work / f"{name}{x}", name, x, minutes, python) for x in range(peer_seeds)
            )
            show(name, list(map(figures, scored)))
    print("\n| | val WDA | AP | rRMSE | bias | test WDA | AP | rRMSE | bias |")
    runs = [work / f"ssd{x}" for x in range(seeds)]
    show("one ssd", [counting([x]) for x in runs])
    show("their ensemble", [counting(runs)])


def _images(split: str) -> list[LabelledImage]:
    return load_labels(GWHD, split).images


if __name__ == "__main__":
    cyclopts.run(main)
