"""One input of a counting job: pieces of work that give records, and the outcome that they make."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from wheatdet.counting.counter import Counter
from wheatdet.counting.ground import Ground
from wheatdet.counting.inputs import open_source
from wheatdet.counting.results import ImageRow, PlotRow
from wheatdet.data.boxes import Detections
from wheatdet.errors import UserError
from wheatdet.jobs.journal import Record, pack, unpack
from wheatdet.reports.overlays import save_overlay

_LARGE_PIXELS = 8_000_000
_large_photos = threading.Semaphore(2)  # their tiles keep every core busy; more only take memory

Pieces = dict[str, Callable[[], Record]]  # a record with an "error" is a failed piece


@dataclass(frozen=True)
class Outcome:
    row: ImageRow
    heads: Detections = field(default_factory=lambda: Detections.join([]))
    plots: list[PlotRow] = field(default_factory=list)


class Task(Protocol):
    def pieces(self) -> Pieces: ...

    def outcome(self, records: list[Record]) -> Outcome: ...


def key_for(path: Path) -> str:
    """A file that has changed since it was counted gets a new key, and is counted again."""
    with suppress(OSError):
        status = path.stat()
        state = f"{path.as_posix()!a} {status.st_size} {status.st_mtime_ns}"
        return hashlib.sha256(state.encode()).hexdigest()[:24]
    return path.as_posix()


def failure(path: Path, error: str) -> ImageRow:
    return ImageRow(path=path, note=error if error.startswith(str(path)) else f"{path}: {error}")


@dataclass(frozen=True)
class PhotoTask:
    path: Path
    counter: Counter
    ground: Ground
    overlay: Path | None

    def pieces(self) -> Pieces:
        return {key_for(self.path): self._count}

    def outcome(self, records: list[Record]) -> Outcome:
        (record,) = records
        if "error" in record:
            return Outcome(failure(self.path, record["error"]))
        return Outcome(ImageRow(path=self.path, **record["row"]), unpack(record["heads"]))

    def _count(self) -> Record:
        try:
            source = open_source(self.path)
            with (
                _large_photos if source.size[0] * source.size[1] > _LARGE_PIXELS else nullcontext()
            ):
                count = self.counter.count(source, self.ground)
                if self.overlay:
                    save_overlay(source, count.boxes, count.scale, self.overlay)
        except UserError as error:
            return {"error": str(error)}
        row = vars(ImageRow.of(self.path, count)).copy()
        del row["path"]
        return {"row": row, "heads": pack(count.heads)}
