"""Detections are most of what is stored, so they lie beside the log, and are read on demand."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from wheatdet.data.boxes import Detections, as_boxes
from wheatdet.errors import UserError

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
    def of(cls, found: Detections) -> Self:
        return cls(np.c_[found.boxes, found.scores].astype("<f4").tobytes())

    def detections(self) -> Detections:
        values = np.frombuffer(self._read(), "<f4").reshape(-1, 5)
        return Detections(as_boxes(values[:, :4]), values[:, 4])

    def store(self, folder: Path, name: str) -> Address:
        if not self.address:
            folder.mkdir(parents=True, exist_ok=True)
            first, spare = (folder / f"{name}{x}" for x in _COPIES)
            start = first.stat().st_size if first.exists() else 0
            for path in (first, spare):
                path.touch()
                with path.open("rb+") as file:
                    file.seek(start)
                    file.write(self._data)
            self.address = (name, start, len(self._data), zlib.crc32(self._data))
            self._data, self._folder = b"", folder
        return self.address

    def _read(self) -> bytes:
        if not (self.address and self._folder):
            return self._data
        name, start, length, checksum = self.address
        for suffix in _COPIES:
            path = self._folder / f"{Path(name).name}{suffix}"
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(start)
                if zlib.crc32(data := file.read(length)) == checksum:
                    return data
        raise UserError(
            f"{path} and its twin are damaged or missing. Restore them from a backup, or count "
            "again with --overwrite, which keeps the corrections."
        )


def flush(folder: Path, name: str) -> None:
    for suffix in _COPIES:
        with suppress(FileNotFoundError), (folder / f"{name}{suffix}").open("rb+") as file:
            os.fsync(file.fileno())
