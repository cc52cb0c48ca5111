"""Every figure and every reason, as one pure function of the records and the edits."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from wheatdet.counting.figures import Figures
from wheatdet.counting.review.crosschecks import PhotoStats, scale_doubts
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.review.trust import job_warning
from wheatdet.data.boxes import as_boxes
from wheatdet.memory import in_bulk
from wheatdet.results import corrections
from wheatdet.results.corrections import Edit, standing
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.mosaic_rows import mosaic_rows
from wheatdet.results.replay import CorrectedBoxes, replay
from wheatdet.results.revision import NOT_LOOKED_AT, Revised, class_called, revise
from wheatdet.results.standings import Standing, standings
from wheatdet.results.summary import Summary
from wheatdet.results.targets import edits_by_subject
from wheatdet.results.walk_rows import Joined, joined_plot, pictures_of, revised_video, video_rows
from wheatdet.trials.ears import with_ears
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.plot_rows import plot_rows
from wheatdet.trials.pooling import Member
from wheatdet.trials.rows import ImageRow, PlotRow


@in_bulk()
def summarise(library: Library, edits: Sequence[Edit]) -> Summary:
    assert library.call
    own, unplaced = edits_by_subject(library, edits)
    marks = {x: marks_of(x, tuple(its)) for x, its in own.items()}
    photos, layout, spread = standings(library, marks), library.layout, library.call.model.spread
    filmed = (x.entry for x in photos if x.entry.count and x.entry.count.film)
    videos = {x: Joined(pictures_of(library, x, marks)) for x in filmed}
    revised = [
        revised_video(library, videos[x.entry])
        if x.entry in videos
        else _revised(library, x, marks.get(Subject(x.entry)))
        for x in photos
    ]
    doubts = _scale_doubts(library, photos, revised)

    images: dict[Entry, ImageRow] = {}
    rows: dict[Subject, ImageRow | PlotRow] = {}
    plots: list[PlotRow] = []
    for photo, now in zip(photos, revised, strict=True):
        row, doubt = _image_row(library, photo, now, doubts.get(photo)), doubts.get(photo)
        if layout and layout.kind == "polygons" and photo.entry.seen.kind == "mosaic":
            row, regions = mosaic_rows(library, photo.entry, row, marks, doubt)
            plots += regions.values()
            rows |= regions if photo.entry.count and regions else {Subject(photo.entry): row}
        elif video := videos.get(photo.entry):
            row, frames = video_rows(video, row)
            rows |= {Subject(photo.entry): row, **frames}
        else:
            rows[Subject(photo.entry)] = row
        images[photo.entry] = row

    notes, without = [*layout.notes] if layout else [], list[Path]()
    walks, shares = dict(videos), dict[ImageRow, Figures]()
    if layout and library.matcher:
        members = [
            Member(images[x.entry], x.match, x.entry.history, x.entry.arrival, bool(x.marks.plot))
            for x in photos
        ]
        plots, more = plot_rows(layout, members, spread)
        notes += more
        entry_of = {row: entry for entry, row in images.items()}
        for place, plot in enumerate(plots):
            entries = [entry_of[x] for x in plot.photos] if plot.photos[1:] else []
            if entries and (found := joined_plot(library, plot, entries, marks, spread)):
                plots[place], joined, more_shares = found
                walks |= dict.fromkeys(entries, joined)
                shares |= more_shares
        rest = (x.row for x in members if x.match.plot is None)
        without = [x.path for x in rest if not (x.excluded or x.duplicate_of)]
    elif library.kept_plots:
        plots = _kept_plots(library)
        notes.append(
            "The plots are as 0.1.0 left them. Give the layout for corrections to reach them."
        )
    ear_lines = None
    if library.ears:
        plots, ear_lines, more = with_ears(plots, library.ears.counts)
        notes += [*more, *library.ears.notes]
    unplaced += [x.entry.seen.name for x in own if x.entry not in images and standing(own[x])]
    if unplaced:
        notes.append(
            f"{corrections.NAME} has edits of {len(set(unplaced))} images that are not in this "
            f"count or have changed, or of boxes outside them, such as {unplaced[0]}. They are "
            "kept, but not applied."
        )
    classes = library.call.model.classes
    given = ((x, name) for x, its in marks.items() for name in its.classes_given)
    if lost := [x.name for x, name in given if not class_called(name, classes)]:
        notes.append(
            f"{corrections.NAME} gives {len(lost)} classes that are not applied, such as one in "
            f"{lost[0]}. Each needs a head's box, and one of the model's classes: "
            f"{', '.join(classes) or 'it has none'}."
        )
    tallies = (x.count.tally for x, y in images.items() if x.count and y.heads and not y.checked)
    unsure = np.array([x.confidence for x in tallies if x.confidence is not None])
    intervals = bool(spread) or any(x.figures and x.figures.interval for x in images.values())
    placed = bool(library.matcher) or any(x.entry.date or x.marks.date for x in photos)
    warning = "" if spread else job_warning(unsure)
    return Summary(
        images,
        rows,
        plots,
        without,
        notes,
        warning,
        intervals,
        placed,
        classes,
        walks,
        videos,
        shares,
        ear_lines,
        layout.site_columns if layout else (),
    )


@lru_cache(20_000)  # the page asks again after each edit
def marks_of(subject: Subject, edits: tuple[Edit, ...]) -> CorrectedBoxes:
    tally = subject.tally
    return replay(tally.detections.heads.boxes if tally else as_boxes([]), edits)


def _revised(library: Library, photo: Standing, marks: CorrectedBoxes | None) -> Revised | None:
    entry = photo.entry
    corners = library.corners.get(library.identity(entry.seen.photo))
    spread = library.call.model.spread if library.call else None
    return revise(Subject(entry), library.ground_of(entry), corners, marks, spread)


def _scale_doubts(
    library: Library, photos: Sequence[Standing], revised: Sequence[Revised | None]
) -> Mapping[Standing, Reason]:
    """After the edits, so that no edit clears one by the way. A copy has no say."""
    stats = {}
    for photo, now in zip(photos, revised, strict=True):
        entry, plot = photo.entry, photo.match.plot
        if now and now.gsd_mm and entry.count and (fitting := entry.count.tally.fitting_gsd_mm):
            visit = entry if entry.count.mosaic else (library.plot_key(plot).site, photo.match.date)
            heads = 0 if photo.excluded or photo.duplicate_of else now.figures.model_heads
            ground, size = library.ground_of(entry), entry.count.size or (1, 1)
            stats[photo] = PhotoStats(heads, now.gsd_mm / fitting, ground, size, now.reasons, visit)
    judged = list(stats)
    return {judged[index]: x for index, x in scale_doubts(list(stats.values())).items()}


def _image_row(
    library: Library, photo: Standing, now: Revised | None, doubt: Reason | None
) -> ImageRow:
    entry, match = photo.entry, photo.match
    error = entry.failure.error if entry.failure else f"{entry.seen.name} was not counted"
    reasons = [None if now else because("unreadable", error), *photo.reasons, match.reason]
    reasons += [None if photo.duplicate_of else doubt, *(now.reasons if now else ())]
    return ImageRow(
        name=entry.seen.name,
        figures=now.figures if now else None,
        reasons=tuple(filter(None, reasons)),
        checked=bool(now and now.checked) and because(NOT_LOOKED_AT) not in reasons,
        excluded=photo.excluded,
        date=match.date,
        scale=entry.count.scale if entry.count else None,
        gsd_mm=now.gsd_mm if now else None,
        quadrat=now.quadrat if now else None,
        duplicate_of=photo.duplicate_of,
        plot=library.plot_key(match.plot).label,
        crop=now.crop if now else (),
    )


def _kept_plots(library: Library) -> list[PlotRow]:
    return [
        PlotRow(key=PlotKey("", next(iter(x.attributes.values()))), **msgspec.structs.asdict(x))
        for x in library.kept_plots
    ]
