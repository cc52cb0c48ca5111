"""One edit of a photo or a mosaic's plot: checked against how things stand now, then saved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat, within
from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.data.boxes import as_boxes, centres, clip
from wheatdet.errors import UserError
from wheatdet.results.corrections import Step, standing
from wheatdet.results.count_results import Counted, CountResults

_EXACTLY = 0.9  # IoU; positions are saved rounded
_CHANGED = "This picture was changed in another tab. It is now shown as it stands."


@dataclass(frozen=True)
class Change:
    """Positions are in the pixels of `detections.csv`."""

    action: str  # add, remove, move, frame, plot, check, uncheck, exclude, include or undo
    box: Sequence[float] = ()
    to: Sequence[float] = ()  # where a box moves; or a frame's eight coordinates
    plot: str = ""
    version: int | None = None  # the number of edits that the person has seen


def edit(results: CountResults, row: Counted, change: Change) -> None:
    with results.corrections.editing():
        results.corrections.add(results.subject_of(row), _steps(results, row, change))


def _steps(results: CountResults, row: Counted, change: Change) -> list[Step]:
    action, edits = change.action, results.edits()[0].get(results.subject_of(row), [])
    if action in ("check", "undo") and change.version not in (None, len(edits)):
        raise UserError(_CHANGED)
    if action == "undo":
        if not (left := standing(edits)):
            raise UserError("There is nothing to undo in this picture.")
        return [Step("undo", value=str(left[-1].number))]
    if action in ("exclude", "include", "uncheck"):
        return [Step(action)]
    if action == "plot":
        if not (results.state.layout and isinstance(row, ImageRow)):
            raise UserError("A photo can be moved only where the count has a layout.")
        if change.plot and results.plot_named(change.plot) is None:
            raise UserError(f"The layout has no plot {change.plot}.")
        return [Step("plot", value=change.plot)]
    if not row.record:
        raise UserError("Nothing was counted here, so there is nothing to correct.")
    if action == "frame":
        if not results.quadrat or results.image_of(row).is_mosaic or len(change.to) != 8:
            raise UserError("A frame has four corners, and needs a count with the frame's size.")
        return [Step("corner", x) for x in Quadrat.of_user(np.array(change.to, float)).corners]
    marks = results.marks(row)
    if action == "check":
        return marks.snapshot()
    if action not in ("add", "remove", "move"):
        raise UserError(f"There is no edit called {action}.")
    if action == "add":
        return [marks.step("add", _placed(results, row, change.box))]
    if len(change.box) != 4 or not marks.overlap(change.box).max(initial=0) >= _EXACTLY:
        raise UserError(_CHANGED)
    steps = [marks.step("remove", marks.boxes[marks.overlap(change.box).argmax()].tolist())]
    return steps + (
        [marks.step("add", _placed(results, row, change.to))] if action == "move" else []
    )


def _placed(results: CountResults, row: Counted, box: Sequence[float]) -> list[float]:
    size = results.image_of(row).size or results.picture(row).size
    if len(box) != 4 or not np.isfinite(box).all():
        raise UserError("A box is four numbers.")
    own = clip(as_boxes(box), size).round(2)
    if (own[0, 2:] - own[0, :2]).min() < 1:
        raise UserError("That is outside the picture.")
    if isinstance(row, PlotRow) and row.outline is not None:
        outline = row.outline * results.picture(row).to_stored
        if not within(outline, centres(own))[0]:
            raise UserError("That head's centre is outside this plot.")
    return own[0].tolist()
