"""Adapting to each test domain, scored only on its other images. The models are thrown away.

Calibration is the app's loop, with the true labels standing in for the person who checks.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import GWHD, MODEL, held_out_negatives, train_on_one_core
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.adapting.calibrate import fit_model
from wheatdet.jobs.adapting.learn import is_better
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.metrics.accuracy import wda
from wheatdet.metrics.intervals import bias_interval, count_interval
from wheatdet.models.model_file import read_model

LABELLED, MINUTES, CHECKED, DRAWS = 20, 3, (10, 20), 200


def score(model: str | Path, images: list[LabelledImage]) -> str:
    counter = HeadCounter(read_model(model))
    results, counts = detect_all(counter, images)
    bias = sum(x.count for x in counts) / sum(len(x.boxes) for x in images) - 1
    false = sum(counter.count(Photo(x)).count for x in held_out_negatives())
    return f"WDA {wda(results, counter.threshold):.3f}, bias {bias:+.1%}, {false} heads in weeds"


def fine_tuning(images: list[LabelledImage], overrides: list[str]) -> str:
    chosen, rest = np.split(np.random.default_rng(0).permutation(len(images)), [LABELLED])
    with tempfile.TemporaryDirectory() as scratch:
        gwhd.write(
            [replace(images[x], name=str(images[x].file)) for x in chosen], Path(scratch), "train"
        )
        settings = ["experiment=finetune", f"init={MODEL}", f"data.root={scratch}", *overrides]
        train_on_one_core(Path(scratch, "run"), MINUTES, *settings)
        return " to ".join(
            score(x, [images[y] for y in rest]) for x in (MODEL, Path(scratch, "run"))
        )


def calibration(images: list[LabelledImage], checked: int) -> str:
    counter = HeadCounter(model := read_model(MODEL))
    results, counts = detect_all(counter, images)
    scores = [x.detections.scores / x.factor for x in results]
    true, before = np.array([len(x.boxes) for x in images]), np.array([x.count for x in counts])
    bias, draws = before.sum() / true.sum() - 1, []
    for seed in range(DRAWS):
        known, rest = np.split(np.random.default_rng(seed).permutation(len(images)), [checked])
        new, left_out = fit_model(model, [scores[x] for x in known], counter.threshold, true[known])
        heads = np.array([np.sum(scores[x] >= new.info.thresholds["count"]) for x in rest])
        offered = is_better(before[known], left_out, true[known])
        errors = [
            x.sum() / true[rest].sum() - 1
            for x in (before[rest], heads, heads if offered else before[rest])
        ]
        low, high = np.transpose([count_interval(n, new.info.count_spread or {}) for n in heads])
        _, least, most = bias_interval(before[known], true[known])
        covered = np.mean((low <= true[rest]) & (true[rest] <= high))
        draws.append([*np.abs(errors), errors[2], offered, covered, least <= bias <= most])
    names = "error_before error_if_always_calibrated error_in_the_app bias_in_the_app"
    names += " recount_offered count_covered bias_covered"
    return f"bias {bias:+.1%}; " + ", ".join(
        f"{x} {y:.1%}" for x, y in zip(names.split(), np.mean(draws, axis=0), strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["calibration", "fine-tuning"])
    parser.add_argument("--override", action="append", default=[], help="for the training runs")
    options = parser.parse_args()
    for domain in ("Arvalis_4", "Inrae_1"):
        images = [image for image in load_labels(GWHD, "test").images if image.domain == domain]
        for checked in CHECKED if options.only != "fine-tuning" else ():
            print(f"{domain}, {checked} checked: {calibration(images, checked)}", flush=True)
        if options.only != "calibration":
            print(
                f"{domain}, fine-tuned on {LABELLED}: {fine_tuning(images, options.override)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
