"""A counting job: do the pieces that the journal lacks, then write everything from the journal."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.review.crosschecks import PhotoStats, cross_check, scale_doubts
from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.data.boxes import Detections
from wheatdet.jobs.counting import clues
from wheatdet.jobs.counting.count_resume import date_key, newly_dated, require_same_job
from wheatdet.jobs.counting.plan import CountJob, CountPlan
from wheatdet.jobs.counting.publish import output_names, publish
from wheatdet.jobs.counting.tasks import Outcome, PhotoTask, Task
from wheatdet.jobs.inputs import describe
from wheatdet.jobs.parallel import ProcessGroup, thread_map
from wheatdet.models.model_file import BUNDLED
from wheatdet.outputs.folder import OutputFolder
from wheatdet.reports import count_tables, submissions
from wheatdet.reports.method import describe_method
from wheatdet.reports.overlays import overlay_names
from wheatdet.results.corrections import Corrections
from wheatdet.results.count_results import CountResults
from wheatdet.results.journal import SETTINGS, Journal, journal_name, saved_settings
from wheatdet.results.migrations.format1 import has_old_columns
from wheatdet.results.state import JOB, STATE, CountState, SavedJob
from wheatdet.results.summary import Summary
from wheatdet.trials.dates import date_in
from wheatdet.trials.matching import date_of, folders_of


def run_count(
    counter: HeadCounter,
    job: CountJob,
    resume: bool,
    overwrite: bool,
    dates: Mapping[Path, str] = {},
) -> Summary | None:
    """Under torchrun, only the first process gets the summary. `dates` were given earlier."""
    plan, roots = CountPlan(job, counter), [x.as_posix() for x in job.paths]
    submission = submissions.prepare(job.submission, job.template, plan.pictured)
    if plan.layout:
        clues.try_layout(plan.layout, plan.files, roots)
    group, saved = ProcessGroup(), saved_settings(job.out)
    resumed = saved if resume else None
    advice = (
        f"Choose another --out, or pass --overwrite{', or --resume to finish' if saved else ''}."
    )
    names = _outputs(job, plan, group.size)
    out = OutputFolder(
        job.out, "count", names, plan.inputs, None if overwrite or resumed else advice, group.rank
    )
    with ExitStack() as held:
        group.run_on_rank_zero(lambda: _begin(job, plan, counter, out, held, resumed))
        if group.rank:
            out.reload()
        journal = Journal(job.out).open(out, group.rank)
        for path, date in dates.items():
            journal.add(date_key(path), {"value": date})
        _work(counter, out, plan.tasks, journal, group)
        group.close()
        if group.rank:
            return None
        journal.load()
        outcomes = _gather(plan, journal, out)
        images, plots = _rows(plan, outcomes, journal, roots)
        matches = None
        if plan.layout:
            images, matches = clues.with_codes(plan.layout, images, roots, journal, Path)
        state = CountState(
            images,
            plots,
            plan.layout,
            counter.threshold,
            counter.spread,
            bool(counter.info.provenance.get("synthetic_data")),
            describe_method(counter, job.ground),
            describe(plan.skipped),
            matches,
        )
        results = CountResults(job.out, state, SavedJob.read(job.out))
        if plan.skipped:
            out.write("skipped.csv", count_tables.skipped_lines(plan.skipped))
        if plan.mosaics:
            from wheatdet.reports.geopackage import write_geopackage

            layers = [(x.raster, outcomes[plan.tasks.index(x)].heads) for x in plan.mosaics]
            with out.writing("results.gpkg") as path:
                write_geopackage(layers, plan.polygons, results.summary().plots, path)
        if submission:

            def heads_of(index: int) -> Detections:
                return _outcome(plan.tasks[index], journal).heads

            with out.writing(submissions.FILE_NAMES[submission.form]) as path:
                submission.write(images, heads_of, path)
        return publish(results, out, job.overlays)


def _outputs(job: CountJob, plan: CountPlan, ranks: int) -> list[str]:
    optional = {
        "skipped.csv": plan.skipped,
        "results.gpkg": plan.mosaics,
        submissions.FILE_NAMES.get(job.submission or "", ""): job.submission,
    }
    photos = [task.path for task in plan.tasks if isinstance(task, PhotoTask)]
    return [
        *output_names(bool(job.plots), bool(job.quadrat_m)),
        "detections.csv",
        *(name for name, asked in optional.items() if asked),
        *overlay_names(photos) * job.overlays,
        *(SETTINGS, JOB, *map(journal_name, range(ranks))),
    ]


def _begin(
    job: CountJob,
    plan: CountPlan,
    counter: HeadCounter,
    out: OutputFolder,
    held: ExitStack,
    resumed: dict[str, object] | None,
) -> None:
    settings, goes_on = counter.settings() | job.settings(bool(plan.mosaics)), False
    if resumed:
        goes_on, notes = require_same_job(job, plan.files, resumed, settings, counter)
        out.notes += notes
    dated = newly_dated(job, plan, Journal(job.out) if goes_on else None)
    Corrections(job.out)  # if it is damaged, say so before the work
    held.enter_context(out)
    # The report and the state go, because they mark a finished job.
    journals = [f".journal/{path.name}" for path in job.out.glob(".journal/*.jsonl")]
    out.clear(keep={*out.names, *journals} - {"report.html", STATE} if goes_on else ())
    out.write(SETTINGS, json.dumps(settings))
    model = None if counter.model.path == BUNDLED else counter.model.path
    options = vars(job) | counter.options | {"model": model, "out": None}
    out.write(JOB, SavedJob.here(job.out, options).to_json())
    journal = Journal(job.out).open(out)
    for path in dated:
        journal.add(date_key(path), {"value": date_in(job.date or "")})
    if not (job.out / "counts.csv").exists() or has_old_columns(job.out):
        out.write("counts.csv", count_tables.count_lines([], bool(counter.spread), header=True))


def _work(
    counter: HeadCounter,
    out: OutputFolder,
    tasks: list[Task],
    journal: Journal,
    group: ProcessGroup,
) -> None:
    everything = [(task, key, work) for task in tasks for key, work in task.pieces().items()]
    todo = [
        (task, key, work)
        for task, key, work in everything[group.rank :: group.size]
        if key not in journal or "error" in journal[key]  # the cause may have passed
    ]
    records = thread_map(
        lambda piece: piece[2](), todo, counter.predictor.engine.workers, "Counting"
    )
    for record, (task, key, _) in zip(records, todo, strict=True):
        is_new = key not in journal
        journal.add(key, record)
        if group.rank == 0 and isinstance(task, PhotoTask) and is_new:
            row = task.outcome([record]).row
            out.append("counts.csv", count_tables.count_lines([row], bool(counter.spread)))


def _outcome(task: Task, journal: Journal) -> Outcome:
    return task.outcome([journal[key] for key in task.pieces()])


def _gather(plan: CountPlan, journal: Journal, out: OutputFolder) -> list[Outcome]:
    """Writes `detections.csv`. Photos' heads are not kept, so that memory does not grow."""
    outcomes = []
    with (
        out.writing("detections.csv") as path,
        count_tables.detections_table(path, plan.files) as add,
    ):
        for task in plan.tasks:
            outcome = _outcome(task, journal)
            add(outcome.row.name, outcome.heads)
            for key, found in outcome.records.items():
                if key not in journal:
                    journal.add(key, found.as_record())
            is_photo = isinstance(task, PhotoTask)
            outcomes.append(Outcome(outcome.row, outcome.traits) if is_photo else outcome)
    return outcomes


def _rows(
    plan: CountPlan, outcomes: list[Outcome], journal: Journal, roots: list[str]
) -> tuple[list[ImageRow], list[PlotRow]]:
    """With what only the whole job shows, and the mosaics' plots."""
    given = [journal.value(date_key(x.row.path)) or "" for x in outcomes]
    rows = [replace(x.row, given_date=y, date=y) for x, y in zip(outcomes, given, strict=True)]
    counted: dict[int, PhotoStats] = {i: x.traits for i, x in enumerate(outcomes) if x.traits}
    indices, traits = list(counted), list(counted.values())
    names, scales = [rows[i].name for i in indices], [plan.tasks[i].given_scale for i in indices]
    doubts, repeats = cross_check(names, [rows[i].note for i in indices], traits, scales)
    for place, index in enumerate(indices):
        original = names[repeats[place]] if place in repeats else ""
        rows[index] = replace(rows[index].noted(doubts[place]), repeats=original)

    plots: list[PlotRow] = []
    for row, outcome in zip(rows, outcomes, strict=True):
        if not outcome.plots:
            continue
        doubt = scale_doubts([outcome.traits], [0]).get(0, "") if outcome.traits else ""
        date = date_of(row, folders_of(row.path.parent, roots))
        flight = {"mosaic": row.name} if len(plan.mosaics) > 1 else {}  # they are never added up
        for plot in outcome.plots:
            plot = replace(plot, date=date, attributes=plot.attributes | flight)
            plots.append(plot if plot.heads is None else plot.noted(doubt))
    return rows, plots
