"""The model card's figures: each split and domain, the fast path, --tta, and false heads."""

import time
from dataclasses import replace

import numpy as np
from PIL import Image

from benchmarks.common import GWHD, MODEL, SHARED
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.boxes import as_boxes, overlaps
from wheatdet.data.images.reading import read_image
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.jobs.detect import as_results, detect_all
from wheatdet.jobs.held_out import load_labels
from wheatdet.metrics.summary import compute_metrics_by_domain
from wheatdet.models.model_file import read_model

CROP = 256


def head_free_crops(images: list[LabelledImage]) -> list[Image.Image]:
    """Squares that touch no labelled head and no other square."""
    crops = []
    for image in images:
        taken = image.boxes
        for x, y in np.ndindex(13, 13):
            square = as_boxes([64 * x, 64 * y, 64 * x + CROP, 64 * y + CROP])
            if not overlaps(square, taken).any():
                taken = np.r_[taken, square]
                crops.append(read_image(image.file).crop(square[0].tolist()))
    return crops


def main() -> None:
    model = read_model(MODEL)
    counters = {
        "default": HeadCounter(model),
        "literature's protocol": HeadCounter(model, "wda", "native"),
        "float32 in torch": HeadCounter(replace(model, graph=None)),
        "--tta": HeadCounter(model, tta=True),
    }
    splits = {split: load_labels(GWHD, split).images for split in ("val", "test")}
    for name, counter in counters.items():
        for split, images in splits.items():
            began = time.perf_counter()
            found = [count.candidates for count in detect_all(counter, images)[1]]
            rate = len(images) / (time.perf_counter() - began)
            overall = compute_metrics_by_domain(as_results(images, found), counter.threshold)
            domains = overall["per_domain"] if name == "default" else {}
            for part, x in ({f"{name}, {split} ({rate:.1f} images/s)": overall} | domains).items():
                print(
                    f"{part}: {x['images']} images, "
                    f"WDA {x['wda']:.3f} {np.round(x['wda_interval'], 3)}, "
                    f"AP50 {x['ap50']:.3f}, rRMSE {x['count_rrmse']:.1%}, "
                    f"bias {x['count_bias'] * x['images'] / x['heads']:+.2%}",
                    flush=True,
                )

    for name, photos in (
        ("soil and leaves from val", [Photo(crop) for crop in head_free_crops(splits["val"])]),
        ("landscapes", [Photo(x) for x in sorted((SHARED / "formats/exif/landscape").iterdir())]),
    ):
        counts = [counters["default"].count(photo) for photo in photos]
        megapixels = sum(photo.size[0] * photo.size[1] for photo in photos) / 1e6
        heads, passed = sum(x.count for x in counts), sum(x.count for x in counts if not x.note)
        print(
            f"{name}: {heads} false heads in {megapixels:.1f} megapixels "
            f"({10 * heads / megapixels:.1f} in ten), {passed} of them with status ok"
        )


if __name__ == "__main__":
    main()
