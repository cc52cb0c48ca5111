"""A person's edits, applied to whatever the model finds now. It may be another model than then.

An added or removed box records how many heads lay on it. If a new model has more, it has found the
added head itself; if fewer, it has dropped the false one itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.data.boxes import as_boxes, centres, ious
from wheatdet.data.images.resampling import Window
from wheatdet.results.corrections import AS_THEY_ARE, Edit, Step, standing
from wheatdet.walks.parts import Outline

SAME_HEAD = 0.3  # IoU
_BY_HAND, _FOUND = "added", "found"


@dataclass(eq=False)
class CorrectedBoxes:
    boxes: np.ndarray
    by_hand: np.ndarray = field(init=False)
    named: np.ndarray = field(init=False)  # each head's class, where a person settled it
    classes_given: list[str] = field(default_factory=list)  # "" where no head was there
    changed: bool = False  # the heads
    checked: bool = False
    within: Window | None = None  # the ground that the check covers; None is all
    quadrat: Quadrat | None = None  # where the person placed it
    crop: tuple[Outline, ...] = ()  # the areas that they marked
    exclusion: str | None = None  # what it is of, if the edit says so
    plot: str | None = None  # where they moved the photo; empty for no plot
    date: str = ""
    distinct: bool = False  # it is no duplicate

    def __post_init__(self) -> None:
        self.by_hand = np.zeros(len(self.boxes), bool)
        self.named = np.full(len(self.boxes), "", object)

    def step(self, action: str, box: Sequence[float]) -> Step:
        """Add or remove a box, and return the step that does so again."""
        step = Step(action, box, str(np.count_nonzero(self.overlap(box) >= SAME_HEAD)))
        self.apply(step)
        return step

    def snapshot(self, within: Window | None, classes: Sequence[str] = ()) -> list[Step]:
        """Checking fixes every head, and its class, so that no later model changes the count."""
        values = [_BY_HAND if x else "" for x in self.by_hand]
        if classes:
            values = [f"{x or _FOUND} {name}" for x, name in zip(values, classes, strict=True)]
        heads = (Step("head", *x) for x in zip(self.boxes.tolist(), values, strict=True))
        # Without a word, a French spreadsheet would take the four for one number.
        return [Step("check", value="within {} {} {} {}".format(*within) if within else ""), *heads]

    def restore(self, check: Step, heads: Sequence[Step]) -> None:
        """A check covers only the frame that the person saw. Beyond it, the model holds."""
        others, words = self.boxes[~self.by_hand], [x.value.partition(" ") for x in heads]
        self.boxes = as_boxes([x.box for x in heads])
        self.by_hand = np.array([x[0] == _BY_HAND for x in words], bool)
        self.named = np.array([x[2] for x in words], object)
        self.checked = self.changed = True
        sides = [int(x) for x in check.value.split() if x.isdecimal()]
        self.within = (sides[0], sides[1], sides[2], sides[3]) if len(sides) == 4 else None
        if not self.within:
            return

        def is_beyond(boxes: np.ndarray) -> np.ndarray:
            x, y = centres(boxes).T
            return (x < sides[0]) | (y < sides[1]) | (x > sides[2]) | (y > sides[3])

        self._keep(self.by_hand | ~is_beyond(self.boxes))
        new = others[is_beyond(others)]
        self._add(
            new[ious(new, self.boxes[self.by_hand]).max(axis=1, initial=0) < SAME_HEAD], False
        )

    def overlap(self, box: Sequence[float]) -> np.ndarray:
        return ious(as_boxes(box), self.boxes)[0]

    def apply(self, step: Step) -> None:
        overlap, adding = self.overlap(step.box), step.action == "add"
        now = np.count_nonzero(overlap >= SAME_HEAD)
        then = int(step.value) if step.value.isdecimal() else now
        if now > then if adding else now >= max(then, 1):
            self._keep(np.arange(len(overlap)) != overlap.argmax())
        if adding:
            self._add(as_boxes(step.box), True)
            if step.value and not step.value.isdecimal():  # typed, with its class
                self.name(step)
        self.changed = True

    def name(self, step: Step) -> None:
        is_there = (overlap := self.overlap(step.box)).max(initial=0) >= SAME_HEAD
        self.classes_given.append(step.value if is_there else "")
        if is_there:
            self.named[overlap.argmax()], self.changed = step.value, True

    def _keep(self, kept: np.ndarray) -> None:
        self.boxes, self.by_hand, self.named = (
            x[kept] for x in (self.boxes, self.by_hand, self.named)
        )

    def _add(self, boxes: np.ndarray, by_hand: bool) -> None:
        self.boxes = np.r_[self.boxes, boxes]
        self.by_hand = np.r_[self.by_hand, np.full(len(boxes), by_hand)]
        self.named = np.r_[self.named, np.full(len(boxes), "", object)]


def replay(boxes: np.ndarray, edits: Sequence[Edit]) -> CorrectedBoxes:
    marks, edits = CorrectedBoxes(boxes), standing(edits)
    # A frame that is moved may hold heads that nobody saw.
    unchecked = max((x.number for x in edits if x.action in ("uncheck", "corner")), default=0)
    for edit in edits:
        first, *rest = edit.steps
        match edit.action:
            case "check" if edit.number > unchecked and first.value == AS_THEY_ARE:
                marks.checked, marks.changed, marks.within = True, True, None
            case "check" if edit.number > unchecked:
                marks.restore(first, [x for x in rest if x.action == "head"])
            case "corner":
                marks.quadrat = Quadrat.of_user(np.array([x.box for x in edit.steps[:4]]))
            case "crop" | "uncrop":
                corners = [x for x in edit.steps if x.action == "crop"]
                areas = sorted({x.value for x in corners})
                own = (np.array([y.box for y in corners if y.value == x]) for x in areas)
                marks.crop = tuple(Quadrat.of_user(x).corners for x in own)
            case "exclude" | "include":
                marks.exclusion = first.value if edit.action == "exclude" else None
            case "plot":
                marks.plot = first.value
            case "date":
                marks.date = first.value
            case "distinct":
                marks.distinct = True
        for step in edit.steps:
            if step.action in ("add", "remove"):
                marks.apply(step)
            elif step.action == "class":
                marks.name(step)
    return marks
