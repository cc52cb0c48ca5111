"""`corrections.csv`: a person's edits. It only grows, and no job deletes it."""

import hashlib
import itertools
import threading
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np

from wheatdet.data.tables.cells import as_csv, plain_text, safe_text, whole
from wheatdet.data.tables.reading import Table, read_table
from wheatdet.errors import UserError
from wheatdet.files import locked, replacing
from wheatdet.outputs.ledger import HIDDEN, JOURNAL
from wheatdet.trials.dates import column_dates, is_iso

NAME = "corrections.csv"
_BOX = ("x1", "y1", "x2", "y2")
_COLUMNS = ("edit", "image", "region", "action", *_BOX, "value", "time", "picture", "rows")
# How many of the four coordinates each action has, in the order of an edit's steps.
_ACTIONS = dict.fromkeys("check uncheck exclude include plot date distinct undo".split(), 0)
_ACTIONS |= {"uncrop": 0, "head": 4, "corner": 2, "crop": 2, "remove": 4, "add": 4, "class": 4}
AS_THEY_ARE = "as they are"  # a typed check that lists no heads
_PATIENCE = 20  # seconds


class Target(NamedTuple):
    image: str
    picture: str  # the file's id
    region: str = ""  # a mosaic's plot, or the time of a video's frame


class Step(NamedTuple):
    action: str
    box: Sequence[float] = ()
    value: str = ""


@dataclass(frozen=True, eq=False)
class Edit:
    """What one click did, and one undo takes back."""

    number: int
    target: Target
    steps: list[Step]

    @property
    def action(self) -> str:
        return self.steps[0].action


class Corrections:
    def __init__(self, root: Path) -> None:
        self.path, self._threads, self._editing = root / NAME, threading.RLock(), False
        self._read_at: tuple[int, int, int] | None = None
        self._table: Table | None = None
        self.edits: list[Edit] = []
        self.digest = ""  # of the file
        self.refresh()

    def refresh(self) -> None:
        """Take in what another process, or a person, has changed."""
        with self._threads:
            if (state := self._state()) != self._read_at:
                data = self.path.read_bytes() if state else b""
                self._table = _read_table(self.path, data) if data.strip() else None
                self.edits = _edits_in(self._table) if self._table else []
                self.digest, self._read_at = hashlib.sha256(data).hexdigest(), state

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Nobody else adds an edit between reading the heads and changing them."""
        with self._threads, ExitStack() as held:
            if not self._editing:
                try:
                    held.enter_context(locked(self.path.parent / JOURNAL / "edits.lock", _PATIENCE))
                except filelock.Timeout:
                    raise UserError(f"Another program keeps {self.path} locked.") from None
                self._editing = True
                held.callback(setattr, self, "_editing", False)
            self.refresh()
            yield

    def add(self, target: Target, steps: list[Step]) -> None:
        """The file is replaced in one step, so a full disk cannot leave a part of an edit."""
        with self.editing():
            steps = [x._replace(box=[round(y, 2) for y in x.box]) for x in steps]
            edit = Edit(self.edits[-1].number + 1 if self.edits else 1, target, _in_order(steps))
            try:
                data, own = self._in_own_form()
                with replacing(self.path) as draft:
                    draft.write_bytes(data := data + as_csv((x + own for x in _lines(edit)), False))
            except PermissionError:
                raise UserError(
                    f"{self.path} is open in another program. Close it there."
                ) from None
            self.edits = [*self.edits, edit]
            self.digest, self._read_at = hashlib.sha256(data).hexdigest(), self._state()

    def _in_own_form(self) -> tuple[bytes, list[object]]:
        """The file's content, ready to add to, and empty cells for the user's own columns."""
        table, data = self._table, self.path.read_bytes() if self._read_at else b""
        own = [x for x in table.cells if x not in _COLUMNS] if table else []
        start = as_csv([[*_COLUMNS, *own]], with_mark=True)
        if data.startswith(start) and data.endswith(b"\n"):
            return data, [""] * len(own)
        if not data.strip():
            return start, []
        # A spreadsheet has saved it in a dialect of its own, perhaps with remarks above.
        kept = self.path.parent / HIDDEN / "kept"
        names = (kept / f"corrections ({n}).csv" for n in itertools.count(1))
        with replacing(next(x for x in names if not x.exists())) as draft:
            draft.write_bytes(data)
        assert table is not None
        columns = [table.text(x) for x in (*_COLUMNS, *own)]
        for title in _BOX:
            numbers = table.numbers(title, required=False)
            columns[_COLUMNS.index(title)] = ["" if np.isnan(x) else f"{x:.2f}" for x in numbers]
        return start + as_csv(zip(*columns, strict=True), False), [""] * len(own)

    def _state(self) -> tuple[int, int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return (status.st_size, status.st_mtime_ns, status.st_ino) if status else None


def standing(edits: Sequence[Edit]) -> list[Edit]:
    """Without those that were undone. To undo an undo is to redo."""
    undone, kept = set(), []
    for edit in reversed(edits):
        if str(edit.number) not in undone:
            if edit.action == "undo":
                undone.add(edit.steps[0].value)
            else:
                kept.append(edit)
    return kept[::-1]


def _read_table(path: Path, data: bytes) -> Table:
    if b"\0" in data and not data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise UserError(
            f"{path} is damaged: a part of it is zeros. Restore it, or delete those rows."
        )
    first, last = as_csv([_COLUMNS], with_mark=True), data.rpartition(b"\n")[2]
    is_ours = data.startswith(first[:-2]) or first.startswith(data)
    if is_ours and last.strip() and last.count(b",") < len(_COLUMNS) - 1:
        raise UserError(
            f"{path} stops in the middle of its last row. Finish that row, or delete it."
        )
    required = dict.fromkeys(("edit", "image", "action"), ())
    return read_table(path, required, dict.fromkeys(_COLUMNS, ()))


def _edits_in(table: Table) -> list[Edit]:
    boxes = np.transpose([table.numbers(x, required=False) for x in _BOX]).reshape(-1, 4).tolist()
    text = {x: list(map(plain_text, table.text(x))) for x in (*Target._fields, "action", "value")}
    steps: dict[tuple[int, Target], list[Step]] = defaultdict(list)
    first: dict[tuple[int, Target], int] = {}
    targets = map(Target, *(text[x] for x in Target._fields))
    for row, key in enumerate(
        zip(table.numbers("edit").astype(int).tolist(), targets, strict=True)
    ):
        action, value = text["action"][row].casefold(), whole(text["value"][row])
        if action not in _ACTIONS:
            raise UserError(f"{table.where(row)}: the action {action!r} is unknown.")
        if any(x != x for x in boxes[row][: _ACTIONS[action]]):
            raise UserError(f"{table.where(row)}: {action} lacks its position, from x1 on.")
        if action == "date" and not is_iso(value := column_dates([value])[0]):
            raise UserError(f"{table.where(row)}: write the date as year-month-day, not {value}.")
        steps[key].append(Step(action, boxes[row][: _ACTIONS[action]], value))
        first.setdefault(key, row)
    for key, own in steps.items():
        if own == [Step("check", [], own[0].value)] and not table.text("time")[first[key]]:
            own[0] = Step("check", value=AS_THEY_ARE)
        corners, wanted = sum(x.action == "corner" for x in own), table.text("rows")[first[key]]
        crops = Counter(x.value for x in own if x.action == "crop").values()
        if whole(wanted) not in ("", str(len(own))) or not {corners, *crops} <= {0, 4}:
            raise UserError(
                f"{table.where(first[key])}: edit {key[0]} should have {wanted or 4} rows, and has "
                f"{len(own)}. Delete its rows; or, if you meant that, empty their column rows."
            )
    return [Edit(*key, _in_order(steps[key])) for key in sorted(steps)]


def _in_order(steps: list[Step]) -> list[Step]:
    """So that sorting the file changes nothing."""
    order = list(_ACTIONS)
    return sorted(steps, key=lambda x: (order.index(x.action), x.box))


def _lines(edit: Edit) -> Iterator[list[object]]:
    image, picture, region = map(safe_text, edit.target)
    ends = [f"{datetime.now():%Y-%m-%d %H:%M:%S}", picture, len(edit.steps)]
    for action, box, value in edit.steps:
        place = [f"{x:.2f}" for x in box] + [""] * (4 - len(box))
        yield [edit.number, image, region, action, *place, safe_text(value), *ends]
