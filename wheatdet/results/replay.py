"""A person's edits, applied to whatever the model finds now. It may be another model than then.

An added or removed box records how many heads lay on it. If a new model has more, it has found the
added head itself; if fewer, it has dropped the false one itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from wheatdet.counting.counter import joined
from wheatdet.counting.cut_heads import shares_inside
from wheatdet.counting.quadrat.geometry import Quadrat, QuadratSize
from wheatdet.counting.rows import ImageRow, Row
from wheatdet.data.boxes import as_boxes, centres, ious
from wheatdet.results.corrections import Edit, Step, standing
from wheatdet.results.journal import StoredDetections

AnyRow = TypeVar("AnyRow", bound=Row)

_SAME_HEAD = 0.3  # IoU
_SAME_SCALE = 1.4  # the model reads heads well within this factor of their size
_BY_HAND = "added"
_NOT_OF_THE_FRAME = ("a duplicate", "only the first")


@dataclass
class CorrectedBoxes:
    boxes: np.ndarray
    by_hand: np.ndarray = field(init=False)
    checked: bool = False
    excluded: bool = False
    frame: Quadrat | None = None  # where the person placed it
    plot: str | None = None  # where they moved the photo; empty for no plot
    changed: bool = False  # the heads

    def __post_init__(self) -> None:
        self.by_hand = np.zeros(len(self.boxes), bool)

    def step(self, action: str, box: Sequence[float]) -> Step:
        """Add or remove a box, and return the step that does so again."""
        step = Step(action, box, str(np.count_nonzero(self.overlap(box) >= _SAME_HEAD)))
        self.apply(step)
        return step

    def snapshot(self) -> list[Step]:
        """Checking fixes every head, so that no later model changes the count."""
        pairs = zip(self.boxes.tolist(), self.by_hand, strict=True)
        return [Step("check"), *(Step("head", box, _BY_HAND * bool(own)) for box, own in pairs)]

    def overlap(self, box: Sequence[float]) -> np.ndarray:
        return ious(as_boxes(box), self.boxes)[0]

    def apply(self, step: Step) -> None:
        overlap, adding = self.overlap(step.box), step.action == "add"
        now = np.count_nonzero(overlap >= _SAME_HEAD)
        then = int(step.value) if step.value.isdecimal() else now
        if now > then if adding else now >= max(then, 1):
            kept = np.arange(len(overlap)) != overlap.argmax()
            self.boxes, self.by_hand = self.boxes[kept], self.by_hand[kept]
        if adding:
            self.boxes, self.by_hand = (
                np.r_[self.boxes, as_boxes(step.box)],
                np.r_[self.by_hand, True],
            )
        self.changed = True


def replay(boxes: np.ndarray, edits: Sequence[Edit]) -> CorrectedBoxes:
    marks, edits = CorrectedBoxes(boxes), standing(edits)
    unchecked = max((x.number for x in edits if x.steps[0].action == "uncheck"), default=0)
    for edit in edits:
        first, *rest = edit.steps
        if first.action == "check" and edit.number > unchecked:
            marks.boxes = as_boxes([x.box for x in rest])
            marks.by_hand = np.array([x.value == _BY_HAND for x in rest], bool)
            marks.checked = marks.changed = True
        elif first.action == "corner" and len(rest) == 3:  # it may now hold heads that nobody saw
            marks.frame, marks.checked = (
                Quadrat.of_user(np.array([x.box for x in edit.steps])),
                False,
            )
        elif first.action in ("exclude", "include"):
            marks.excluded = first.action == "exclude"
        elif first.action == "plot":
            marks.plot = first.value
        for step in edit.steps:
            if step.action in ("add", "remove"):
                marks.apply(step)
    return marks


def corrected(
    row: AnyRow, marks: CorrectedBoxes, found: StoredDetections | None, size: QuadratSize | None
) -> AnyRow:
    row = replace(row, excluded=marks.excluded)
    if found is None:
        return row
    frame = None
    if isinstance(row, ImageRow) and size and not row.is_mosaic:
        if marks.frame and row.size:
            row = _reframed(row, marks.frame, size, found)  # type: ignore[assignment]
        frame = row.frame if row.area_m2 else None
    if not (marks.changed or marks.frame):
        return row
    boxes = marks.boxes[frame.holds(centres(marks.boxes))] if frame else marks.boxes
    edge = None if frame else found.ground
    return replace(
        row,
        heads=len(boxes),
        heads_inside=float(shares_inside(boxes, edge, found.side).sum()) if edge else len(boxes),
        interval=None,
        checked=marks.checked,
        note=row.area_note if marks.checked else row.note,
    )


def _reframed(
    row: ImageRow, frame: Quadrat, size: QuadratSize, found: StoredDetections
) -> ImageRow:
    assert row.size
    doubt, heads = frame.doubt(size, row.size), found.heads
    kept = [x for x in row.area_note.split("; ") if x.startswith(_NOT_OF_THE_FRAME)]
    zoom = (frame.pixels / row.frame.pixels) ** 0.5 if row.frame and row.area_m2 else 1
    rescaled = "it was counted at the scale of another frame" * (max(zoom, 1 / zoom) > _SAME_SCALE)
    return replace(
        row,
        frame=frame,
        area_m2=None if doubt else size.area_m2,
        model_heads=len(heads) if doubt else int(frame.holds(centres(heads.boxes)).sum()),
        area_note=joined(*kept, doubt),
        note=joined(
            *kept, doubt, rescaled, row.note.removeprefix(row.area_note).removeprefix("; ")
        ),
    )
