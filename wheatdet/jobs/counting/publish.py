"""Writing a count's tables and report. It needs no model, and photos only for pictures."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from wheatdet.files import replacing
from wheatdet.jobs.counting.head_files import write_head_files
from wheatdet.jobs.counting.overlay_files import overlay_files, write_overlays
from wheatdet.jobs.inputs import describe
from wheatdet.outputs.folder import OutputFolder
from wheatdet.outputs.ledger import JOURNAL
from wheatdet.reports import count_tables, submissions
from wheatdet.reports.attention import figure_of
from wheatdet.reports.breedbase import breedbase_files
from wheatdet.reports.columns import image_columns
from wheatdet.reports.count_page import count_page
from wheatdet.reports.genotype_tables import as_in_csv, genotype_tables
from wheatdet.reports.method import describe_method
from wheatdet.reports.workbook import write_workbook
from wheatdet.results.count_results import PUBLISHED, CountResults, Published
from wheatdet.results.library import Library
from wheatdet.results.migrations.unrecorded import recognise
from wheatdet.results.summary import Summary
from wheatdet.trials.genotypes import analyse


def results_folder(
    root: Path,
    names: Iterable[str],
    inputs: Iterable[Path],
    advice: str | None = None,
    continued: Collection[str] = (),
) -> OutputFolder:
    earlier = recognise(root, "count")
    return OutputFolder(
        root, "count", names, inputs, advice, 0, continued, earlier, JOURNAL
    ).check()


def table_names(library: Library) -> list[str]:
    plots = ["plots.csv", "results.xlsx"] if library.layout or library.kept_plots else []
    return [
        "counts.csv",
        *plots,
        *(["quadrats.csv"] if library.options.quadrat_m else []),
        "report.html",
    ]


def output_names(library: Library) -> list[str]:
    optional = {
        "skipped.csv": library.call and library.call.skipped,
        "results.gpkg": any(x.seen.kind == "mosaic" for x in library.entries),
        submissions.FILE_NAMES.get(
            library.options.submission or "", ""
        ): library.options.submission,
    }
    drawn = overlay_files(library).values() if library.options.overlays else []
    return [*table_names(library), "detections.csv", *(x for x, y in optional.items() if y), *drawn]


def publish(
    results: CountResults, out: OutputFolder, notes: Sequence[str], anew: bool = False
) -> Summary:
    """`notes` are about this call, and go into no file. `anew` clears an earlier count's."""
    library, summary = results.library, results.summary()
    assert library.call
    if (compared := library.overlaps.unsaved) and results.log.is_finished:
        results.remember(compared)
    before, now = Published.read(results.root), Published(results.version)
    skipped = dict(sorted(library.call.skipped.values()))
    lasting = [*describe(skipped), *summary.notes]
    kept = write_head_files(results, out, before, now)
    out.write("counts.csv", count_tables.count_lines(image_columns(summary), summary.images))
    if skipped:
        out.write("skipped.csv", count_tables.skipped_lines(skipped))
    if library.options.quadrat_m:
        out.write("quadrats.csv", count_tables.quadrat_lines(summary.images))
    visits = analyse(summary.plots, figure_of(summary)[1])
    if summary.plots:
        analysis = genotype_tables(summary, visits)
        for name, rows in analysis.items():
            out.write(f"{name}.csv", count_tables.table_lines(as_in_csv(name, rows)))
        out.write("plots.csv", count_tables.plot_lines(summary))
        files, more = breedbase_files(summary.plots, library.layout)
        lasting += more
        for name, content in files.items():
            out.write(name, content)
        with out.writing("results.xlsx") as path:
            write_workbook(summary, describe_method(library), lasting, analysis, path)
    mosaics = [x.count.mosaic for x in summary.by_entry if x.count and x.count.mosaic]
    if before.tables == now.tables and not before.beside and (out.root / "results.gpkg").exists():
        kept.append("results.gpkg")
    elif mosaics and all(x.crs for x in mosaics):
        from wheatdet.reports.geopackage import write_geopackage

        with out.writing("results.gpkg") as path:
            write_geopackage(results, path)
    elif not anew:  # an earlier release's, which stored too little to write it again
        kept.append("results.gpkg")
    errors = write_overlays(results, out, before, now) if library.options.overlays else []
    if library.options.overlays is None and not anew:
        kept += [x for x in out.owned if x.startswith(("overlays/", "submission", "coco_results"))]
    out.write("report.html", count_page(results, visits, lasting))
    own = (x for x in out.owned if x.startswith(JOURNAL))
    out.clear(keep={*kept, *now.overlays, *out.written, *out.written.values(), *own})
    now.beside = {x: y for x, y in out.written.items() if x != y}
    with replacing(results.root / PUBLISHED) as draft:
        draft.write_text(json.dumps(msgspec.to_builtins(now)))
    damage = filter(None, [results.log.damage])
    return replace(summary, notes=[*damage, *notes, *out.notes, *errors, *lasting])
