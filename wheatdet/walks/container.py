"""What an .mp4 or .mov file says of itself. OpenCV reads neither its date nor whether it is cut."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wheatdet.data.images.reading import ImageError

VIDEO_SUFFIXES = {".mp4", ".mov"}
_LIVE_PHOTO_SECONDS = 5
_EPOCH = datetime(1904, 1, 1, tzinfo=UTC)
_LOCAL_TIME = re.compile(rb"(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d[+-]\d\d")
_MOST_READ, _MOST_BOXES = 2**20, 100_000
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")

Span = tuple[int, int]  # of a box's content in the file


class Header(NamedTuple):
    taken: str  # the day, by the camera's clock
    seconds: float  # that the picture plays; 0 if the file does not say
    is_trimmed: bool  # then it holds frames that are not played


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_a_moment(path: Path) -> bool:
    """As short as the clip that a phone puts beside a Live Photo."""
    with suppress(ImageError):
        return 0 < read_header(path).seconds < _LIVE_PHOTO_SECONDS
    return False


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            if file.read(8)[4:] not in _FIRST_BOXES:
                raise ImageError(f"{path}: not an MP4 or QuickTime video.")
            return _header(file, dict(_boxes(file, (0, path.stat().st_size)))[b"moov"])
    except OSError as error:
        raise ImageError(f"{path}: cannot be read ({error.strerror}).") from error
    except (KeyError, EOFError, struct.error, ZeroDivisionError):
        raise ImageError(f"{path}: the video is cut short, or holds no picture.") from None


def _header(file: BinaryIO, movie: Span) -> Header:
    def read(span: Span) -> bytes:
        file.seek(span[0])
        return file.read(min(span[1] - span[0], _MOST_READ))

    def numbers(span: Span, short: str, long: str) -> tuple[int, ...]:
        return struct.unpack_from(long if (data := read(span))[:1] == b"\1" else short, data, 4)

    boxes = list(_boxes(file, movie))
    created, _, per_second, _ = numbers(dict(boxes)[b"mvhd"], ">4I", ">QQIQ")
    # An iPhone writes the local time too. The standard's is Greenwich time.
    notes = b"".join(read(span) for name, span in boxes if name in (b"meta", b"udta"))
    taken = local[1].decode() if (local := _LOCAL_TIME.search(notes)) else _day_here(created)
    for track in (dict(_boxes(file, span)) for name, span in boxes if name == b"trak"):
        media = dict(_boxes(file, track[b"mdia"]))
        if read(media[b"hdlr"])[8:12] == b"vide":
            played = numbers(track[b"tkhd"], ">5I", ">QQIIQ")[-1] / per_second
            *_, rate, length = numbers(media[b"mdhd"], ">4I", ">QQIQ")
            return Header(taken, played, length / rate > played + 0.05)
    raise KeyError


def _boxes(file: BinaryIO, within: Span) -> Iterator[tuple[bytes, Span]]:
    start, end = within
    for _ in range(_MOST_BOXES):
        file.seek(start)
        if end - start < 8:
            return
        size, name = struct.unpack(">I4s", file.read(8))
        size = struct.unpack(">Q", file.read(8))[0] if size == 1 else size or end - start
        if not 8 <= size <= end - start:
            if name in (b"moov", b"mdat", b"moof"):
                raise EOFError
            return  # some phones append data of their own
        yield name, (file.tell(), start + size)
        start += size


def _day_here(seconds: int) -> str:
    with suppress(OverflowError, OSError, ValueError):
        if seconds:
            return (_EPOCH + timedelta(seconds=seconds)).astimezone().date().isoformat()
    return ""
