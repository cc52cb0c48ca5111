"""What checked pictures teach: how far the model is off, and a calibrated model."""

from collections.abc import Sequence

import msgspec
import numpy as np

from wheatdet.counting.counter import inside
from wheatdet.errors import UserError
from wheatdet.jobs.adapting import lessons
from wheatdet.jobs.adapting.calibrate import FEWEST_IMAGES, NoThresholdError, fit_model
from wheatdet.jobs.adapting.lessons import Lesson, Lessons
from wheatdet.jobs.counting.request import model_for
from wheatdet.metrics.intervals import bias_interval
from wheatdet.outputs.folder import OutputFolder
from wheatdet.results.count_results import CountResults
from wheatdet.trials.rows import ImageRow, Row


def field_bias(rows: Sequence[Row]) -> tuple[float, float, float] | None:
    found, true = (np.array([getattr(row, x) for row in rows]) for x in ("model_heads", "heads"))
    return bias_interval(found, true) if len(rows) > 1 and true.sum() else None


def is_better(before: np.ndarray, after: np.ndarray, true: np.ndarray) -> bool:
    """The one verdict. The total is off beyond chance, and is mended at no cost to each picture."""
    _, low, high = bias_interval(before, true)
    left = abs(after.sum() / true.sum() - 1)
    return bool(left < max(low, -high) and abs(after - true).sum() < abs(before - true).sum())


def calibrate(results: CountResults) -> Lesson:
    """It learns from the fair sample, and is judged on those new to the counting model."""
    assert results.library.call
    rows = lessons.fair_sample(results)
    fresh = lessons.held_out(results, rows)
    if sum(bool(x.heads) for x in fresh.values()) < FEWEST_IMAGES:
        raise UserError(
            f"Check at least {FEWEST_IMAGES} photos with heads at random; ten are better."
        )
    used = results.library.call.model
    model = model_for(results.library.options, results.whereabouts)
    if used.settings["model"] != model.fingerprint() or "release" in used.settings:
        raise UserError(
            "An earlier model made this count. Count everything again first: your corrections stay."
        )
    found = [x.tally.detections for x in rows if x.tally]
    frames = [x.quadrat if isinstance(x, ImageRow) and x.area_m2 else None for x in rows.values()]
    threshold, true = used.threshold or 0, np.array([x.heads for x in rows.values()])
    scores = [
        inside(x.candidates, frame).scores * (threshold / x.threshold)
        for x, frame in zip(found, frames, strict=True)
    ]
    files = filter(None, (results.whereabouts.file_of(x.entry.seen) for x in rows))
    try:
        calibrated, left_out = fit_model(model, scores, threshold, true, files)
    except NoThresholdError as refusal:
        advice = "Export the checks as a data set: a model can be trained on that."
        raise UserError(f"{refusal.reason} {advice}") from refusal
    judged = [x in fresh for x in rows]
    before = np.array([x.model_heads for x in rows.values()])[judged]
    after, true = left_out[judged], true[judged]
    lesson = Lesson(
        base=lessons.fingerprint_of(results),
        pictures=sorted(lessons.seen_by_model(results) | {lessons.id_of(results, x) for x in rows}),
        judged_on=len(fresh),
        errors=(float(abs(before - true).mean()), float(abs(after - true).mean())),
        biases=(float(before.sum() / true.sum() - 1), float(after.sum() / true.sum() - 1)),
    )
    if is_better(before, after, true):
        path = lessons.unused(results.root, "calibrated-{}.safetensors")
        with OutputFolder.for_file(path, [], overwrite=False) as out:
            out.write(path.name, calibrated.to_bytes())
        place = path.relative_to(results.root).as_posix()
        lesson = msgspec.structs.replace(lesson, model=place, fingerprint=calibrated.fingerprint())
    (known := Lessons.read(results.root)).calibrations.append(lesson)
    known.write(results.root)
    return lesson
