"""What the workers do. Each has a process to itself, so it may change the working folder."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.app.worker import FieldError, about
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import require_countable
from wheatdet.errors import UserError
from wheatdet.jobs.adapting import learn as learning
from wheatdet.jobs.counting import sample as samples
from wheatdet.jobs.counting.count import run_count
from wheatdet.jobs.counting.plan import CountJob, CountPlan
from wheatdet.jobs.counting.preview import preview_matches, preview_pictures
from wheatdet.jobs.counting.publish import output_names, run_report
from wheatdet.jobs.inputs import find_inputs
from wheatdet.jobs.parallel import progress_listeners
from wheatdet.models.model_file import read_model
from wheatdet.outputs.folder import OutputFolder
from wheatdet.results.count_results import CountResults, is_finished
from wheatdet.results.state import SavedJob
from wheatdet.trials.dates import date_in, is_iso

Form = dict[str, str]

_SCALES = ("quadrat_m", "gsd_mm", "area_m2", "height_m")
_OF_THE_LAYOUT = ("plots_sheet", "plot_id", "name_pattern", "plots_layer", "encoding")
_FINE_TUNING_MINUTES = 3
_FINE_TUNING = [f"minutes={_FINE_TUNING_MINUTES}"]


def preview(form: Form) -> dict[str, Any]:
    job, counter = _job_of(form)
    with about("plots" if job.plots or job.layout_options.given() else "scale"):
        plan = CountPlan(job, counter)
        matches = preview_matches(plan, job)
    return preview_pictures(plan, counter) | {"matches": matches}


def count(form: Form) -> None:
    job, counter = _job_of(form)
    run_count(counter, job, resume=False, overwrite=False)


def resume(root: Path) -> None:
    """Finish a stopped count, or add new photos to a finished one."""
    if is_finished(root):
        CountResults.open(root)
    job, counter = _saved_job(root)
    run_count(counter, replace(job, date=None) if is_finished(root) else job, True, False)


def recount(root: Path, model: str | None) -> None:
    dates = {x.path: x.given_date for x in CountResults.open(root).state.images if x.given_date}
    job, counter = _saved_job(root, root / model if model else None)
    run_count(counter, replace(job, date=None), False, True, dates)


def tables(root: Path, plots: str | None = None) -> list[str]:
    summary = run_report(root, Path(plots) if plots else None, strict=False)
    return [x for x in summary.notes if "The new one is" in x]


def sample(root: Path) -> Form:
    samples.write_sample(root)
    paths = {"photos": str(root / "photos"), "plots": str(root / "layout.csv")}
    return paths | {"scale": "quadrat_m", "quadrat_m": samples.QUADRAT_M}


def export(root: Path) -> str:
    return str(learning.export_checked(CountResults.open(root)))


def can_fine_tune() -> bool:
    return bool(find_spec("torch") and find_spec("lightning"))


def learn(root: Path, fine_tune: bool) -> dict[str, Any]:
    results = CountResults.open(root)
    lesson = _fine_tune(results) if fine_tune else learning.calibrate(results)
    return asdict(lesson) | {"better": lesson.is_better}


def _fine_tune(results: CountResults) -> learning.AdaptationResult:
    from wheatdet.training.train import train

    rows, model = learning.checked(results), learning.model_of(results)
    data, run = learning.export_checked(results), learning.unused(results.root, "fine-tuned-{}")
    overrides = ["experiment=finetune", f"init={model.path}", f"data.root={data}", f"run_dir={run}"]
    overrides += [
        *_FINE_TUNING,
        "data.val_share=0.25",
        "trainer.enable_progress_bar=false",
    ]
    if all(now.area_m2 for now in rows.values()):  # the scale at which they were counted says it
        scale = np.median([results.image_of(row).scale for row in rows])
        overrides.append(f"data.gsd_mm={model.info.gsd_mm * scale / model.info.scale:.4f}")
    while progress_listeners:  # the clock says more than each validation's progress would
        threading.Thread(
            target=_tell_the_time, args=(progress_listeners.pop(),), daemon=True
        ).start()
    verdict = read_model(train(overrides)).info.provenance["comparison"]
    figures = (
        verdict[x][name] for name in ("count_mae", "count_bias") for x in ("before", "after")
    )
    return learning.AdaptationResult(
        "Fine-tuned", run.relative_to(results.root).as_posix(), verdict["images"], *figures
    )


def _tell_the_time(listener: Callable[[str, int, int], None]) -> None:
    for second in range(total := 60 * _FINE_TUNING_MINUTES):
        listener("Fine-tuning", second, total)
        time.sleep(1)
    listener("Comparing and saving", 0, 0)


def _job_of(form: Form) -> tuple[CountJob, HeadCounter]:
    """Each field is tried alone, so that the command's message can be shown beside it."""
    text = {name: value.strip().strip('"') for name, value in form.items() if value.strip()}
    paths = {
        x: Path(text[x]).expanduser().absolute()
        for x in ("photos", "plots", "out", "model")
        if x in text
    }
    for name, advice in (("photos", "Choose the photos."), ("out", "Say where the results go.")):
        if name not in paths:
            raise FieldError(advice, name)
    with about("photos"):
        find_inputs([photos := paths["photos"]])
        os.chdir(photos.parent)  # so that the tables name photos from their own folder on
    with about("scale"):
        job = CountJob.of({"paths": [photos.name or photos], "out": paths["out"]} | _scale_of(text))
        if gsd_mm := job.ground.gsd_mm:
            require_countable(gsd_mm)
    if "date" in text and not is_iso(date_in(text["date"])):
        raise FieldError("Write the day as year-month-day.", "date")
    with about("plots"):
        layout: dict[str, Any] = {x: text.get(x) for x in _OF_THE_LAYOUT}
        inset = _number(text.get("inset_m", "0"))
        job = replace(job, plots=paths.get("plots"), date=text.get("date"), inset_m=inset, **layout)
    with about("out"):
        names = output_names(bool(job.plots), bool(job.quadrat_m))
        OutputFolder(job.out, "count", names, job.other_inputs, "Choose another folder.").check()
    with about("model"):
        return job, HeadCounter(read_model(paths.get("model")))


def _scale_of(text: Form) -> dict[str, Any]:
    if (kind := text.get("scale")) not in _SCALES:
        return {}
    if kind not in text:
        raise UserError("Give the number that goes with this choice.")
    return {kind: text[kind] if kind == "quadrat_m" else _number(text[kind])}


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise UserError(f"{text} is not a number.") from None


def _saved_job(root: Path, model: Path | None = None) -> tuple[CountJob, HeadCounter]:
    saved = SavedJob.read(root)
    if not (options := saved.options).get("paths"):
        raise UserError(
            "This count does not say what it was given. Finish it with `wheatdet count --resume`."
        )
    os.chdir(saved.base_of(root, options["paths"][0]))
    own = {x: options[x] for x in ("threshold", "scale", "tile", "tta") if x in options}
    own |= {"threshold": "count"} if model else {}
    counter = HeadCounter(read_model(model or options.get("model")), **own)
    return CountJob.of(options | {"out": root}), counter
