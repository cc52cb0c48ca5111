"""`wheatdet report`: take in another layout or scale, and write everything again."""

from pathlib import Path

from wheatdet.errors import UserError
from wheatdet.jobs.counting import clues, layouts
from wheatdet.jobs.counting.edited_quadrats import EditedQuadrats
from wheatdet.jobs.counting.ground_counts import new_ground_counts
from wheatdet.jobs.counting.kept_rows import with_kept_rows
from wheatdet.jobs.counting.publish import publish, results_folder, table_names
from wheatdet.jobs.counting.request import check_options
from wheatdet.jobs.counting.second_look import with_second_looks
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Entry, Library
from wheatdet.results.migrations.opening import adopt
from wheatdet.results.options import Options
from wheatdet.results.records import Record
from wheatdet.results.summary import Summary
from wheatdet.results.targets import newly_bound

_STOPPED = "A count that was adding to these results was stopped."


def run_report(
    root: Path, given: Options | None = None, strict: bool = True, reread: bool = True
) -> Summary:
    """Unless `strict`, an edited table is no obstacle: the new one goes beside it.

    Unless `reread`, the layout stays as it was last read.
    """
    results, given = CountResults.open(root), given or Options()
    log, library, where = results.log, results.library, results.whereabouts
    check_options(given)
    records: list[Record] = []
    if not log.is_finished and given != Options():
        raise UserError(f"{_STOPPED} Finish it first, with --resume.", "stopped")
    notes = [f"{_STOPPED} Its photos are not in these tables: finish it with --resume."]
    if log.is_finished and not (reread or layouts.is_as_stored(library, where)):
        notes = []
    elif log.is_finished:
        try:
            records, library, notes = changes(results, given)
            if ears := new_ground_counts(library, where, bool(given.ground_counts)):
                library = Library([*log.records(), *(records := [*records, *ears])])
        except UserError as error:
            if strict or given != Options():
                raise
            notes = [f"The layout and the ground counts are as they were last read. {error}"]
    edited, files = EditedQuadrats(log), (library.options.plots, library.options.ground_counts)
    inputs = [y for x in files if x for y in layouts.layout_files(where.path_of(x))]
    with results_folder(
        root, table_names(library) if strict else [], inputs, None, edited.names
    ) as out:
        log.require_unchanged()
        log.mend_blobs()
        adopt(log)
        edited.take_in()
        if records:
            log.add(*records, flush=True)
        results, more = with_second_looks(CountResults(log, library, results.corrections))
        return publish(results, out, [*notes, *more, *(_scale_notes(results) if records else [])])


def changes(results: CountResults, given: Options) -> tuple[list[Record], Library, list[str]]:
    """The records that the options would add, the library with them, and notes."""
    saved, where = results.library, results.whereabouts
    options = saved.options.updated(where.storing(given))
    read, options, notes = layouts.layout_now(saved, where, options, given)
    records: list[Record] = [x for x in [where.settings(options)] if x != saved.settings]

    def is_given(entry: Entry) -> bool:
        return not (entry.gone or ((x := saved.matches[entry].listed) and x.photo))

    records += newly_bound(saved, results.corrections.edits)
    if read and read is not saved.layout_read:
        read = with_kept_rows(read, saved, saved, where, is_given)
    if is_new := read != saved.layout_read:
        assert read
        if read.shapes and not any(x.mosaic for x in saved.counts.values()):
            raise UserError(
                "A mosaic is read only where its plots are, so polygons need a new count.",
                "other_polygons",
            )
        records.append(clues.with_columns_chosen(read, saved))
    if not records:
        return records, saved, notes
    library = Library([*results.log.records(), *records])
    if is_new and library.matcher:
        if codes := clues.codes_of(library, lambda x: where.file_of(x.seen)):
            library = Library([*results.log.records(), *(records := [*records, *codes])])
        clues.require_matches(library)
    library.require_usable_scale()
    if any(x.count and not x.count.size and _is_rescaled(x, library) for x in library.entries):
        raise UserError("0.1.0 stored too little to change the scale. Count again.")
    return records, library, notes


def _is_rescaled(entry: Entry, library: Library) -> bool:
    return bool(entry.count and entry.count.given != library.ground_of(entry))


def _scale_notes(results: CountResults) -> list[str]:
    rows = results.summary().by_entry.items()
    photos = sum(bool(row.area_m2) and _is_rescaled(x, results.library) for x, row in rows)
    note = (
        f"Pictures whose areas follow the new scale, but that were counted at another: {photos:,}. "
        "`count --resume` counts them again."
    )
    return [note] if photos else []
