"""The model card's figures. `abroad` is left out for a model that trained on it."""

import time
from dataclasses import replace

import numpy as np

from benchmarks.common import GWHD, MODEL, SHARED, held_out_negatives
from benchmarks.headlines import record
from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.images.identity import photo_id
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.jobs.evaluation.held_out import load_labels, seen_by
from wheatdet.jobs.parallel import thread_map
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.summary import compute_metrics_by_domain
from wheatdet.models.model_file import read_model

Scores = dict[str, float]


def show(name: str, results: list[ImageResult], counts: list[Count], by_domain: bool) -> Scores:
    own = [replace(x, factor=y.threshold) for x, y in zip(results, counts, strict=True)]
    overall = compute_metrics_by_domain(own, 1)
    for part, x in ({name: overall} | (overall["per_domain"] if by_domain else {})).items():
        x["bias"] = x["count_bias"] * x["images"] / x["heads"]
        print(
            f"{part}: {x['images']} images, WDA {x['wda']:.3f} {np.round(x['wda_interval'], 3)}, "
            f"AP50 {x['ap50']:.3f}, rRMSE {x['count_rrmse']:.1%}, bias {x['bias']:+.1%}",
            flush=True,
        )
    names = {"wda": "wda", "rrmse": "count_rrmse", "bias": "bias"}
    return {short: round(overall[full], 4) for short, full in names.items()}


def show_trust(name: str, results: list[ImageResult], counts: list[Count]) -> None:
    true, ok = np.array([len(x.gt_boxes) for x in results]), np.array([not x.note for x in counts])
    near = np.abs([x.count for x in counts] - true) <= 0.15 * true
    print(
        f"{name}: {ok.mean():.0%} ok; within 15% are {near[ok].mean():.0%} of those, "
        f"and {near[~ok].sum()} of the other {np.sum(~ok)}"
    )


def main() -> None:
    model = read_model(MODEL)
    splits = {split: load_labels(GWHD, split).images for split in ("val", "test")}
    default, far = HeadCounter(model), load_labels(SHARED / "abroad", "val").images
    if not {photo_id(x.file) for x in far} & seen_by(model, GWHD, None, None).train:
        splits["abroad"] = far
    counters = {"default": default, "literature's protocol": HeadCounter(model, "wda", "native")}
    for name, counter in (counters | {"--tta": HeadCounter(model, tta=True)}).items():
        for split, images in splits.items():
            began, scored = time.process_time(), detect_all(counter, images)
            title = f"{name}, {split} ({time.process_time() - began:.0f} core-seconds)"
            scores = show(title, *scored, by_domain=counter is default and split != "abroad")
            if counter is default:
                record(split, scores)
                show_trust(split, *scored)
    weeds = list(thread_map(lambda x: default.count(Photo(x)), held_out_negatives(), 2, "Weeds"))
    heads, passed = sum(x.count for x in weeds), sum(x.count for x in weeds if not x.note)
    print(f"{len(weeds)} pictures of weeds: {heads} false heads, {passed} with status ok")


if __name__ == "__main__":
    main()
