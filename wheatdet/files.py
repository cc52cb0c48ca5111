"""Writing files so that a kill or a full disk never leaves half of one."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import tenacity

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(PermissionError),
    wait=tenacity.wait_exponential(0.02),
    stop=tenacity.stop_after_attempt(7),
    reraise=True,
)
def replace(source: Path, target: Path) -> None:
    """On Windows a rename fails for a moment while a scanner or a sync client reads the file."""
    os.replace(source, target)  # noqa: PTH105


@contextmanager
def locked(path: Path, seconds: float = 0) -> Iterator[None]:
    """Raises `filelock.Timeout`. On a network drive without locks, a marker file serves."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path).acquire(seconds)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        lock = filelock.SoftFileLock(path.with_suffix(".held")).acquire(seconds)
    with lock:
        yield


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a sibling path to write; it takes the place of `path` only once it is whole."""
    with draft_of(path) as partial:
        yield partial
        sync(partial)
        replace(partial, path)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.partial{path.suffix}")
    partial.unlink(missing_ok=True)  # a kill can leave one, and GDAL would add to it
    try:
        yield partial
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
