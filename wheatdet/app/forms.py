"""From the page's form to a job. Each field is tried alone, so that its message shows beside it."""

import os
from pathlib import Path

from wheatdet.app.worker import FieldError, about
from wheatdet.errors import UserError
from wheatdet.jobs.counting.publish import results_folder
from wheatdet.jobs.counting.request import CountJob, check_options
from wheatdet.jobs.inputs import find_inputs
from wheatdet.models.model_file import read_model
from wheatdet.results.migrations.opening import holds_count
from wheatdet.results.options import OF_THE_LAYOUT, SCALES, Options
from wheatdet.trials.dates import date_in, is_iso

Form = dict[str, str]


def job_of(form: Form) -> CountJob:
    """It changes the working folder, so that the tables name photos from their own folder on."""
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
        os.chdir(photos.parent)
    with about("scale"):
        check_options(options := _scale_of(text))
    if "date" in text and not is_iso(date_in(text["date"])):
        raise FieldError("Write the day as year-month-day.", "date")
    with about("plots"):
        layout = {x: text.get(x) for x in OF_THE_LAYOUT}
        inset = _number(text.get("inset_m", "0")) or None
        own = Options.of(
            plots=paths.get("plots"), model=paths.get("model"), inset_m=inset, **layout
        )
        check_options(options := options.updated(own))
    with about("out"):
        if holds_count(paths["out"]):
            raise UserError(f"{paths['out']} holds an earlier count. Choose another folder.")
        results_folder(paths["out"], ["counts.csv", "report.html"], [], "Choose another folder.")
    with about("model"):
        read_model(paths.get("model"))
    return CountJob([Path(photos.name or photos)], paths["out"], options, text.get("date"))


def _scale_of(text: Form) -> Options:
    if (kind := text.get("scale")) not in SCALES:
        return Options()
    if kind not in text:
        raise UserError("Give the number that goes with this choice.")
    return Options.of(**{kind: text[kind] if kind == "quadrat_m" else _number(text[kind])})


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise UserError(f"{text} is not a number.") from None
