"""Writing a count's tables and report. It needs no model, and photos only for pictures."""

import hashlib
from dataclasses import replace
from pathlib import Path

from wheatdet.counting.rows import ImageRow
from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.jobs.counting import clues
from wheatdet.jobs.parallel import thread_map
from wheatdet.outputs.folder import OutputFolder
from wheatdet.reports import count_tables, overlays
from wheatdet.reports.breedbase import breedbase_files
from wheatdet.reports.count_page import count_page
from wheatdet.reports.workbook import write_workbook
from wheatdet.results.count_results import CountResults
from wheatdet.results.state import JOB, PUBLISHED, STATE
from wheatdet.results.summary import Summary
from wheatdet.trials.layouts.plot_files import LayoutOptions, is_layout, read_layout
from wheatdet.trials.listed import match_listed


def output_names(plots: bool, quadrats: bool) -> list[str]:
    tables = ["counts.csv", *["plots.csv", "results.xlsx"] * plots, *["quadrats.csv"] * quadrats]
    return [*tables, "report.html", STATE]


def run_report(
    root: Path,
    plots: Path | None = None,
    options: LayoutOptions | None = None,
    with_overlays: bool = False,
    strict: bool = True,
) -> Summary:
    """Unless `strict`, an edited table is no obstacle: the new one goes beside it."""
    results, options = CountResults.open(root), options or LayoutOptions()
    saved, state = results.job, results.state
    if plots is None and state.layout and saved.options.get("plots"):
        # The file may have been mended since. If it is gone, the stored copy serves.
        earlier = {x: saved.options.get(x) for x in vars(options)}
        if (known := saved.locate(root, saved.options["plots"])).is_file() and strict:
            plots, options = (
                known,
                LayoutOptions(**{x: y or earlier[x] for x, y in vars(options).items()}),
            )
    if options.given() and not plots:
        raise UserError(f"{options.given()[0]} is about a layout, so it needs one as --plots.")
    if plots and (not is_layout(plots) or any(x.raster for x in state.plots)):
        raise UserError(
            "A mosaic is read only where its plots are, so other polygons need a new count."
        )
    names = output_names(bool(plots or state.layout or state.plots), bool(results.quadrat))
    with OutputFolder(root, "count", names * strict, filter(None, [plots])) as out:
        if plots:
            results = _with_layout(results, plots, options, out)
        summary = publish(results, out, with_overlays or bool(saved.options.get("overlays")))
        if any(x.raster for x in summary.plots) and (root / "results.gpkg").is_file():
            from wheatdet.reports.geopackage import update_plots

            with out.writing("results.gpkg") as path:
                update_plots(root / "results.gpkg", summary.plots, path)
        return replace(summary, notes=list(dict.fromkeys([*summary.notes, *out.notes])))


def publish(results: CountResults, out: OutputFolder, with_overlays: bool) -> Summary:
    last_edit, summary, state = results.corrections.last, results.summary(), results.state
    intervals = any(x.interval for x in state.images) or bool(state.spread)
    placed = bool(state.layout) or any(x.given_date for x in state.images)
    out.write("counts.csv", count_tables.count_lines(summary.images, intervals, True, placed))
    if results.quadrat:
        out.write("quadrats.csv", count_tables.quadrat_lines(summary.images))
    if with_overlays:
        summary.notes.extend(_write_overlays(results, summary, out))
    if summary.plots:
        out.write("plots.csv", count_tables.plot_lines(summary.plots, intervals))
        files, notes = breedbase_files(summary.plots, summary.id_column)
        summary.notes.extend(notes)
        for name, content in files.items():
            out.write(name, content)
        with out.writing("results.xlsx") as path:
            write_workbook(summary, state, intervals, path)
    out.clear(keep=[x for x in out.owned if x in out.written or not x.startswith("breedbase/")])
    summary.notes[:0] = out.notes
    out.write("report.html", count_page(summary, results))
    text = state.to_json()  # an open app reads it all again whenever it is written
    if not (out.root / STATE).is_file() or (out.root / STATE).read_text() != text:
        out.write(STATE, text)
    out.write(PUBLISHED, str(last_edit))
    return summary


def _with_layout(
    results: CountResults, path: Path, options: LayoutOptions, out: OutputFolder
) -> CountResults:
    layout, saved, state = read_layout(path, options), results.job, results.state
    files = list(dict.fromkeys(x.path for x in state.images))
    then, now = (
        {file: x.scale for file, x in match_listed(own, files)[0].items() if x.scale} if own else {}
        for own in (state.layout, layout)
    )
    if not now.items() <= then.items():
        raise UserError(f"{path} changes the photos' scale, which needs a count: use --resume.")
    roots, journal = saved.options.get("paths", []), results.journal.open(out)
    images, matches = clues.with_codes(
        layout, state.images, roots, journal, lambda x: saved.locate(results.root, x)
    )
    notes = [x for x in state.notes if not x.startswith("The plots are as")]
    saved = replace(
        saved, options=saved.options | vars(options) | {"plots": saved.as_typed(results.root, path)}
    )
    clues.require_matches(layout, images, matches)
    out.write(JOB, saved.to_json())
    state = replace(state, images=images, plots=[], layout=layout, notes=notes, matches=matches)
    (new := CountResults(results.root, state, saved)).journal = journal
    return new


def _write_overlays(results: CountResults, summary: Summary, out: OutputFolder) -> list[str]:
    """Only those that are missing or out of date. Returns notes for the user."""
    pairs = [
        x for x in zip(results.state.images, summary.images, strict=True) if not x[0].is_mosaic
    ]
    names, (edits, _) = overlays.overlay_names([x.path for x, _ in pairs]), results.edits()
    journal, todo = results.journal.open(out), []
    for name, (row, now) in zip(names, pairs, strict=True):
        own = [x.number for x in edits.get(results.subject_of(row), [])]
        mark = hashlib.sha256(ascii((row.record, own)).encode()).hexdigest()[:16]
        if row.record and not (journal.value(name) == mark and (out.root / name).exists()):
            todo.append((name, mark, row, now))

    def draw(task: tuple[str, str, ImageRow, ImageRow]) -> str:
        name, _, row, now = task
        try:
            source, boxes = results.picture(row), results.marks(row).boxes
            with out.writing(name) as draft:
                overlays.save_overlay(source, boxes, now, draft)
        except UserError as error:
            return str(error)
        return ""

    errors = []
    for error, (name, mark, *_) in zip(
        thread_map(draw, todo, min(usable_cores(), 4), "Drawing"), todo, strict=True
    ):
        if error:
            errors.append(error)
        else:
            journal.add(name, {"value": mark})
    return [f"{len(errors)} overlays could not be drawn. {errors[0]}"] if errors else []
