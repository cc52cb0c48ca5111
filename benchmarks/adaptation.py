"""Adapting to each test domain, scored only on its other images. The models are thrown away."""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import GWHD, MODEL, WHEATDET
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.detect import as_results, detect_all
from wheatdet.jobs.held_out import load_labels
from wheatdet.metrics.accuracy import wda
from wheatdet.metrics.intervals import count_interval, fit_counts
from wheatdet.models.model_file import read_model
from wheatdet.similarity.descriptors import DescriptorExtractor
from wheatdet.similarity.selection import choose

LABELLED, COUNTED, DRAWS = 20, 10, 200


def score(model: str | Path, images: list[LabelledImage]) -> tuple[float, float]:
    counter = HeadCounter(read_model(model))
    counts = detect_all(counter, images)[1]
    accuracy = wda(as_results(images, [count.candidates for count in counts]), counter.threshold)
    return float(accuracy), sum(x.count for x in counts) / sum(len(x.boxes) for x in images) - 1


def fine_tune(images: list[LabelledImage], chosen: Sequence[int], overrides: list[str]) -> str:
    rest = [image for index, image in enumerate(images) if index not in chosen]
    with tempfile.TemporaryDirectory() as scratch:
        labelled = [replace(images[index], name=str(images[index].file)) for index in chosen]
        gwhd.write(labelled, Path(scratch), "train")
        run = [
            "experiment=finetune",
            f"init={MODEL}",
            f"data.root={scratch}",
            f"run_dir={scratch}/run",
        ]
        subprocess.run(
            [*WHEATDET, "train", *run, *overrides], check=True, stdout=subprocess.DEVNULL
        )
        before, after = score(MODEL, rest), score(Path(scratch, "run"), rest)
    return (
        f"WDA {before[0]:.3f} to {after[0]:.3f} ({after[0] - before[0]:+.3f}), "
        f"bias {before[1]:+.1%} to {after[1]:+.1%}"
    )


def calibration(images: list[LabelledImage]) -> str:
    counter = HeadCounter(read_model(MODEL))
    scores = [count.candidates.scores for count in detect_all(counter, images)[1]]
    true = np.array([len(image.boxes) for image in images])
    biases, covered = [], []
    for seed in range(DRAWS):
        known, rest = np.split(np.random.default_rng(seed).permutation(len(images)), [COUNTED])
        fit = fit_counts([scores[index] for index in known], true[known])
        heads = [int(np.sum(scores[index] >= fit.threshold)) for index in rest]
        low, high = np.transpose([count_interval(n, fit.spread) for n in heads])
        biases.append(sum(heads) / true[rest].sum() - 1)
        covered.append(np.mean((low <= true[rest]) & (true[rest] <= high)))
    before = sum(np.sum(own >= counter.threshold) for own in scores) / true.sum() - 1
    return (
        f"bias {before:+.1%} before; mean absolute bias {np.abs(biases).mean():.1%}, "
        f"coverage {np.mean(covered):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--domains", nargs="+", default=["Inrae_1", "Arvalis_4"])
    parser.add_argument("--seeds", type=int, default=3, help="of each way to choose")
    parser.add_argument("--choices", nargs="+", default=["select", "random"])
    parser.add_argument("--override", action="append", default=[], help="for the training runs")
    options = parser.parse_args()
    for domain in options.domains:
        images = [image for image in load_labels(GWHD, "test").images if image.domain == domain]
        print(f"{domain}, calibrated on {COUNTED} counts: {calibration(images)}", flush=True)
        describe = DescriptorExtractor(read_model(MODEL))
        descriptions = [describe(Photo(image.file)) for image in images]
        for seed in range(options.seeds):
            picks = {
                "select": [x.index for x in choose(descriptions, LABELLED, seed)],
                "random": np.random.default_rng(seed).permutation(len(images))[:LABELLED].tolist(),
            }
            for name in options.choices:
                outcome = fine_tune(images, picks[name], [f"seed={seed}", *options.override])
                print(f"{domain}, {name}, seed {seed}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
