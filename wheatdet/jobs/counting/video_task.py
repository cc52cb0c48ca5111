"""One video to count. It is one piece of work, and gives one record."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import video_scale
from wheatdet.counting.videos import count_video
from wheatdet.errors import UserError
from wheatdet.jobs.counting.tasks import Piece, failure, record_of
from wheatdet.results.blobs import Blob
from wheatdet.results.library import Library
from wheatdet.results.records import (
    Counted,
    Failed,
    Film,
    Frame,
    Record,
    Seen,
    StoredDetections,
    Tally,
)


@dataclass(frozen=True)
class VideoTask:
    seen: Seen
    path: Path
    counter: HeadCounter
    series: str
    ground: GroundScale

    def pieces(self, _: Library) -> Sequence[Piece]:
        return [self.count]

    def conclude(self, _: Library) -> Sequence[Record]:
        return []

    def count(self) -> Counted | Failed:
        ground = video_scale(self.ground)[0]
        try:
            video = count_video(self.counter, self.path, ground)
        except UserError as error:
            return failure(self.seen, self.path, self.series, str(error))
        frames = [
            Frame(
                x.time,
                record_of("", "", ground, x.count, x.features, self.counter.info),
                Blob(x.preview),
            )
            for x in video.frames
        ]
        first = video.frames[0].count
        tally = Tally(
            video.walk.figures(self.counter.spread),
            video.reasons,
            StoredDetections(Blob(), first.threshold, None, 0),
            video.typical("confidence"),
            video.typical("fitting_gsd_mm"),
        )
        own = (tally, video.typical("scale"), first.size, first.gsd_mm)
        film = Film(frames, list(video.walk.links))
        return Counted(self.seen.photo, self.series, self.ground, *own, film=film)
