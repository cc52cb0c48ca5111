"""The files that list the model's own heads: `detections.csv`, and a submission."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from wheatdet.counting.counter import inside
from wheatdet.data.boxes import Detections
from wheatdet.outputs.folder import OutputFolder
from wheatdet.reports import count_tables, submissions
from wheatdet.results.count_results import CountResults, Published
from wheatdet.results.library import Entry, Library
from wheatdet.results.records import Counted
from wheatdet.results.walk_rows import Joined, Picture
from wheatdet.results.whereabouts import Whereabouts


def prepared_submission(library: Library, where: Whereabouts) -> submissions.Submission | None:
    options = library.options
    template = where.path_of(options.template) if options.template else None
    images = (x for x in library.entries if not x.successors and x.seen.kind != "video")
    files = list(map(_path, images)) if options.submission else []
    classes = library.call.model.classes if library.call else ()
    return submissions.prepare(options.submission, template, files, classes)


def write_head_files(
    results: CountResults, out: OutputFolder, before: Published, now: Published
) -> list[str]:
    """The model's own, so most reports leave them as they are. Returns the files' names."""
    options, counted = (
        results.library.options,
        [(x, x.count) for x in results.summary().by_entry if x.count],
    )
    own = [(x.seen.name, y.photo, y.series, y.tally.figures.heads, y.scale) for x, y in counted]
    frames = [y.quadrat for _, y in counted if y.again]
    now.heads = Published.mark(own, options.submission, options.template, *frames)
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


def _path(entry: Entry) -> Path:
    return Path(entry.seen.name.partition("#page=")[0])
