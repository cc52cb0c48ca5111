"""Finished pieces of a counting job, on disk as they come, so that a killed job can resume."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.data.boxes import Detections, as_boxes
from wheatdet.errors import UserError
from wheatdet.results.folder import OutputFolder

Record = dict[str, Any]

RECORD_VERSION = 2  # a piece that was recorded in another form is counted again
SETTINGS = ".journal/settings.json"


def saved_settings(out: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        return json.loads((out / SETTINGS).read_bytes())
    return None


def journal_name(rank: int) -> str:
    return f".journal/{rank}.jsonl"


class Journal:
    """One file of JSON lines for each process. Only where each record lies is kept in memory."""

    def __init__(self, out: OutputFolder, rank: int) -> None:
        self.folder = (out.root / SETTINGS).parent
        self._own = out.root / journal_name(rank)
        self._places: dict[str, tuple[Path, int]] = {}
        out.record(journal_name(rank))

    def load(self) -> None:
        self._places.clear()
        for path in sorted(self.folder.glob("[0-9]*.jsonl")):
            offset = 0
            with path.open("rb") as file:
                for line in file:
                    with suppress(ValueError):  # a kill can cut a line short
                        self._places[json.loads(line)["key"]] = (path, offset)
                    offset += len(line)

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def __getitem__(self, key: str) -> Record:
        if key not in self._places:
            raise UserError(f"Results are missing: every process must share {self.folder.parent}.")
        path, offset = self._places[key]
        with path.open("rb") as file:
            file.seek(offset)
            return json.loads(file.readline())

    def add(self, key: str, record: Record) -> None:
        with self._own.open("a") as file:
            file.write("\n" + json.dumps({"key": key, **record}))


def pack(detections: Detections) -> list[list[float]]:
    return np.c_[detections.boxes, detections.scores].tolist()


def unpack(rows: list[list[float]]) -> Detections:
    values = np.array(rows, np.float32).reshape(-1, 5)
    return Detections(as_boxes(values[:, :4]), values[:, 4])
