"""A video's frames, upright and in 8 bits, one at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from wheatdet.data.images.reading import ImageError
from wheatdet.walks.container import read_header

MAX_MINUTES = 15
MAX_PIXELS = 7680 * 4320
_OPENING = (0, 500, 1000, 2000)  # milliseconds
_LAST_FRAME = 0.5  # seconds that it may be shown for

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a fault gets one message, and that is ours


class Video:
    def __init__(self, path: Path, capture: cv2.VideoCapture) -> None:
        self._path, self._capture = path, capture

    def times(self) -> Iterator[int]:
        """Steps through the frames, whose rate may vary. Each is known by its millisecond."""
        header, frames, time = read_header(self._path), 0, 0
        while self._capture.grab():
            frames, time = frames + 1, self._time()
            if time > MAX_MINUTES * 60_000 + 1000:
                raise _too_long(self._path)
            yield time
        is_whole = frames >= self._capture.get(cv2.CAP_PROP_FRAME_COUNT) - 2
        is_whole |= header.is_trimmed and time / 1000 >= header.seconds - _LAST_FRAME
        if not (frames and is_whole):
            raise ImageError(f"{self._path}: the video is damaged, or in a codec that is not read.")

    def pixels(self) -> np.ndarray:
        """(H, W, 3) BGR of the present frame. This costs more than stepping over it."""
        is_read, pixels = self._capture.retrieve()
        if not is_read:
            raise ImageError(f"{self._path}: the video is damaged.")
        return pixels

    def go_to(self, time: int) -> None:
        """OpenCV seeks by the mean rate, so it may land late."""
        for lead in (200 * 4**n for n in range(8)):
            self._capture.set(cv2.CAP_PROP_POS_MSEC, max(time - lead, 0))
            while self._capture.grab() and self._time() < time:
                pass
            if self._time() == time:
                return
        raise ImageError(f"{self._path}: it has no frame at {time / 1000} s.")

    def _time(self) -> int:
        return round(self._capture.get(cv2.CAP_PROP_POS_MSEC))


@contextmanager
def opened(path: Path) -> Iterator[Video]:
    """FFmpeg gets the bytes and not the name, which it might take for an address."""
    if read_header(path).seconds > MAX_MINUTES * 60:
        raise _too_long(path)
    with path.open("rb") as file:
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        try:
            if not capture.isOpened():
                raise ImageError(f"{path}: the video is damaged, or in a codec that is not read.")
            width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
            if width * height > MAX_PIXELS:
                raise ImageError(f"{path}: the video's frames are over the limit, which is 8K.")
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield Video(path, capture)
        finally:
            capture.release()


def read_frame(path: Path, time: int) -> np.ndarray:
    """(H, W, 3) RGB."""
    with opened(path) as video:
        video.go_to(time)
        return cv2.cvtColor(video.pixels(), cv2.COLOR_BGR2RGB)


def opening_frames(path: Path) -> Iterator[np.ndarray]:
    """A few of its first seconds, in grey. A plot's tag is filmed then, if at all."""
    with opened(path) as video:
        times = video.times()
        for start in _OPENING:
            if any(x >= start for x in times):
                yield cv2.cvtColor(video.pixels(), cv2.COLOR_BGR2GRAY)


def _too_long(path: Path) -> ImageError:
    return ImageError(f"{path}: the video is over the limit of {MAX_MINUTES} minutes.")
