"""One edit of a photo or a mosaic's plot: checked against how things stand now, then saved."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.data.boxes import Detections, as_boxes, clip
from wheatdet.data.images.resampling import Window
from wheatdet.errors import UserError
from wheatdet.results.corrections import Corrections, Step, standing
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.revision import corrected, counted
from wheatdet.results.targets import ONLY_THIS_COPY, WHOLE_PICTURE, target_of
from wheatdet.trials.dates import past_day
from wheatdet.walks.parts import Ground, Part

_EXACTLY = 0.9  # IoU; positions are saved rounded
_LEAST_CROP = 0.01  # of the picture
_CHANGED = (
    "This picture was counted again, or changed in another window, so that was not saved. "
    "Look at it again."
)

Action = Literal[
    "add", "remove", "move", "frame", "plot", "date", "check", "uncheck", "exclude", "include",
    "distinct", "undo", "class", "crop",
]  # fmt: skip


class Version(NamedTuple):
    """How a picture stood when a person looked at it."""

    boxes: int  # a mark of the model's boxes, which a recount changes
    edits: int  # each edit adds one


@dataclass(frozen=True)
class Change:
    """Positions are in the pixels of `detections.csv`."""

    action: Action
    box: Sequence[float] = ()
    to: Sequence[float] = ()  # where a box moves; or eight for a frame, and for each area of crop
    plot: str = ""
    version: Version | None = None
    date: str = ""
    class_name: str = ""


def version_of(results: CountResults, subject: Subject) -> Version:
    boxes = subject.tally.detections.heads.boxes.tobytes() if subject.tally else b""
    return Version(zlib.crc32(boxes), len(results.edits().get(subject, [])))


def edit(results: CountResults, subject: Subject, change: Change) -> None:
    with results.corrections.editing():
        results.corrections.add(
            target_of(results.library, subject), _steps(results, subject, change)
        )


def place_ahead(root: Path, library: Library, moves: Mapping[str, str]) -> None:
    """Give photos their plots, by name, before they are counted: a stop must not lose that."""
    entries = [x for x in library.entries if x.seen.name in moves and not x.gone]
    steps = [_moved(library, x, moves[x.seen.name]) for x in entries]
    corrections = Corrections(root)
    for entry, step in zip(entries, steps, strict=True):
        corrections.add(target_of(library, Subject(entry)), [step])


def _moved(library: Library, entry: Entry, plot: str) -> Step:
    if not library.matcher:
        raise UserError("A photo can be moved only where the count has a layout.")
    if plot and library.matcher.plot_named(plot, entry.history) is None:
        raise UserError(f"The layout has no plot {plot}.")
    return Step("plot", value=plot)


def _steps(results: CountResults, subject: Subject, change: Change) -> list[Step]:
    action, edits = change.action, results.edits().get(subject, [])
    if change.version not in (None, version_of(results, subject)):
        raise UserError(_CHANGED)
    if action == "undo":
        if not (left := standing(edits)):
            raise UserError("There is nothing to undo in this picture.")
        return [Step("undo", value=str(left[-1].number))]
    if subject.frame is not None and action in ("plot", "date", "distinct"):
        raise UserError("That is said of the whole video, and not of one frame.")
    if action in ("exclude", "include"):
        row = results.summary().by_entry.get(subject.entry)
        is_copy = row and row.duplicate_of and subject == Subject(subject.entry)
        return [Step(action, value=ONLY_THIS_COPY if is_copy else WHOLE_PICTURE)]
    if action in ("uncheck", "distinct"):
        return [Step(action)]
    if action == "date":
        if not (date := past_day(change.date)) or subject.region is not None:
            raise UserError("A photo's date is a day up to today, as year-month-day.")
        return [Step("date", value=date)]
    if action == "plot":
        return [_moved(results.library, subject.entry, change.plot)]
    if not subject.tally:
        raise UserError("Nothing was counted here, so there is nothing to correct.")
    if action == "crop":
        return _crop(subject, change.to)
    if action == "frame":
        if not has_quadrat(results.library, subject) or len(change.to) != 8:
            raise UserError("A frame has four corners, and needs a count with the frame's size.")
        try:
            return [Step("corner", x) for x in Quadrat.of_user(np.array(change.to, float)).corners]
        except UserError:
            raise UserError(
                "Those corners do not make a frame: one is inside, or in line."
            ) from None
    marks, known = results.marks(subject), subject.tally.detections.classes
    classes = corrected(subject.tally, marks).class_names() if known else []
    if action == "check":
        return marks.snapshot(_ground_shown(results, subject), classes)
    if action == "add":
        return [marks.step("add", _placed(results, subject, change.box))]
    if len(change.box) != 4 or not marks.overlap(change.box).max(initial=0) >= _EXACTLY:
        raise UserError(_CHANGED)
    box = marks.boxes[head := marks.overlap(change.box).argmax()].tolist()
    if action == "class":
        if change.class_name not in known:
            raise UserError(f"The model has no class {change.class_name}.")
        return [Step("class", box, change.class_name)]
    steps = [marks.step("remove", box)]
    if action == "move":
        steps.append(marks.step("add", box := _placed(results, subject, change.to)))
        steps += [Step("class", box, classes[head])] if classes else []
    return steps


def has_quadrat(library: Library, subject: Subject) -> bool:
    return subject.entry.seen.kind != "video" and bool(library.ground_of(subject.entry).quadrat_m)


def can_mark_crop(subject: Subject) -> bool:
    """A mosaic's crop is its plots' polygons, and 0.1.0 stored no photo's size."""
    return bool((count := subject.counted) and count.size and not count.mosaic)


def _crop(subject: Subject, corners: Sequence[float]) -> list[Step]:
    """All its areas, in the place of those that were marked before."""
    if (
        not (can_mark_crop(subject) and subject.counted and subject.counted.size)
        or len(corners) % 8
    ):
        raise UserError("An area of crop has four corners, in a photo or a video's frame.")
    try:
        areas = [Quadrat.of_user(x).corners for x in np.reshape(corners, (-1, 8))]
    except UserError:
        raise UserError("Those corners make no area: one is inside, or in line.") from None
    if any(Part(Ground.of((0, 0, *subject.counted.size), [x])).share < _LEAST_CROP for x in areas):
        raise UserError("That area holds next to nothing of the picture.")
    steps = [Step("crop", y, f"area {n}") for n, x in enumerate(areas, 1) for y in x]
    return steps or [Step("uncrop")]


def _ground_shown(results: CountResults, subject: Subject) -> Window | None:
    row, count = results.summary().by_entry.get(subject.entry), subject.counted
    if row and row.quadrat and row.area_m2:
        corners = np.clip(row.quadrat.corners, 0, None)
        x1, y1, x2, y2 = map(int, (*corners.min(axis=0), *np.ceil(corners.max(axis=0))))
        return x1, y1, x2, y2
    return count.looked if count else None


def _placed(results: CountResults, subject: Subject, box: Sequence[float]) -> list[float]:
    size = (subject.entry.count and subject.entry.count.size) or results.picture(subject).size
    if len(box) != 4 or not np.isfinite(box).all():
        raise UserError("A box is four numbers.")
    own = clip(as_boxes(box), size).round(2)
    if (own[0, 2:] - own[0, :2]).min() < 1:
        raise UserError("That is outside the picture.")
    if not len(counted(subject, Detections(own, np.ones(1)))):
        raise UserError("That head's centre is outside this plot.")
    return own[0].tolist()
