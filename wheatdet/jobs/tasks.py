"""One input of a counting job: pieces of work that give records, and the outcome that they make."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.crosschecks import Traits
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import open_source
from wheatdet.counting.rows import ImageRow, PlotRow, figures_of
from wheatdet.data.boxes import Detections
from wheatdet.errors import UserError
from wheatdet.reports.overlays import save_overlay
from wheatdet.results.folder import OutputFolder
from wheatdet.results.journal import RECORD_VERSION, Record, pack, unpack

_LARGE_PIXELS = 8_000_000
_large_photos = threading.Semaphore(2)  # their tiles keep every core busy; more only take memory

Pieces = dict[str, Callable[[], Record]]  # a record with an "error" is a failed piece


@dataclass(frozen=True)
class Outcome:
    row: ImageRow
    traits: Traits | None = None  # None where nothing was counted
    heads: Detections = field(default_factory=lambda: Detections.join([]))
    plots: list[PlotRow] = field(default_factory=list)


class Task(Protocol):
    @property
    def given_scale(self) -> Hashable:
        """Equal for the tasks whose scale is right or wrong together."""

    def pieces(self, out: OutputFolder) -> Pieces: ...

    def outcome(self, records: list[Record]) -> Outcome: ...


def key_for(path: Path, *more: object) -> str:
    """A file that has changed since it was counted gets a new key, and is counted again."""
    with suppress(OSError):
        status = path.stat()
        state = ascii((RECORD_VERSION, path.as_posix(), status.st_size, status.st_mtime_ns, *more))
        return hashlib.sha256(state.encode()).hexdigest()[:24]
    return path.as_posix()


def failure(path: Path, error: str, page: int | None = None) -> ImageRow:
    note = error if error.startswith(str(path)) else f"{path}: {error}"
    return ImageRow(path=path, page=page, note=note)


@dataclass(frozen=True)
class PhotoTask:
    path: Path
    page: int | None
    counter: HeadCounter
    given_scale: GroundScale
    overlay: str | None  # its name in the results

    def pieces(self, out: OutputFolder) -> Pieces:
        return {key_for(self.path, self.page, self.overlay): partial(self._count, out)}

    def outcome(self, records: list[Record]) -> Outcome:
        (record,) = records
        if "error" in record:
            return Outcome(failure(self.path, record["error"], self.page))
        row = ImageRow(path=self.path, page=self.page, **record["row"])
        return Outcome(row, Traits(**record["traits"]), unpack(record["heads"]))

    def _count(self, out: OutputFolder) -> Record:
        try:
            source = open_source(self.path, self.page)
            with (
                _large_photos if source.size[0] * source.size[1] > _LARGE_PIXELS else nullcontext()
            ):
                count = self.counter.count(source, self.given_scale)
                if self.overlay:
                    with out.writing(self.overlay) as draft:
                        save_overlay(source, count.boxes, count.scale, draft)
        except UserError as error:
            return {"error": str(error)}
        row = figures_of(count) | {"scale": count.scale}
        return {"row": row, "traits": vars(count.traits), "heads": pack(count.heads)}
