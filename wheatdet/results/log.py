"""Records on disk. A line is `[checksum, number, records]`, and holds whole or not at all.

Photos get archived, so a damaged line could not be counted again: the log has a spare copy. The
other processes of a shared job have a log each, which the first takes over at the end.
"""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from wheatdet.errors import DamageError, UserError
from wheatdet.files import replacing
from wheatdet.outputs.ledger import JOURNAL
from wheatdet.results import blobs
from wheatdet.results.blobs import Blob
from wheatdet.results.records import FORMAT, AnyRecord, Call, Finished, Record, blobs_of

MAIN, SPARE = f"{JOURNAL}/0.jsonl", f"{JOURNAL}/0.spare"
_HEADS = f"{JOURNAL}/heads"
_LINE = tuple[str, int, list[AnyRecord]]
_CHECKED_FROM = len(b'["01234567",')

Lines = dict[int, Sequence[Record]]  # by number


class Log:
    def __init__(self, root: Path, lines: Lines | None = None) -> None:
        """With `lines`, it is not on disk yet."""
        self.root, self.lines, self.damage = root, lines or {}, ""
        self._is_sound, self._size = lines is None, self._size_now()
        if lines is None:
            self._read()
        self._writer = f"{max(self.lines, default=0)}-0"  # it names this process's file of blobs
        self._referred: set[str] = set()

    @property
    def is_finished(self) -> bool:
        return bool(self.lines) and not self._pending()

    @property
    def has_results(self) -> bool:
        return any(isinstance(x[-1], Finished) for x in reversed(self.lines.values()))

    def records(self, pending: bool = False) -> list[Record]:
        """As the last finished count left them, or with one that is `pending`."""
        hidden = [] if pending else self._pending()
        numbers = [x for x in self.lines if x not in hidden]
        start = self._start(numbers)
        others = (x for path in self._other_logs() for x in _parse(path)[0].values())
        lines = [*(self.lines[x] for x in numbers if x >= start), *(others if pending else ())]
        return [record for line in lines for record in line]

    def require_whole(self, pending: bool = False) -> None:
        hidden = self._pending() if self.has_results and not pending else []
        start = self._start([x for x in self.lines if x not in hidden])
        numbers = [x for x in self.lines if x >= start]
        if numbers and numbers != list(range(start, start + len(numbers))):
            raise DamageError(
                f"{self.root / MAIN} and its spare copy are both damaged. Restore {JOURNAL} from a "
                "backup, or count again with --overwrite, which keeps the corrections.",
                "damaged",
                self.root / JOURNAL,
            )

    def require_unchanged(self) -> None:
        """It was read before the folder was locked."""
        if self._size != self._size_now():
            raise UserError(f"Another job has just written to {self.root}. Try again.")

    def add(self, *records: Record, flush: bool = False) -> None:
        """The caller holds the folder's lock."""
        self.mend()
        line = self._as_line(number := next(reversed(self.lines), 0) + 1, records)
        if flush:
            blobs.flush(self.root / _HEADS, self._writer)
        for name in (MAIN, SPARE):
            _append(self.root / name, line, flush)
        self.lines[number] = records

    def add_from_rank(self, rank: int, record: Record) -> None:
        path, self._writer = (
            self.root / JOURNAL / f"{rank}.jsonl",
            f"{max(self.lines, default=0)}-{rank}",
        )
        _append(path, self._as_line(path.stat().st_size if path.exists() else 0, [record]), False)

    def take_over(self) -> None:
        for path in self._other_logs():
            for line in _parse(path)[0].values():
                self.add(*line)
            path.unlink()

    def finish(self, *records: Record) -> None:
        self.add(*records, Finished(), flush=True)
        if (start := self._start(list(self.lines))) > min(self.lines):
            self.lines = {x: line for x, line in self.lines.items() if x >= start}
            self._is_sound, self._referred = False, set()
            self.mend()
            for path in (self.root / _HEADS).glob("*-*.*"):
                if path.stem not in self._referred:
                    path.unlink()

    def mend_blobs(self) -> None:
        records = (x for line in self.lines.values() for x in line)
        blobs.mend(self.root / _HEADS, (y for x in records for y in blobs_of(x)))

    def mend(self) -> None:
        """The spare comes first: once it exists, the folder has this format."""
        if not self._is_sound:
            data = b"".join(self._as_line(*x) for x in self.lines.items())
            blobs.flush(self.root / _HEADS, self._writer)
            for name in (SPARE, MAIN):
                with replacing(self.root / name) as draft:
                    draft.write_bytes(data)
            self._is_sound = True

    def _size_now(self) -> int:
        return path.stat().st_size if (path := self.root / MAIN).is_file() else 0

    def _read(self) -> None:
        main, spare = (self.root / x for x in (MAIN, SPARE))
        self.lines, data = _parse(main)
        if spare.exists() and spare.read_bytes() != data:
            spared = _parse(spare)[0]
            if spared.keys() - self.lines.keys():
                self.damage = f"{main} is damaged, and was read from its spare copy."
            self.lines, self._is_sound = dict(sorted((spared | self.lines).items())), False
        self._is_sound &= spare.exists() or not data

    def _pending(self) -> list[int]:
        calls = []
        for number in reversed(self.lines):
            if isinstance(self.lines[number][-1], Finished):
                break
            if isinstance(self.lines[number][0], Call):
                calls.append(number)
        return calls

    def _start(self, numbers: list[int]) -> int:
        """The last line that began anew; 0 if that is lost."""
        firsts = ((x, self.lines[x][0]) for x in reversed(numbers))
        return next((x for x, first in firsts if isinstance(first, Call) and first.anew), 0)

    def _other_logs(self) -> Iterator[Path]:
        return iter(sorted((self.root / JOURNAL).glob("[1-9]*.jsonl")))

    def _as_line(self, number: int, records: Sequence[Record]) -> bytes:
        """Through `json`, which alone keeps a file's name that is not valid Unicode."""
        values = msgspec.to_builtins(list(records), enc_hook=self._plain)
        rest = f"{number},{json.dumps(values, separators=(',', ':'))}]".encode()
        return b'\n["%08x",%b' % (zlib.crc32(rest), rest)  # a cut line must not spoil the next

    def _plain(self, value: Blob | np.generic) -> object:
        if not isinstance(value, Blob):
            return value.item()
        self._referred.add((address := value.store(self.root / _HEADS, self._writer))[0])
        return address


def _append(path: Path, line: bytes, flush: bool) -> None:
    with path.open("ab") as file:
        file.write(line)
        if flush:
            file.flush()
            os.fsync(file.fileno())


def _parse(path: Path) -> tuple[Lines, bytes]:
    data, heads = path.read_bytes() if path.is_file() else b"", path.parents[1] / _HEADS
    whole = (
        x
        for x in data.split(b"\n")
        if x[2 : _CHECKED_FROM - 2] == b"%08x" % zlib.crc32(x[_CHECKED_FROM:])
    )
    decoder = msgspec.json.Decoder(_LINE, dec_hook=lambda _, x: Blob(b"", heads, x))

    def decode(line: bytes) -> tuple[str, int, Sequence[Record]]:
        if b"\\udc" in line:  # a file's name that is not valid Unicode
            return msgspec.convert(
                json.loads(line), _LINE, str_keys=True, dec_hook=decoder.dec_hook
            )
        return decoder.decode(line)

    try:
        lines = {number: records for _, number, records in map(decode, whole)}
        if any(isinstance(x[0], Call) and x[0].format > FORMAT for x in lines.values()):
            raise msgspec.ValidationError
    except msgspec.ValidationError:
        raise UserError(
            f"{path.parents[1]} is from a later wheatdet. Upgrade to open it."
        ) from None
    return lines, data
