"""Whether an earlier job in the results' folder is the one that is to be resumed."""

import json
from pathlib import Path

from wheatdet.counting.counter import HeadCounter
from wheatdet.data.tables.reading import has_columns, read_table
from wheatdet.errors import UserError
from wheatdet.jobs.counting.clues import with_tags
from wheatdet.jobs.counting.plan import CountJob, CountPlan
from wheatdet.jobs.inputs import absolute
from wheatdet.models.model_file import BUNDLED
from wheatdet.results.journal import Journal
from wheatdet.trials.dates import date_in
from wheatdet.trials.matching import date_of, folders_of

_AGAIN = "or start again with --overwrite."
_EARLIER_BUNDLED = ("c53b8d23f35794e8a8f6b0d02e8c5fdaf18a477b069c02887680261ba7f7ab9f",)  # 0.1.0


def require_same_job(
    job: CountJob,
    files: list[Path],
    saved: dict[str, object],
    settings: dict[str, object],
    counter: HeadCounter,
) -> tuple[bool, list[str]]:
    """Returns whether its journal still holds, and notes for the user."""
    now = json.loads(json.dumps(settings))
    changed = [name for name in now if saved.get(name) != now[name]]
    # An upgrade has replaced the bundled model, and two models' counts must not be mixed.
    upgraded = (
        "model" in changed and counter.model.path == BUNDLED and saved["model"] in _EARLIER_BUNDLED
    )
    if changed := [x for x in changed if not (upgraded and x in ("model", "threshold"))]:
        raise UserError(
            f"Cannot resume: the {', '.join(changed)} changed since the job began. "
            f"Use the same ones, {_AGAIN}"
        )
    given, present = [Path(absolute(x)) for x in job.paths], set(map(absolute, files))
    gone = [path for path in _counted(job.out / "counts.csv") if absolute(path) not in present]
    for path in gone:
        if not any(map(Path(absolute(path)).is_relative_to, given)):
            raise UserError(
                f"Cannot resume: the job in {job.out} counted {path}, which is not among these "
                f"inputs. Give the same inputs, choose another --out, {_AGAIN}"
            )
    notes = [f"Counted earlier, but no longer among the inputs: {path}." for path in gone]
    return not upgraded, notes + ["The bundled model is new, so all is counted again."] * upgraded


def date_key(path: Path) -> str:
    return f"date {path.as_posix()}"


def newly_dated(job: CountJob, plan: CountPlan, journal: Journal | None) -> list[Path]:
    """The files that `--date` is for: those to be counted now, and earlier ones without a date."""
    if not job.date:
        return []
    roots, dates = [x.as_posix() for x in job.paths], {}
    given = {x.path: journal and journal.value(date_key(x.path)) for x in plan.tasks}
    for task, photo in zip(plan.tasks, with_tags([x.path for x in plan.tasks]), strict=True):
        own = date_of(photo, folders_of(task.path.parent, roots))
        is_new = journal is None or not all(key in journal for key in task.pieces())
        if not given[task.path] and (is_new or not own):
            dates[task.path] = own
    if len(others := sorted(set(dates.values()) - {""})) > 1:
        raise UserError(f"--date would join pictures of {others[0]} and {others[1]}. Leave it out.")
    if not dates and date_in(job.date) not in given.values():
        raise UserError(
            "--date is for new pictures, and there are none. To change one, use --overwrite."
        )
    return list(dates)


def _counted(table: Path) -> list[Path]:
    columns: dict[str, tuple[str, ...]] = {"image": (), "heads": ()}
    if not (table.is_file() and has_columns(table, columns)):
        return []
    rows = zip(*map(read_table(table, columns).text, columns), strict=True)
    # A name that is not valid text was written with escapes, and cannot be compared.
    return [Path(x.partition("#page=")[0]) for x, heads in rows if heads and "\\udc" not in x]
