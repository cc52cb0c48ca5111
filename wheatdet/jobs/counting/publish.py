"""Writing a count's tables and report. It needs no model, and photos only for pictures."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from wheatdet.counting.counter import inside
from wheatdet.data.boxes import Detections
from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.jobs.inputs import describe
from wheatdet.jobs.parallel import thread_map
from wheatdet.outputs.folder import OutputFolder
from wheatdet.outputs.ledger import JOURNAL
from wheatdet.reports import count_tables, overlays, submissions
from wheatdet.reports.attention import figure_of
from wheatdet.reports.breedbase import breedbase_files
from wheatdet.reports.columns import image_columns
from wheatdet.reports.count_page import count_page
from wheatdet.reports.genotype_tables import genotype_tables
from wheatdet.reports.method import describe_method
from wheatdet.reports.walk_picture import walk_picture
from wheatdet.reports.workbook import write_workbook
from wheatdet.results.count_results import PUBLISHED, CountResults, Published
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.migrations.unrecorded import recognise
from wheatdet.results.records import Counted
from wheatdet.results.summary import Summary
from wheatdet.results.walk_rows import Joined, Picture
from wheatdet.results.whereabouts import Whereabouts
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
    drawn = _overlay_names(library).values() if library.options.overlays else []
    return [*table_names(library), "detections.csv", *(x for x, y in optional.items() if y), *drawn]


def prepared_submission(library: Library, where: Whereabouts) -> submissions.Submission | None:
    options = library.options
    template = where.path_of(options.template) if options.template else None
    images = (x for x in library.entries if not x.successors and x.seen.kind != "video")
    files = list(map(_path, images)) if options.submission else []
    classes = library.call.model.classes if library.call else ()
    return submissions.prepare(options.submission, template, files, classes)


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
    lasting, kept = [*describe(skipped), *summary.notes], _write_heads(results, out, before, now)
    out.write("counts.csv", count_tables.count_lines(image_columns(summary), summary.images))
    if skipped:
        out.write("skipped.csv", count_tables.skipped_lines(skipped))
    if library.options.quadrat_m:
        out.write("quadrats.csv", count_tables.quadrat_lines(summary.images))
    visits = analyse(summary.plots, figure_of(summary)[1])
    if summary.plots:
        sites: list[str] = library.layout.site_columns if library.layout else []
        for name, rows in genotype_tables(summary, visits, sites).items():
            out.write(f"{name}.csv", count_tables.table_lines(rows))
        out.write("plots.csv", count_tables.plot_lines(summary))
        files, more = breedbase_files(summary.plots, library.layout)
        lasting += more
        for name, content in files.items():
            out.write(name, content)
        with out.writing("results.xlsx") as path:
            analysis = genotype_tables(summary, visits, sites, in_full=True)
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
    errors = _write_overlays(results, out, before, now) if library.options.overlays else []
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


def _write_heads(
    results: CountResults, out: OutputFolder, before: Published, now: Published
) -> list[str]:
    """The model's own, so most reports leave them as they are. Returns the files' names."""
    options, counted = (
        results.library.options,
        [(x, x.count) for x in results.summary().by_entry if x.count],
    )
    own = [(x.seen.name, y.photo, y.series, y.tally.figures.heads, y.scale) for x, y in counted]
    frames = [y.quadrat for _, y in counted if y.again]
    now.heads = _mark(own, options.submission, options.template, *frames)
    names = [
        "detections.csv",
        *filter(None, [submissions.FILE_NAMES.get(options.submission or "")]),
    ]
    if now.heads != before.heads or not all((out.root / x).exists() for x in names):
        with out.writing(names[0]) as path:
            own_heads = [y for x in counted for y in _pictures_of(results.library, *x)]
            classes = results.summary().classes
            count_tables.write_detections(
                path, [x for x, _ in own_heads], (x() for _, x in own_heads), classes
            )
        if submission := prepared_submission(results.library, results.whereabouts):
            with out.writing(names[1]) as path:
                submission.write(
                    ((_path(x), _model_heads(y)) for x, y in counted if not y.film), path
                )
    return names


def _pictures_of(
    library: Library, entry: Entry, count: Counted
) -> list[tuple[str, Callable[[], Detections]]]:
    """The names in `detections.csv`, each with the means to read its heads."""
    if not count.film:
        return [(entry.seen.name, partial(_model_heads, count))]
    frames = library.frames_of(entry)
    video = Joined(
        tuple(Picture(x, y.given, None) for x, y in zip(frames, count.pictures, strict=True))
    )

    def heads(frame: int) -> Detections:
        own, part = video.walk.pieces[frame].heads, video.walk.parts[frame]
        assert part
        return own[part.holds_heads(own.boxes)]

    return [(x.name, partial(heads, n)) for n, x in enumerate(frames)]


def _model_heads(count: Counted) -> Detections:
    return inside(
        count.tally.detections.heads, count.quadrat if count.tally.figures.area_m2 else None
    )


def _write_overlays(
    results: CountResults, out: OutputFolder, before: Published, now: Published
) -> list[str]:
    """Only those that are missing or out of date. Returns notes for the user."""
    rows, classes, todo = results.summary().by_entry, results.summary().classes, []
    names = {x: y for x, y in _overlay_names(results.library).items() if x.count and x in rows}
    videos, edits = results.summary().videos, results.edits()
    photos = results.heads(Subject(x) for x in names if x not in videos)
    for entry, name in names.items():
        assert entry.count
        row, heads = rows[entry], None if entry in videos else next(photos)
        if heads is None:
            own = [len(edits.get(x, ())) for x in videos[entry].subjects]
            mark = _mark(entry.count.photo, entry.count.series, entry.count.scale, own)
        else:
            drawn = (entry.count.photo, heads.boxes.tobytes(), row.quadrat, bool(row.area_m2))
            mark = _mark(*drawn, *heads.class_names(), *row.crop)
        now.overlays[name] = before.overlays.get(name, "") if (out.root / name).exists() else ""
        todo += [] if now.overlays[name] == mark else [(name, mark, entry, heads)]

    def draw(index: int) -> str:
        name, mark, entry, heads = todo[index]
        try:
            if heads is None:
                image = walk_picture(results, videos[entry])[0]
            else:
                image = overlays.overlay(
                    results.picture(Subject(entry)), heads, rows[entry], classes
                )
            with out.writing(name) as draft:
                image.save(draft, "JPEG", quality=88)
        except UserError as error:
            return str(error)
        now.overlays[name] = mark
        return ""

    errors = [*filter(None, thread_map(draw, range(len(todo)), min(usable_cores(), 4), "Drawing"))]
    return [f"{len(errors)} overlays could not be drawn anew. {errors[0]}"] if errors else []


def _overlay_names(library: Library) -> dict[Entry, str]:
    """By arrival, so that a photo's overlay keeps its name after the photo has been archived."""
    photos = sorted(
        (x for x in library.entries if x.seen.kind != "mosaic"), key=lambda x: x.arrival
    )
    paths = [Path(x.sightings[-1].path) for x in photos]
    return dict(zip(photos, overlays.overlay_names(paths), strict=True))


def _path(entry: Entry) -> Path:
    return Path(entry.seen.name.partition("#page=")[0])


def _mark(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
