"""`corrections.csv`: a person's edits, in order. It only grows, and no job deletes it."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np

from wheatdet.data.tables.cells import as_csv, plain_text, safe_text
from wheatdet.data.tables.reading import read_table
from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.outputs.ledger import HIDDEN

NAME = "corrections.csv"
_BOX = ("x1", "y1", "x2", "y2")
_COLUMNS = ("edit", "image", "region", "action", *_BOX, "value", "time", "picture")
# How many of the four coordinates each action has.
_ACTIONS = {"add": 4, "remove": 4, "head": 4, "corner": 2} | dict.fromkeys(
    ("check", "uncheck", "exclude", "include", "plot", "undo"), 0
)


class Subject(NamedTuple):
    image: str
    picture: str  # the file's id
    region: str = ""  # a mosaic's plot


class Step(NamedTuple):
    action: str
    box: Sequence[float] = ()
    value: str = ""


@dataclass(frozen=True)
class Edit:
    """What one click did, and one undo takes back."""

    number: int
    subject: Subject
    steps: list[Step]
    time: str


class Corrections:
    def __init__(self, root: Path) -> None:
        self.path, self._threads = root / NAME, threading.RLock()
        self._lock = filelock.FileLock(root / HIDDEN / "corrections.lock", timeout=20)
        self._read_at: tuple[int, int] | None = None
        self.by_subject: dict[Subject, list[Edit]] = defaultdict(list)
        self.last = 0
        self.refresh()

    def refresh(self) -> None:
        """Take in what another process has added."""
        with self._threads:
            if (state := self._state()) == self._read_at:
                return
            edits = list(self._read()) if state and state[0] else []
            self.by_subject, self.last, self._read_at = defaultdict(list), 0, state
            for edit in edits:
                self._remember(edit)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Nobody else adds an edit between reading the heads and changing them."""
        with self._threads, self._lock:
            self.refresh()
            yield

    def add(self, subject: Subject, steps: list[Step]) -> None:
        with self.editing():
            edit = Edit(self.last + 1, subject, steps, f"{datetime.now():%Y-%m-%d %H:%M:%S}")
            try:
                self._append(edit)
            except PermissionError:
                raise UserError(
                    f"{self.path} is open in another program. Close it there."
                ) from None
            self._remember(edit)
            self._read_at = self._state()

    def _append(self, edit: Edit) -> None:
        data, start = as_csv(_lines(edit), is_start=False), as_csv([_COLUMNS], with_mark=True)
        if self._read_at:
            with self.path.open("rb+") as file:
                if file.readline() == start and file.seek(-1, os.SEEK_END) and file.read() == b"\n":
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                    return
        # It is new, or a spreadsheet has saved it in a dialect of its own.
        earlier = sorted(
            (x for own in self.by_subject.values() for x in own), key=lambda x: x.number
        )
        with replacing(self.path) as draft:
            draft.write_bytes(start + as_csv((y for x in earlier for y in _lines(x)), False) + data)

    def _read(self) -> Iterator[Edit]:
        table = read_table(
            self.path, dict.fromkeys(("edit", "image", "action"), ()), dict.fromkeys(_COLUMNS, ())
        )
        boxes = np.transpose([table.numbers(x, required=False) for x in _BOX]).reshape(-1, 4)
        text = {x: list(map(plain_text, table.text(x))) for x in _COLUMNS}
        edits: dict[tuple[int, Subject], Edit] = {}
        for row, number in enumerate(table.numbers("edit").astype(int).tolist()):
            action = text["action"][row]
            if action not in _ACTIONS or np.isnan(box := boxes[row, : _ACTIONS[action]]).any():
                raise UserError(
                    f"{table.where(row)}: {action!r} is unknown, or lacks its position."
                )
            subject = Subject(*(text[x][row] for x in Subject._fields))
            edit = edits.setdefault((number, subject), Edit(number, subject, [], text["time"][row]))
            edit.steps.append(Step(action, box.tolist(), text["value"][row]))
        yield from sorted(edits.values(), key=lambda x: x.number)

    def _remember(self, edit: Edit) -> None:
        self.by_subject[edit.subject].append(edit)
        self.last = max(self.last, edit.number)

    def _state(self) -> tuple[int, int] | None:
        return (
            (x.st_size, x.st_mtime_ns) if (x := self.path.exists() and self.path.stat()) else None
        )


def standing(edits: Sequence[Edit]) -> list[Edit]:
    """Without those that were undone."""
    undone = {x.steps[0].value for x in edits if x.steps[0].action == "undo"}
    return [x for x in edits if x.steps[0].action != "undo" and str(x.number) not in undone]


def _lines(edit: Edit) -> Iterator[list[object]]:
    image, picture, region = map(safe_text, edit.subject)
    for action, box, value in edit.steps:
        place = [f"{x:.2f}" for x in box] + [""] * (4 - len(box))
        yield [edit.number, image, region, action, *place, safe_text(value), edit.time, picture]
