"""Counting a photo again when its frame, or its scale, needs what was not looked at."""

from collections.abc import Callable
from functools import partial

import msgspec

from wheatdet.counting.counter import HeadCounter
from wheatdet.errors import UserError
from wheatdet.jobs.counting.request import counter_for
from wheatdet.jobs.counting.tasks import PhotoTask
from wheatdet.jobs.parallel import thread_map
from wheatdet.reports.method import model_used
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.records import Counted
from wheatdet.results.revision import NO_AREA, NOT_LOOKED_AT, OTHER_SCALE
from wheatdet.trials.rows import ImageRow


def with_second_looks(
    results: CountResults, counter: HeadCounter | None = None
) -> tuple[CountResults, list[str]]:
    """Also notes for the user. The caller holds the folder's lock."""
    library, log = results.library, results.log
    rows = results.summary().by_entry
    wanted = [x for x, row in rows.items() if needs_second_look(x, row)]
    if not (wanted and log.is_finished):
        return results, []
    errors, tasks = [], dict[str, Callable[[], Counted | str]]()
    for entry in wanted:
        assert entry.count
        try:
            path = results.file_of(Subject(entry))
        except UserError as error:
            errors.append(str(error))
            continue
        try:
            counter = counter or _same_counter(results)
        except UserError as error:
            return results, [_note(len(wanted), str(error))]
        ground, series = library.ground_of(entry), entry.count.series
        task = PhotoTask(entry.seen, path, counter, series, ground, rows[entry].quadrat)
        tasks.setdefault(entry.count.photo, partial(_again, task, entry.count))
    workers = counter.predictor.engine.workers if counter else 1
    for outcome in thread_map(lambda x: x(), list(tasks.values()), workers, "Counting again"):
        if isinstance(outcome, str):
            errors.append(outcome)
        else:
            log.add(outcome, flush=True)
    if tasks:
        results = CountResults(log, Library(log.records()), results.corrections)
    return results, [_note(len(errors), errors[0])] if errors else []


def needs_second_look(entry: Entry, row: ImageRow) -> bool:
    """Another setting's scale waits for `--resume`, since it may concern every photo."""
    codes = {x.code for x in row.reasons}
    is_resized = OTHER_SCALE in codes and entry.count and row.quadrat != entry.count.quadrat
    return bool(is_resized or codes & {NOT_LOOKED_AT, NO_AREA})


def _again(task: PhotoTask, earlier: Counted) -> Counted | str:
    """It stays the same picture, and keeps the frame that it has without edits."""
    if not isinstance(count := task.count(), Counted):
        return count.error
    own = earlier.own_quadrat or (None if task.quadrat else count.quadrat)
    return msgspec.structs.replace(
        count, photo=earlier.photo, thumbnail=earlier.thumbnail, again=True, first_quadrat=own
    )


def _same_counter(results: CountResults) -> HeadCounter:
    """Two models' counts never stand side by side."""
    library = results.library
    counter = counter_for(library.options, results.whereabouts, "auto")
    if not library.call or model_used(counter).settings != library.call.model.settings:
        bundled = library.call and library.call.model.bundled
        advice = (
            "Resume the count, which counts all with it."
            if bundled
            else "Put its earlier file back, or count everything again."
        )
        raise UserError(f"The model has changed since. {advice}")
    return counter


def _note(photos: int, cause: str) -> str:
    return f"Photos that must be counted again, but could not be: {photos:,}. {cause}"
