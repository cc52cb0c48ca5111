"""What checked photos teach: how far the model is off, a calibrated model, and a data set."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from wheatdet.counting.counter import inside
from wheatdet.counting.quadrat.geometry import within
from wheatdet.data.boxes import centres, clip
from wheatdet.data.images.reading import MAX_PIXELS, PADDING_COLOUR
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.names import distinct_names, stem
from wheatdet.errors import UserError
from wheatdet.jobs.adapting.calibrate import FEWEST_IMAGES, fit_model
from wheatdet.jobs.counting.request import model_path
from wheatdet.jobs.parallel import thread_map
from wheatdet.metrics.intervals import bias_interval
from wheatdet.models.model_file import ModelFile, read_model
from wheatdet.outputs.folder import OutputFolder
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.results.revision import counted_boxes
from wheatdet.trials.rows import ImageRow, PlotRow, Row

ENOUGH_TO_FINE_TUNE = 20


@dataclass(frozen=True)
class AdaptationResult:
    """Errors on checked photos that the new model did not learn from: in heads for each photo."""

    method: str
    model: str  # its place in the results
    photos: int
    error_before: float
    error_after: float
    bias_before: float
    bias_after: float

    @property
    def is_better(self) -> bool:
        return self.error_after < self.error_before


def checked(results: CountResults) -> dict[Subject, ImageRow | PlotRow]:
    summary = results.summary()
    return {
        subject: row
        for subject, row in summary.by_subject.items()
        if row.checked and not row.excluded and not summary.by_entry[subject.entry].duplicate_of
    }


def field_bias(rows: Sequence[Row]) -> tuple[float, float, float] | None:
    found, true = (np.array([getattr(row, x) for row in rows]) for x in ("model_heads", "heads"))
    return bias_interval(found, true) if len(rows) > 1 and true.sum() else None


def model_of(results: CountResults) -> ModelFile:
    return read_model(model_path(results.library.options, results.whereabouts))


def calibrate(results: CountResults) -> AdaptationResult:
    assert results.library.call
    rows, model, used = checked(results), model_of(results), results.library.call.model
    true = np.array([now.heads for now in rows.values()])
    if np.count_nonzero(true) < FEWEST_IMAGES:
        raise UserError(f"Check at least {FEWEST_IMAGES} photos with heads first; ten are better.")
    found = [x.tally.detections for x in rows if x.tally]
    if used.settings["model"] != model.fingerprint() or "release" in used.settings:
        raise UserError(
            "An earlier model made this count. Count again first: your corrections stay."
        )
    frames = [x.quadrat if isinstance(x, ImageRow) and x.area_m2 else None for x in rows.values()]
    threshold = used.threshold or 0
    scores = [
        inside(x.candidates, frame).scores * (threshold / x.threshold)
        for x, frame in zip(found, frames, strict=True)
    ]
    calibrated, after = fit_model(model, scores, threshold, true)
    path = unused(results.root, "calibrated-{}.safetensors")
    with OutputFolder.for_file(path, [], overwrite=False) as out:
        out.write(path.name, calibrated.to_bytes())
    before = np.array([now.model_heads for now in rows.values()]) - true
    errors = (float(np.abs(x).mean()) for x in (before, after - true))
    biases = (float(x.mean()) for x in (before, after - true))
    return AdaptationResult(
        "Calibrated", path.relative_to(results.root).as_posix(), len(true), *errors, *biases
    )


def unused(root: Path, name: str) -> Path:
    """In `learnt/`. Nothing there is replaced, because an earlier count may have used it."""
    return next(
        x for n in itertools.count(1) if not (x := root / "learnt" / name.format(n)).exists()
    )


def export_checked(results: CountResults) -> Path:
    """As a data set. Only what a person checked is in it: outside a frame or a plot is blanked."""
    if not (rows := checked(results)):
        raise UserError("No photo is marked as checked yet.")
    root = unused(results.root, "checked-{}")
    stems = (stem(x.path.name) if x.region is None else f"plot_{n}" for n, x in enumerate(rows, 1))
    names = distinct_names(f"{x}.jpg" for x in stems)
    with OutputFolder(root, "labels", [f"images/{x}" for x in names]) as out:

        def write(task: tuple[str, tuple[Subject, ImageRow | PlotRow]]) -> LabelledImage:
            name, (row, now) = task
            image, boxes = _checked_part(results, row, now)
            with out.writing(f"images/{name}") as path:
                image.save(path, "JPEG", quality=95)
            return LabelledImage(name, root / "images" / name, boxes, "", domain="field")

        images = list(
            thread_map(write, list(zip(names, rows.items(), strict=True)), 2, "Exporting")
        )
        with out.writing("competition_train.csv") as path:
            gwhd.write_file(images, path)
    return root


def _checked_part(
    results: CountResults, row: Subject, now: ImageRow | PlotRow
) -> tuple[Image.Image, np.ndarray]:
    source = results.picture(row)
    boxes = counted_boxes(row, results.marks(row).boxes) / np.tile(source.to_stored, 2)
    if isinstance(now, ImageRow):
        outline = np.array(now.quadrat.corners) if now.quadrat and now.area_m2 else None
    else:
        outline = now.outline
    low, high = np.zeros(2, int), np.array(source.size)
    if outline is not None:
        boxes = boxes[within(outline, centres(boxes))]
        low, high = (x.clip(0, source.size).astype(int) for x in (outline.min(0), outline.max(0)))
    if (high - low).prod() > MAX_PIXELS:
        raise UserError(f"{now.name} is too large for a data set. Check plots of it instead.")
    x1, y1, x2, y2 = np.r_[low, high].tolist()
    image = Image.fromarray(source.read(1, (x1, y1, x2, y2))[0])
    boxes = clip(boxes - np.tile(low, 2), image.size)
    if outline is not None:
        pen = ImageDraw.Draw(mask := Image.new("1", image.size, 1))
        pen.polygon((outline - low).ravel().tolist(), fill=0)
        for box in boxes:
            pen.rectangle(box.tolist(), fill=0)
        image.paste(PADDING_COLOUR, mask=mask)
    return image, boxes.round(1)
