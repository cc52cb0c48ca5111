"""Finished pieces of a counting job, on disk as they come, so that a killed job can resume."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from wheatdet.data.boxes import Detections, as_boxes
from wheatdet.data.images.resampling import Window
from wheatdet.errors import UserError
from wheatdet.outputs.folder import OutputFolder

Record = dict[str, Any]

RECORD_VERSION = 2  # a piece that was recorded in another form is counted again
SETTINGS = ".journal/settings.json"
FAINTEST = 0.1  # the score of the weakest candidate that is kept for a person to accept
# The key comes last, so a line that a kill cut short has none.
_KEY = re.compile(rb', "key": ("(?:[^"\\]|\\.)*")}\s*$')


def saved_settings(out: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        return json.loads((out / SETTINGS).read_bytes())
    return None


def journal_name(rank: int) -> str:
    return f".journal/{rank}.jsonl"


class Journal:
    """One file of JSON lines for each process. Only where each record lies is kept in memory."""

    def __init__(self, root: Path) -> None:
        self.root, self._own = root, root / journal_name(0)
        self._places: dict[str, tuple[Path, int]] = {}
        self.load()

    def open(self, out: OutputFolder, rank: int = 0) -> Self:
        """For adding to."""
        out.record(journal_name(rank))
        self._own = self.root / journal_name(rank)
        self._own.parent.mkdir(exist_ok=True)
        return self

    def load(self) -> None:
        self._places.clear()
        for path in sorted(self._own.parent.glob("[0-9]*.jsonl")):
            offset = 0
            with path.open("rb") as file:
                for line in file:
                    if found := _KEY.match(line, max(line.rfind(b', "key": "'), 0)):
                        key = json.loads(found[1])
                        # Another rank may have counted since what once failed here.
                        if key not in self._places or not line.startswith(b'{"error"'):
                            self._places[key] = (path, offset)
                    offset += len(line)

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def __getitem__(self, key: str) -> Record:
        if key not in self._places:
            raise UserError(f"Results are missing: every process must share {self.root}.")
        path, offset = self._places[key]
        with path.open("rb") as file:
            file.seek(offset)
            return json.loads(file.readline())

    def value(self, key: str) -> Any:
        return self[key]["value"] if key in self else None

    def add(self, key: str, record: Record) -> None:
        with self._own.open("ab") as file:
            self._places[key] = (self._own, file.tell() + 1)
            file.write(b"\n" + json.dumps(record | {"key": key}).encode())


@dataclass(frozen=True)
class StoredDetections:
    """What the model saw in a photo or a mosaic's plot, in the pixels of `detections.csv`."""

    candidates: Detections
    threshold: float
    ground: Window | None  # whose edge cuts heads
    side: float  # of a typical head

    @property
    def heads(self) -> Detections:
        return self.candidates.above(self.threshold)

    def as_record(self) -> Record:
        kept = self.candidates.above(min(FAINTEST, self.threshold))
        return vars(self) | {"candidates": pack(kept)}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(
            unpack(record["candidates"]), record["threshold"], record["ground"], record["side"]
        )


def pack(detections: Detections) -> str:
    values = np.c_[detections.boxes, detections.scores].astype("<f4")
    return base64.b64encode(values.tobytes()).decode()


def unpack(text: str) -> Detections:
    values = np.frombuffer(base64.b64decode(text), "<f4").reshape(-1, 5)
    return Detections(as_boxes(values[:, :4]), values[:, 4])
