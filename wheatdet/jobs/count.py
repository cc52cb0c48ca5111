"""A counting job: do the pieces that the journal lacks, then write everything from the journal."""

import json
from contextlib import ExitStack
from dataclasses import replace

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.crosschecks import Traits, cross_check, scale_doubts
from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.data.boxes import Detections
from wheatdet.jobs.count_plan import CountJob, CountPlan
from wheatdet.jobs.count_resume import require_same_job
from wheatdet.jobs.inputs import describe
from wheatdet.jobs.parallel import ProcessGroup, thread_map
from wheatdet.jobs.tasks import Outcome, PhotoTask, Pieces, Task
from wheatdet.reports import count_page, count_tables, submissions
from wheatdet.reports.summary import Summary
from wheatdet.results.folder import OutputFolder
from wheatdet.results.journal import SETTINGS, Journal, journal_name, saved_settings


def run_count(counter: HeadCounter, job: CountJob, resume: bool, overwrite: bool) -> Summary | None:
    """Returns the summary; under torchrun, None on every process but the first."""
    plan = CountPlan(job, counter)
    submission = submissions.prepare(job.submission, job.template, plan.pictured)
    group = ProcessGroup()
    saved = saved_settings(job.out)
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
        journal = Journal(out, group.rank)
        pieces = [task.pieces(out) for task in plan.tasks]
        journal.load()
        _work(counter, out, list(zip(plan.tasks, pieces, strict=True)), journal, group)
        group.close()
        if group.rank:
            return None
        journal.load()

        def outcome(index: int) -> Outcome:
            return plan.tasks[index].outcome([journal[key] for key in pieces[index]])

        outcomes = []
        with (
            out.writing("detections.csv") as path,
            count_tables.detections_table(path, plan.files) as add,
        ):
            for index, task in enumerate(plan.tasks):
                result = outcome(index)
                add(result.row.name, result.heads)
                # Photos' heads are read again when needed, so that memory does not grow.
                keep = not isinstance(task, PhotoTask)
                outcomes.append(result if keep else Outcome(result.row, result.traits))

        def heads_of(index: int) -> Detections:
            is_photo = isinstance(plan.tasks[index], PhotoTask)
            return (outcome(index) if is_photo else outcomes[index]).heads

        summary = _summarise(plan, outcomes, counter, out.notes)
        _write_tables(job, plan, summary, out, bool(counter.spread))
        if plan.mosaics:
            from wheatdet.reports.geopackage import write_geopackage

            layers = [(x.raster, heads_of(plan.tasks.index(x))) for x in plan.mosaics]
            with out.writing("results.gpkg") as path:
                write_geopackage(layers, plan.polygons, summary.plots, path)
        if submission:
            with out.writing(submissions.FILE_NAMES[submission.form]) as path:
                submission.write(summary.images, heads_of, path)
        out.write("report.html", count_page.count_page(summary, heads_of, counter))
        return summary


def _outputs(job: CountJob, plan: CountPlan, ranks: int) -> list[str]:
    optional = {
        "plots.csv": job.plots,
        "skipped.csv": plan.skipped,
        "results.gpkg": plan.mosaics,
        submissions.FILE_NAMES.get(job.submission or "", ""): job.submission,
    }
    tables = ["counts.csv", "detections.csv", *(name for name, asked in optional.items() if asked)]
    return [*tables, "report.html", *plan.overlays, SETTINGS, *map(journal_name, range(ranks))]


def _begin(
    job: CountJob,
    plan: CountPlan,
    counter: HeadCounter,
    out: OutputFolder,
    held: ExitStack,
    resumed: dict[str, object] | None,
) -> None:
    settings = counter.settings() | job.settings()
    if resumed:
        out.notes += require_same_job(job, plan.files, resumed, settings)
    held.enter_context(out)
    if resumed:  # the report goes, because it marks a finished job
        journals = (f".journal/{path.name}" for path in (job.out / ".journal").iterdir())
        out.clear(keep={*out.names, *journals} - {"report.html"})
    else:
        out.clear()
        out.write(SETTINGS, json.dumps(settings))
    if not (job.out / "counts.csv").exists():
        out.append("counts.csv", count_tables.count_lines([], bool(counter.spread), header=True))


def _work(
    counter: HeadCounter,
    out: OutputFolder,
    tasks: list[tuple[Task, Pieces]],
    journal: Journal,
    group: ProcessGroup,
) -> None:
    everything = [(task, key, work) for task, pieces in tasks for key, work in pieces.items()]
    todo = [
        (task, key, work)
        for task, key, work in everything[group.rank :: group.size]
        if key not in journal or "error" in journal[key]  # the cause may have passed
    ]
    records = thread_map(
        lambda piece: piece[2](), todo, counter.predictor.engine.workers, "Counting"
    )
    for record, (task, key, _) in zip(records, todo, strict=True):
        journal.add(key, record)
        if group.rank == 0 and isinstance(task, PhotoTask) and key not in journal:
            row = task.outcome([record]).row
            out.append("counts.csv", count_tables.count_lines([row], bool(counter.spread)))


def _summarise(
    plan: CountPlan, outcomes: list[Outcome], counter: HeadCounter, notes: list[str]
) -> Summary:
    rows: list[ImageRow] = [outcome.row for outcome in outcomes]
    counted: dict[int, Traits] = {i: x.traits for i, x in enumerate(outcomes) if x.traits}
    indices, traits = list(counted), list(counted.values())
    names, scales = [rows[i].name for i in indices], [plan.tasks[i].given_scale for i in indices]
    new_notes, repeats = cross_check(names, [rows[i].note for i in indices], traits, scales)
    for place, index in enumerate(indices):
        original = names[repeats[place]] if place in repeats else ""
        rows[index] = replace(rows[index], note=new_notes[place], repeats=original)

    plots: list[PlotRow] = []
    for outcome in outcomes:
        doubt = (
            scale_doubts([outcome.traits], [0]).get(0) if outcome.plots and outcome.traits else ""
        )
        for plot in outcome.plots:
            if len(plan.mosaics) > 1:  # two flights must not be added together
                plot = replace(plot, attributes=plot.attributes | {"mosaic": outcome.row.name})
            plots.append(plot.noted(doubt) if doubt and plot.heads is not None else plot)
    notes += describe(plan.skipped)
    if plan.photo_plots:
        plots = plan.photo_plots.plot_rows(rows, counter.spread)
        notes += plan.photo_plots.notes
    return Summary(rows, plots, plan.photo_plots.unlisted if plan.photo_plots else [], notes)


def _write_tables(
    job: CountJob, plan: CountPlan, summary: Summary, out: OutputFolder, intervals: bool
) -> None:
    out.write("counts.csv", count_tables.count_lines(summary.images, intervals, header=True))
    if job.plots:
        out.write("plots.csv", count_tables.plot_lines(summary.plots, intervals))
    if plan.skipped:
        out.write("skipped.csv", count_tables.skipped_lines(plan.skipped))
