"""One picture to count: pieces of work, each of which gives a record."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import open_source
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.review.alleys import with_alley_doubts
from wheatdet.counting.walk import features_of
from wheatdet.errors import UserError
from wheatdet.models.model_file import ModelInfo
from wheatdet.results.library import Library
from wheatdet.results.records import Counted, Failed, PhotoId, Record, Seen, StoredFeatures, Tally
from wheatdet.walks.features import Features

_LARGE_PIXELS = 8_000_000
_large_photos = threading.Semaphore(2)  # their tiles keep every core busy; more only take memory

Piece = Callable[[], Record]


class Task(Protocol):
    @property
    def seen(self) -> Seen: ...

    def pieces(self, library: Library) -> Sequence[Piece]:
        """Those that the library lacks."""

    def conclude(self, library: Library) -> Sequence[Record]:
        """Once every process has done its pieces."""


def failure(seen: Seen, path: Path, series: str, error: str) -> Failed:
    """The file is named as in the tables, wherever it was found."""
    name = seen.name.partition("#page=")[0]
    text = error.replace(str(path), name)
    return Failed(seen.photo, series, text if text.startswith(name) else f"{name}: {text}")


@dataclass(frozen=True)
class PhotoTask:
    seen: Seen
    path: Path
    counter: HeadCounter
    series: str
    ground: GroundScale
    quadrat: Quadrat | None  # from the user

    def pieces(self, _: Library) -> Sequence[Piece]:
        return [self.count]

    def conclude(self, _: Library) -> Sequence[Record]:
        return []

    def count(self) -> Counted | Failed:
        try:
            source = open_source(self.path, self.seen.page)
            is_large = source.size[0] * source.size[1] > _LARGE_PIXELS
            with _large_photos if is_large else nullcontext():
                count = self.counter.count(source, self.ground, self.quadrat)
                features = features_of(source, count)
        except UserError as error:
            return failure(self.seen, self.path, self.series, str(error))
        own = (with_alley_doubts(count), features, self.counter.info)
        return record_of(self.seen.photo, self.series, self.ground, *own)


def record_of(
    photo: PhotoId,
    series: str,
    given: GroundScale,
    count: Count,
    features: Features,
    info: ModelInfo,
) -> Counted:
    return Counted(
        photo,
        series,
        given,
        Tally.of(count, info),
        count.scale,
        count.size,
        count.gsd_mm,
        count.ground_pixels,
        count.thumbnail,
        count.quadrat,
        looked=count.looked,
        features=StoredFeatures.of(features),
    )
