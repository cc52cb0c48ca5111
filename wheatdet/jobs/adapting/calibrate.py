"""Fitting a model's counting threshold to a few images whose heads were counted."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import open_source
from wheatdet.data.images.identity import photo_id
from wheatdet.data.labels.folder import Folder
from wheatdet.data.tables.reading import IMAGE_NAMES, read_table
from wheatdet.errors import UserError
from wheatdet.jobs.parallel import thread_map
from wheatdet.metrics.intervals import fit_counts
from wheatdet.models.model_file import ModelFile

FEWEST_IMAGES = 3
_LARGEST_CORRECTION = 2.0  # past this a threshold only trades heads for leaves
# Weaker detections are noise. True counts of real fields need thresholds from 0.116 up, and counts
# that are 1.3 times too high mostly need under 0.1. A model with low scores gets a share.
_NOISE_SCORE, _NOISE_SHARE = 0.1, 1 / 3


class NoThresholdError(UserError):
    """The counts are beyond what a threshold can mend."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason} Fine-tune instead.")
        self.reason = reason


def calibrate_model(
    counter: HeadCounter, files: list[Path], true: np.ndarray, ground: GroundScale
) -> tuple[ModelFile, list[str]]:
    """The model with its new threshold and spread, and lines that say how well it fits."""
    workers = counter.predictor.engine.workers
    counts = list(
        thread_map(lambda x: counter.count(open_source(x), ground), files, workers, "Counting")
    )
    if unsure := [
        x for x, y in zip(files, counts, strict=True) if ground.quadrat_m and not y.area_m2
    ]:
        raise UserError(
            f"The frame in {unsure[0]} was not found, or is doubtful. Leave that photo out."
        )
    scores = [x.counted.scores * (counter.threshold / x.threshold) for x in counts]
    try:
        model, after = fit_model(counter.model, scores, counter.threshold, true, files)
    except NoThresholdError as refusal:  # unlike checked boxes, a table may hold any count
        raise UserError(
            f"{refusal.reason} Were hidden ears counted too, as in a count on the ground? Count "
            "only the visible heads: in the whole photo, or in its frame with --quadrat-m. If "
            "that is what you counted, fine-tune instead. To estimate all ears from counts on the "
            "ground, give those to count or report as --ground-counts."
        ) from refusal
    before = np.array([count.count for count in counts])
    report = [
        f"{len(true)} images, {true.sum()} heads.",
        f"The threshold {counter.threshold:.3f} becomes {model.info.thresholds['count']:.3f}.",
    ]
    for name, error in (("Before", before - true), ("After, leave-one-out", after - true)):
        report.append(
            f"{name}: mean error {np.abs(error).mean():.2f} heads per image, "
            f"bias {error.sum() / true.sum():+.1%}"
        )
    return model, report


def fit_model(
    model: ModelFile,
    scores: list[np.ndarray],
    threshold: float,
    true: np.ndarray,
    files: Iterable[Path] = (),
) -> tuple[ModelFile, np.ndarray]:
    """The calibrated model, and each image's count at a threshold that was fitted without it.

    Where an image has a threshold of its own, its scores are scaled to `threshold`.
    """
    before = np.array([np.count_nonzero(x >= threshold) for x in scores])
    reachable = sum(map(len, scores)) >= true.sum()
    gap = f"The model finds {before.sum()} heads where {true.sum()} were counted"
    if (
        not reachable
        or not 1 / _LARGEST_CORRECTION <= before.sum() / true.sum() <= _LARGEST_CORRECTION
    ):
        raise NoThresholdError(f"{gap}, and no threshold mends that.")
    fit = fit_counts(scores, true)
    if fit.threshold < min(_NOISE_SCORE, _NOISE_SHARE * model.info.trained_threshold):
        raise NoThresholdError(
            f"{gap}, and no threshold mends that: at {fit.threshold:.3f}, where the totals agree, "
            "it counts leaves and soil."
        )
    left_out_error = fit.left_out_counts - true
    record = {
        "images": len(true),
        "photos": " ".join(sorted(set(map(photo_id, files)))),
        "leave_one_out_mae": float(np.abs(left_out_error).mean()),
        "leave_one_out_rrmse": float(np.sqrt(np.mean(left_out_error**2)) / true.mean()),
    }
    info = replace(
        model.info,
        thresholds=model.info.thresholds | {"count": fit.threshold},
        count_spread=fit.spread | {"trained_threshold": model.info.trained_threshold},
        provenance=model.info.provenance | {"calibration": record},
    )
    return replace(model, info=info), fit.left_out_counts


def read_counts(path: Path, encoding: str | None) -> tuple[list[Path], np.ndarray]:
    table = read_table(
        path, {"image": IMAGE_NAMES, "heads": ("count", "head_count")}, encoding=encoding
    )
    folder, heads = Folder(path), table.numbers("heads")
    files: list[Path] = []
    for row, name in enumerate(table.text("image")):
        file = Path(name) if Path(name).is_file() and not (path.parent / name).is_file() else None
        file = file or folder.find(name, path)
        if folder.faults:
            raise UserError(f"{table.where(row)}: {folder.faults[0].message}")
        if file is None:
            raise UserError(f"{table.where(row)}: found no image {name} in or below {folder.root}.")
        if file in files:
            raise UserError(f"{table.where(row)}: {name} is listed twice.")
        if heads[row] < 0 or heads[row] % 1:
            raise UserError(f"{table.where(row)}: heads must be a whole number, 0 or more.")
        files.append(file)
    if np.count_nonzero(heads) < FEWEST_IMAGES:
        raise UserError(f"{path} needs at least {FEWEST_IMAGES} images with heads; ten are better.")
    return files, heads.astype(int)
