"""A counting job: do the pieces that the journal lacks, then write everything from the journal."""

import shutil
from contextlib import ExitStack
from dataclasses import replace

import filelock

from wheatdet.counting.counter import Counter
from wheatdet.counting.results import PlotRow
from wheatdet.data.boxes import Detections
from wheatdet.errors import UserError
from wheatdet.files import refuse_to_overwrite, replacing
from wheatdet.jobs.count_plan import CountJob, CountPlan
from wheatdet.jobs.journal import Journal
from wheatdet.jobs.parallel import Team, mapped
from wheatdet.jobs.tasks import Outcome, PhotoTask, Pieces, Task
from wheatdet.reports import count_page, count_tables, submissions
from wheatdet.reports.summary import Summary

_OUTPUTS = ("counts.csv", "detections.csv", "plots.csv", "report.html", "results.gpkg", "overlays")


def run_count(counter: Counter, job: CountJob, resume: bool, overwrite: bool) -> Summary | None:
    """Returns the summary; under torchrun, None on every process but the first."""
    plan = CountPlan(job, counter)
    submission = submissions.prepare(job.submission, job.template, plan.files)
    team = Team()
    journal = Journal(job.out, team.rank)
    with ExitStack() as held:
        team.leader_does(lambda: _claim(job, counter, journal, held, resume, overwrite))
        pieces = [task.pieces() for task in plan.tasks]
        journal.load()
        _work(counter, job, list(zip(plan.tasks, pieces, strict=True)), journal, team)
        team.disband()
        if team.rank:
            return None
        journal.load()

        def outcome(index: int) -> Outcome:
            return plan.tasks[index].outcome([journal[key] for key in pieces[index]])

        rows, plots = [], list[PlotRow]()
        mapped_heads: dict[int, Detections] = {}
        with count_tables.detections_table(job.out / "detections.csv") as add_detections:
            for index, task in enumerate(plan.tasks):
                result = outcome(index)
                add_detections(result.row.name, result.heads)
                rows.append(result.row)
                plots += [_named_by_raster(x, len(plan.mosaics) > 1) for x in result.plots]
                if task in plan.mosaics:
                    mapped_heads[index] = result.heads
        if plan.photo_plots:
            plots = plan.photo_plots.plot_rows(rows, counter.spread)
        summary = Summary(rows, plots, plan.photo_plots.unlisted if plan.photo_plots else 0)

        def heads_of(index: int) -> Detections:
            return mapped_heads[index] if index in mapped_heads else outcome(index).heads

        count_tables.write_counts(rows, job.out / "counts.csv", bool(counter.spread))
        if job.plots:
            count_tables.write_plots(plots, job.out / "plots.csv", bool(counter.spread))
        if plan.mosaics:
            from wheatdet.reports.geopackage import write_geopackage

            layers = zip((x.raster for x in plan.mosaics), mapped_heads.values(), strict=True)
            with replacing(job.out / "results.gpkg") as partial:
                write_geopackage(list(layers), plan.polygons, plots, partial)
        if submission:
            submission.write(rows, heads_of, job.out)
        count_page.write_count_page(summary, heads_of, counter, job.out / "report.html")
        return summary


def _claim(
    job: CountJob,
    counter: Counter,
    journal: Journal,
    held: ExitStack,
    resume: bool,
    overwrite: bool,
) -> None:
    """Make `out` this job's, without losing earlier results unasked."""
    outputs = [job.out / name for name in (*_OUTPUTS, *submissions.FILE_NAMES.values())]
    for given in filter(None, (job.plots, job.template)):
        if given.resolve() in [path.resolve() for path in outputs]:
            raise UserError(f"The results would replace {given}. Choose another --out.")
    job.out.mkdir(parents=True, exist_ok=True)
    try:
        held.enter_context(filelock.FileLock(job.out / ".lock", timeout=0))
    except filelock.Timeout:
        raise UserError(f"Another job is writing to {job.out}.") from None
    settings = counter.settings() | job.settings()
    if resume and journal.exists():
        journal.require_same(settings)
        (job.out / "report.html").unlink(missing_ok=True)  # it marks a finished job
    else:
        refuse_to_overwrite(
            outputs, overwrite, ", or --resume to finish" if journal.exists() else ""
        )
        if journal.exists():  # so these are an earlier job's, not the user's own
            shutil.rmtree(job.out / "overlays", ignore_errors=True)
            for path in outputs:
                path.unlink(missing_ok=True)
        journal.start(settings)
        count_tables.write_counts([], job.out / "counts.csv", bool(counter.spread))


def _work(
    counter: Counter, job: CountJob, tasks: list[tuple[Task, Pieces]], journal: Journal, team: Team
) -> None:
    everything = [(task, key, work) for task, pieces in tasks for key, work in pieces.items()]
    todo = [
        (task, key, work)
        for task, key, work in everything[team.rank :: team.size]
        if key not in journal or "error" in journal[key]  # the cause may have passed
    ]
    records = mapped(lambda piece: piece[2](), todo, counter.scanner.engine.workers, "Counting")
    for record, (task, key, _) in zip(records, todo, strict=True):
        journal.add(key, record)
        if team.rank == 0 and isinstance(task, PhotoTask) and key not in journal:
            row = task.outcome([record]).row
            count_tables.append_count(row, job.out / "counts.csv", bool(counter.spread))


def _named_by_raster(plot: PlotRow, several: bool) -> PlotRow:
    """With several mosaics each gets its own rows: two flights must not be added together."""
    if not several or plot.raster is None:
        return plot
    return replace(plot, attributes=plot.attributes | {"mosaic": plot.raster.as_posix()})
