"""A counting job: store what is new, count what the library lacks, and publish."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.review.reasons import because
from wheatdet.errors import UserError
from wheatdet.jobs.counting import clues, dating
from wheatdet.jobs.counting.edited_quadrats import QUADRATS, EditedQuadrats
from wheatdet.jobs.counting.head_files import prepared_submission
from wheatdet.jobs.counting.plan import CountPlan
from wheatdet.jobs.counting.publish import output_names, publish, results_folder
from wheatdet.jobs.counting.request import CountJob
from wheatdet.jobs.counting.second_look import with_second_looks
from wheatdet.jobs.counting.twins import new_twins
from wheatdet.jobs.parallel import ProcessGroup, thread_map
from wheatdet.outputs.folder import OutputFolder
from wheatdet.reports.columns import image_columns
from wheatdet.reports.count_tables import count_lines
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Library
from wheatdet.results.migrations.opening import adopt
from wheatdet.results.records import Counted, Dated, Failed, Record
from wheatdet.results.summary import Summary
from wheatdet.trials.rows import ImageRow


def run_count(job: CountJob, counter: HeadCounter | None = None) -> Summary | None:
    """Under torchrun, only the first process gets the summary."""
    own_table, inputs = job.out / QUADRATS, []
    if (given := job.options.quadrats) and Path(given).resolve() == own_table.resolve():
        job, inputs = replace(job, options=job.options.replace(quadrats=None)), [own_table]
    plan, group = CountPlan(job, counter), ProcessGroup()
    log, library = plan.log, plan.library
    prepared_submission(library, plan.where)
    advice = None if job.overwrite or plan.resumed else "Choose another --out, or pass --overwrite."
    if log.lines and advice:
        raise UserError(f"{job.out} holds an earlier count, which --resume adds to. {advice}")
    names = [x for x in output_names(library) if not (inputs and x == QUADRATS)]
    inputs += [*plan.arrivals.files.values(), *plan.others]
    edited = EditedQuadrats(log)
    out = results_folder(job.out, names if job.strict else [], inputs, advice, edited.names)

    def begin() -> None:
        held.enter_context(out)
        log.require_unchanged()
        if plan.resumed:
            log.mend_blobs()
        adopt(log)
        edited.take_in()
        log.take_over()
        log.add(*plan.records, flush=True)
        out.clear(keep=set(out.owned) - {"report.html"})  # it marks a finished job

    with ExitStack() as held:
        group.wait()  # until each has read the log
        group.run_on_rank_zero(begin)
        _work(plan, out, group)
        group.close()
        if group.rank:
            return None
        log.take_over()
        _conclude(plan)
        results, notes = with_second_looks(CountResults(log), plan.counter)
        return publish(results, out, [*plan.notes, *notes], anew=not plan.resumed)


def _work(plan: CountPlan, out: OutputFolder, group: ProcessGroup) -> None:
    pieces = [(x, y) for x in plan.tasks for y in x.pieces(plan.library)][group.rank :: group.size]
    # A first count shows its photos as they finish. Earlier tables stand until the new are whole.
    shown = group.rank == 0 and not plan.log.has_results
    spread, classes = bool(plan.counter.spread), tuple(plan.counter.info.classes)
    columns = image_columns(Summary({}, {}, [], [], [], has_intervals=spread, classes=classes))
    if shown:
        done = [_row(x.seen.name, x.count) for x in plan.library.entries if x.count]
        out.write("counts.csv", count_lines(columns, done))
    workers = plan.counter.predictor.engine.workers
    results = thread_map(lambda x: x[1](), pieces, workers, "Counting")
    for record, (task, _) in zip(results, pieces, strict=True):
        if group.rank:
            plan.log.add_from_rank(group.rank, record)
        else:
            plan.log.add(record)
        if shown and isinstance(record, Counted | Failed):
            out.append("counts.csv", count_lines(columns, [_row(task.seen.name, record)], False))


def _row(name: str, outcome: Counted | Failed) -> ImageRow:
    if isinstance(outcome, Failed):
        return ImageRow(name=name, reasons=(because("unreadable", outcome.error),))
    tally = outcome.tally
    return ImageRow(name=name, figures=tally.figures, reasons=tally.reasons, scale=outcome.scale)


def _conclude(plan: CountPlan) -> None:
    log, library = plan.log, Library(plan.log.records(pending=True))
    if concluded := [y for x in plan.tasks for y in x.conclude(library)]:
        log.add(*concluded)
        library = Library(log.records(pending=True))
    outcomes = {x.seen.photo for x in library.all_entries if x.count or x.failure}
    if any(x.seen.photo not in outcomes for x in plan.tasks):
        raise UserError(f"Results are missing: every process must share {log.root}.")
    last: list[Record] = [*new_twins(library, None if plan.resumed else plan.earlier)]
    library = Library([*log.records(pending=True), *last]) if last else library
    log.finish(*last, *_carried_dates(plan, library), *clues.codes_of(library, plan.file_of))


def _carried_dates(plan: CountPlan, library: Library) -> Iterator[Dated]:
    """Of photos whose tags had changed, so that they were known only once they were counted."""
    known = {} if plan.resumed else dating.given_dates(plan.earlier)
    dates = {library.identity(x): date for x, date in known.items()}
    for entry in library.entries:
        if not entry.date and (date := dates.get(library.identity(entry.seen.photo))):
            yield Dated(entry.seen.place, date)
