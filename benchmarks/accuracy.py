"""The model card's figures. The arguments are the runs that cross-validate the last stage."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import GWHD, MODEL, SHARED, held_out_negatives
from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.jobs.evaluation.held_out import load_labels, seen_by
from wheatdet.jobs.parallel import thread_map
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.summary import compute_metrics_by_domain
from wheatdet.models.model_file import ModelFile, read_model

Scored = tuple[list[ImageResult], list[Count]]


def show(name: str, results: list[ImageResult], threshold: float, by_domain: bool = False) -> None:
    overall = compute_metrics_by_domain(results, threshold)
    for part, x in ({name: overall} | (overall["per_domain"] if by_domain else {})).items():
        print(
            f"{part}: {x['images']} images, WDA {x['wda']:.3f} {np.round(x['wda_interval'], 3)}, "
            f"AP50 {x['ap50']:.3f}, rRMSE {x['count_rrmse']:.1%}, "
            f"bias {x['count_bias'] * x['images'] / x['heads']:+.1%}",
            flush=True,
        )


def out_of_fold(model: ModelFile, runs: list[str], data: Path) -> Scored:
    """Each image by the fold that never saw its domain, with the model's own thresholds."""
    results: list[ImageResult] = []
    counts: list[Count] = []
    for fold in map(read_model, runs):
        unseen = load_labels(data, seen=seen_by(fold, data, None, None))
        own = detect_all(HeadCounter(replace(fold, info=model.info)), unseen.images)
        results, counts = results + own[0], counts + own[1]
    return results, counts


def show_trust(name: str, results: list[ImageResult], counts: list[Count]) -> None:
    true, ok = np.array([len(x.gt_boxes) for x in results]), np.array([not x.note for x in counts])
    near = np.abs([x.count for x in counts] - true) <= 0.15 * true
    print(
        f"{name}: {ok.mean():.0%} ok; within 15% are {near[ok].mean():.0%} of those, "
        f"and {near[~ok].sum()} of the other {np.sum(~ok)}"
    )


def main(*folds: str) -> None:
    model = read_model(MODEL)
    splits = {split: load_labels(GWHD, split).images for split in ("val", "test")}
    default, scored = HeadCounter(model), {}
    counters = {"default": default, "literature's protocol": HeadCounter(model, "wda", "native")}
    for name, counter in (counters | {"--tta": HeadCounter(model, tta=True)}).items():
        for split, images in splits.items():
            began = time.process_time()
            scored[name, split] = detect_all(counter, images)
            title = f"{name}, {split} ({time.process_time() - began:.0f} core-seconds)"
            show(title, scored[name, split][0], counter.threshold, counter is default)
        if counter is not default:
            continue
        parts = {split: scored[name, split] for split in splits}
        if folds:
            parts["abroad"] = out_of_fold(model, list(folds), SHARED / "abroad")
            show("abroad, out of fold", parts["abroad"][0], default.threshold)
        elif MODEL == "fast":  # it never saw them
            parts["abroad"] = detect_all(default, load_labels(SHARED / "abroad", "val").images)
            show("abroad", parts["abroad"][0], default.threshold)
        for split, part in parts.items():
            show_trust(split, *part)
        results, counts = zip(*parts.values(), strict=True)
        show_trust("together", [y for x in results for y in x], [y for x in counts for y in x])
        weeds = list(
            thread_map(lambda x: default.count(Photo(x)), held_out_negatives(), 2, "Weeds")
        )
        heads, passed = sum(x.count for x in weeds), sum(x.count for x in weeds if not x.note)
        print(
            f"{len(weeds)} pictures of weeds: {heads} false heads, {passed} with status ok",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
