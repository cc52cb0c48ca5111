"""One input of a counting job: pieces of work that give records, and the outcome that they make."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from wheatdet.counting.counter import Count, HeadCounter, inside
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import open_source
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.review.crosschecks import PhotoStats
from wheatdet.counting.rows import ImageRow, PlotRow, figures_of
from wheatdet.data.boxes import Detections
from wheatdet.data.images.clues import read_tags
from wheatdet.errors import UserError
from wheatdet.results.count_results import id_of
from wheatdet.results.journal import RECORD_VERSION, Record, StoredDetections

_LARGE_PIXELS = 8_000_000
_large_photos = threading.Semaphore(2)  # their tiles keep every core busy; more only take memory

Pieces = dict[str, Callable[[], Record]]  # a record with an "error" is a failed piece


@dataclass(frozen=True)
class Outcome:
    row: ImageRow
    traits: PhotoStats | None = None  # None where nothing was counted
    heads: Detections = field(default_factory=lambda: Detections.join([]))
    plots: list[PlotRow] = field(default_factory=list)
    records: dict[str, StoredDetections] = field(
        default_factory=dict
    )  # that its rows name, to be journalled


class Task(Protocol):
    @property
    def given_scale(self) -> Hashable:
        """Equal for the tasks whose scale is right or wrong together."""

    @property
    def path(self) -> Path: ...

    def pieces(self) -> Pieces: ...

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


def found_of(count: Count, head_px: float) -> StoredDetections:
    return StoredDetections(count.candidates, count.threshold, count.ground, head_px / count.scale)


@dataclass(frozen=True)
class PhotoTask:
    path: Path
    page: int | None
    counter: HeadCounter
    given_scale: GroundScale
    frame: Quadrat | None = None  # from the user

    @cached_property
    def key(self) -> str:
        return key_for(self.path, self.page, self.given_scale, self.frame)

    def pieces(self) -> Pieces:
        return {self.key: self._count}

    def outcome(self, records: list[Record]) -> Outcome:
        (record,) = records
        if "error" in record:
            return Outcome(failure(self.path, record["error"], self.page))
        frame = record["frame"] and Quadrat(**record["frame"])
        row = ImageRow(
            path=self.path, page=self.page, frame=frame, record=self.key, **record["row"]
        )
        heads = inside(StoredDetections.from_record(record).heads, frame if row.area_m2 else None)
        return Outcome(row, PhotoStats(**record["traits"]), heads)

    def _count(self) -> Record:
        try:
            source = open_source(self.path, self.page)
            with (
                _large_photos if source.size[0] * source.size[1] > _LARGE_PIXELS else nullcontext()
            ):
                count = self.counter.count(source, self.given_scale, self.frame)
        except UserError as error:
            return {"error": str(error)}
        row = figures_of(count) | {"scale": count.scale, "confidence": count.confidence}
        row["tagged_plot"], row["taken"] = read_tags(self.path)
        row |= {"size": source.size, "picture": id_of(self.path, self.page)}
        found = found_of(count, self.counter.info.head_px).as_record()
        return {
            "row": row,
            "traits": vars(count.traits),
            "frame": count.frame and vars(count.frame),
            **found,
        }
