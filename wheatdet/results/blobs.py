"""Detections are most of what is stored, so they lie beside the log, and are read on demand."""

import os
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial, reduce
from pathlib import Path
from typing import Self

import numpy as np

from wheatdet.data.boxes import Detections, as_boxes
from wheatdet.errors import DamageError

Address = tuple[str, int, int, int]  # a file's name, the start, the length and a checksum
_COPIES = (".bin", ".spare")


class Blob:
    """In memory until a log stores it."""

    __slots__ = ("_data", "_folder", "address")

    def __init__(
        self, data: bytes = b"", folder: Path | None = None, address: Address | None = None
    ) -> None:
        self._data, self._folder, self.address = data, folder, address

    @classmethod
    def of(cls, found: Detections, classes: Sequence[str] = ()) -> Self:
        """With `classes`, a sixth column has each head's place among them."""
        places = [list(map(classes.index, found.class_names()))] if classes else []
        return cls(np.column_stack([found.boxes, found.scores, *places]).astype("<f4").tobytes())

    def detections(self, classes: Sequence[str] = ()) -> Detections:
        values = np.frombuffer(self.read(), "<f4").reshape(-1, 6 if classes else 5)
        names = np.array(classes)[values[:, 5].astype(int)] if classes else None
        return Detections(as_boxes(values[:, :4]), values[:, 4], names)

    def store(self, folder: Path, name: str) -> Address:
        if not self.address:
            first = folder / f"{name}{_COPIES[0]}"
            _write(folder, name, start := first.stat().st_size if first.exists() else 0, self._data)
            self.address = (name, start, len(self._data), zlib.crc32(self._data))
            self._data, self._folder = b"", folder
        return self.address

    def read(self) -> bytes:
        if not (self.address and self._folder):
            return self._data
        name, start, length, checksum = self.address
        for suffix in _COPIES:
            path = self._folder / f"{Path(name).name}{suffix}"
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(start)
                if zlib.crc32(data := file.read(length)) == checksum:
                    return data
        raise DamageError(
            f"{path} and its twin are damaged or missing. Restore them from a backup, or count "
            "again with --overwrite, which keeps the corrections.",
            "damaged",
            path,
        )


def mend(folder: Path, blobs: Iterable[Blob]) -> None:
    """Where the two copies differ, each blob is put right from the one that is sound."""

    @cache
    def differ(name: str) -> bool:
        first, spare = (folder / f"{Path(name).name}{x}" for x in _COPIES)
        return not (first.is_file() and spare.is_file() and _digest(first) == _digest(spare))

    for (name, start, *_), data in [
        (x.address, x.read()) for x in blobs if x.address and differ(x.address[0])
    ]:
        _write(folder, name, start, data)


def _digest(path: Path) -> int:
    with path.open("rb") as file:
        return reduce(lambda x, y: zlib.crc32(y, x), iter(partial(file.read, 2**20), b""), 0)


def _write(folder: Path, name: str, start: int, data: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in _COPIES:
        (path := folder / f"{Path(name).name}{suffix}").touch()
        with path.open("rb+") as file:
            file.seek(start)
            file.write(data)


def flush(folder: Path, name: str) -> None:
    for suffix in _COPIES:
        with suppress(FileNotFoundError), (folder / f"{name}{suffix}").open("rb+") as file:
            os.fsync(file.fileno())
