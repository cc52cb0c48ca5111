"""The jobs that write, each in a worker of its own."""

from pathlib import Path

from wheatdet.app import forms
from wheatdet.app.requests import Form
from wheatdet.app.worker import about
from wheatdet.errors import UserError
from wheatdet.jobs.adapting import learn
from wheatdet.jobs.adapting.checked_data import export_checked
from wheatdet.jobs.counting import sample as samples
from wheatdet.jobs.counting.count import run_count
from wheatdet.jobs.counting.plan import CountPlan
from wheatdet.jobs.counting.report import changes, run_report
from wheatdet.jobs.counting.request import CountJob
from wheatdet.jobs.edit import place_ahead
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Library
from wheatdet.results.options import Options


def count(form: Form) -> None:
    _run(forms.new_count(form), form)


def update(root: Path, form: Form) -> None:
    """Add photos, find moved ones, or count again. With an empty form, finish what was stopped."""
    _run(forms.update(root, form), form)


def recount(root: Path, model: str | None) -> None:
    update(root, Form(model=model or "", recount=True))


def settings(root: Path, form: Form) -> None:
    given, outcome = settings_job(CountResults.open(root), form)
    if isinstance(outcome, CountJob):
        run_count(outcome)
    else:
        run_report(root, given, strict=False)


def settings_job(results: CountResults, form: Form) -> tuple[Options, CountJob | Library]:
    """What has changed; and the library that follows, or the count that it needs first."""
    if not results.log.is_finished:
        raise UserError("An update was stopped.", "stopped")
    given = forms.changed_settings(results, form)
    with about("scale" if given.ground and not given.plots else "plots"):
        try:
            if given.inset_m is None:
                return given, changes(results, given)[1]
        except UserError as error:
            if error.code != "other_polygons":
                raise
        return given, forms.count_anew(results, given)


def tables(root: Path) -> None:
    """A layout that has changed is not read: the page offers that, and shows its effect first."""
    run_report(root, strict=False, reread=False)


def calibrate(root: Path) -> None:
    learn.calibrate(CountResults.open(root))


def export(root: Path) -> str:
    return str(export_checked(CountResults.open(root)))


def sample(root: Path) -> dict[str, object]:
    samples.write_sample(root)
    paths = {"photos": [str(root / "photos")], "plots": str(root / "layout.csv")}
    return {**paths, "scale": "quadrat_m", "quadrat_m": samples.QUADRAT_M}


def _run(job: CountJob, form: Form) -> None:
    if form.moves:
        place_ahead(job.out, CountPlan(job).library, form.moves)
    run_count(job)
