"""Finished pieces of a counting job, on disk as they come, so that a killed job can resume."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.data.boxes import Detections, as_boxes
from wheatdet.errors import UserError
from wheatdet.files import replacing

Record = dict[str, Any]


class Journal:
    """One file of JSON lines for each process. Only where each record lies is kept in memory."""

    def __init__(self, out: Path, rank: int) -> None:
        self.folder = out / ".journal"
        self._own = self.folder / f"{rank}.jsonl"
        self._settings = self.folder / "settings.json"
        self._places: dict[str, tuple[Path, int]] = {}

    def exists(self) -> bool:
        return self._settings.exists()

    def start(self, settings: dict[str, object]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with replacing(self._settings) as partial:
            partial.write_text(json.dumps(settings))

    def require_same(self, settings: dict[str, object]) -> None:
        saved, now = json.loads(self._settings.read_text()), json.loads(json.dumps(settings))
        if changed := [name for name in now if saved.get(name) != now[name]]:
            raise UserError(
                f"Cannot resume: the {', '.join(changed)} changed since the job began. "
                "Use the same ones, or start again with --overwrite."
            )

    def load(self) -> None:
        self._places.clear()
        for path in sorted(self.folder.glob("*.jsonl")):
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
