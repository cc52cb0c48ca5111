"""Counting a video: each of its chosen frames goes through the counter as a photo would."""

import statistics
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.cover import MOST_COVERED, covered_share
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.review.alleys import with_alley_doubts
from wheatdet.counting.review.filming import video_doubts
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.sources import Photo
from wheatdet.counting.walk import Piece, Walk
from wheatdet.data.images.reading import ImageError
from wheatdet.walks import video
from wheatdet.walks.features import Features, shrunk
from wheatdet.walks.filming import frame_links
from wheatdet.walks.frames import chosen_frames
from wheatdet.walks.links import Move

_PREVIEW = 40_000  # pixels


@dataclass(frozen=True, eq=False)
class CountedFrame:
    time: int  # milliseconds
    count: Count
    features: Features
    preview: bytes  # a small JPEG, for the picture of the walk
    track: int
    pose: Move


class CountedVideo(NamedTuple):
    frames: list[CountedFrame]
    walk: Walk
    reasons: tuple[Reason, ...]

    def typical(self, name: str) -> float:
        """Of an attribute of the frames' counts. Frames without heads say nothing."""
        counts = [x.count for x in self.frames]
        return statistics.median_low(
            getattr(x, name) for x in [x for x in counts if x.count] or counts
        )


def counted_frames(
    counter: HeadCounter, path: Path, ground: GroundScale
) -> Generator[tuple[Photo, CountedFrame]]:
    with video.opened(path) as opened:
        for frame in chosen_frames(opened):
            picture = Photo(cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2RGB))
            count = with_alley_doubts(counter.count(picture, ground))
            kept = count.kept_candidates()  # a long video has very many weaker ones
            count = replace(count, candidates=kept, reasons=(*count.reasons, *_hidden(picture)))
            small = shrunk(frame.pixels, _PREVIEW)
            preview = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
            own = (frame.features, preview, frame.track, frame.pose)
            yield picture, CountedFrame(frame.time, count, *own)


def _hidden(picture: Photo) -> list[Reason]:
    """Boots and bars are too smooth to have features, by which they would be seen to stay put."""
    whole = Quadrat.of_user(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * picture.size)
    share = covered_share(picture.overview(1), picture.size, whole)
    return [because("in_view", round(share, 2))] if share > MOST_COVERED else []


def count_video(counter: HeadCounter, path: Path, ground: GroundScale) -> CountedVideo:
    """`ground` is that of `video_scale`."""
    frames = [x for _, x in counted_frames(counter, path, ground)]
    if not frames:
        raise ImageError(f"{path}: the video shows nothing but blank frames.")
    features, tracks, poses = zip(*((x.features, x.track, x.pose) for x in frames), strict=True)
    links = frame_links(features, lambda x: frames[x].count.boxes, tracks, poses)
    walk = Walk([Piece.of(x.count, counter.info.head_px) for x in frames], links)
    reasons = video_doubts(walk, [x.time for x in frames], frames[0].count.size)
    return CountedVideo(frames, walk, tuple(reasons))
