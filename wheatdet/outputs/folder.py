"""The one rule for output: replace only what wheatdet wrote, and only if nobody has edited it."""

import hashlib
import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import filelock

from wheatdet.errors import UserError
from wheatdet.files import draft_of, locked, replace, replacing, sync
from wheatdet.outputs import ledger
from wheatdet.outputs.ledger import ANY, HIDDEN, JOURNAL, UNSURE


class OutputFolder:
    """`check` changes nothing. Entering checks again, and locks the folder for this owner.

    `names` are the files to be written, below `root`. `advice` ends the message that refuses to
    replace earlier results; None allows replacing them. `continued` are files that the user told
    this job to go on from, whoever wrote them. `unrecorded` are this owner's files, if it has no
    ledger.
    """

    def __init__(
        self,
        root: Path,
        owner: str,
        names: Iterable[str],
        inputs: Iterable[Path] = (),
        advice: str | None = None,
        rank: int = 0,
        continued: Collection[str] = (),
        unrecorded: ledger.Entries | None = None,
        home: str = HIDDEN,
    ) -> None:
        self._continued, self._unrecorded = continued, unrecorded or {}
        self.root, self.owner, self.names, self.advice = root, owner, list(names), advice
        self.notes: list[str] = []  # what the user should hear of
        self.written: dict[str, str] = {}  # each name, and the one that it was written under
        self._inputs: set[object] = set()
        self.protect(inputs)
        self._ledger_file = root / home / f"{owner}.{rank}.jsonl"
        self._spares = [root / home / f"{owner}.spare.jsonl"] if home == JOURNAL else []
        self._hashed: dict[str, tuple[tuple[int, int], Any]] = {}
        self._unwritten: dict[str, bytes] = defaultdict(bytes)
        self._threads = threading.RLock()
        self._lock_file, self._held = root / home / f"{owner}.lock", ExitStack()
        self.reload()

    @classmethod
    def for_command(
        cls, root: Path, owner: str, names: Iterable[str], inputs: Iterable[Path], overwrite: bool
    ) -> Self:
        advice = None if overwrite else "Choose another --out, or pass --overwrite."
        return cls(root, owner, names, inputs, advice).check()

    @classmethod
    def for_file(
        cls, path: Path, inputs: Iterable[Path], overwrite: bool, sidecars: Iterable[str] = ()
    ) -> Self:
        if path.is_dir():
            raise UserError(f"{path} is a folder. --out names the file to write.")
        return cls.for_command(path.parent, path.name, [path.name, *sidecars], inputs, overwrite)

    @property
    def owned(self) -> list[str]:
        return list(self._own)

    def protect(self, inputs: Iterable[Path]) -> None:
        self._inputs.update(filter(None, map(_identity, inputs)))

    def reload(self) -> None:
        self._ledgers = {self.owner: self._unrecorded} | ledger.read_ledgers(self.root)
        self._own = defaultdict(set, self._ledgers.get(self.owner, {}))
        self._ledgers[self.owner] = self._own
        for name in self._continued:
            if not self._marks(name):
                self._own[name].add(UNSURE)

    def check(self) -> Self:
        present = [name for name in self.names if os.path.lexists(self.root / name)]
        for name in present:
            if _identity(self.root / name) in self._inputs:
                raise UserError(
                    f"The results would replace {self.root / name}, which is an input. "
                    "Write them somewhere else."
                )
        for name in present:
            if not self._marks(name):
                known = any(name in entries for entries in self._ledgers.values())
                why = "has changed since wheatdet wrote it" if known else "is not wheatdet's own"
                raise UserError(
                    f"{self.root / name} is in the way: it {why}, so it is never replaced. "
                    "Move it, or write the results somewhere else."
                )
        for folder in {self.root, *((self.root / name).parent for name in self.names)}:
            if blocker := next((x for x in (folder, *folder.parents) if x.is_file()), None):
                raise UserError(f"{blocker} is a file, and the results need a folder there.")
        earlier = present or [name for name in self._own if (self.root / name).exists()]
        if earlier and self.advice is not None:
            raise UserError(f"{self.root / earlier[0]} is from an earlier run. {self.advice}")
        return self

    def __enter__(self) -> Self:
        self.check()
        self._made = [x for x in (self._lock_file.parent, self.root) if not x.exists()]
        with ExitStack() as held:
            try:
                held.enter_context(locked(self._lock_file))
            except filelock.Timeout:
                raise UserError(f"Another job is writing to {self.root}.") from None
            self.reload()
            self.check()
            self._held = held.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            for name in list(self._unwritten):
                self.append(name, b"")
            if failure is None:
                self.reload()
                self._compact()
        finally:
            self._held.close()
        if failure is not None and not self._own:  # nothing was written, so leave no trace
            with suppress(OSError):
                self._lock_file.unlink(missing_ok=True)
                for folder in self._made:
                    folder.rmdir()

    def clear(self, keep: Collection[str] = ()) -> None:
        """Delete this owner's earlier files. Inputs and edited files stay."""
        for name in sorted(self._own.keys() - set(keep)):
            path = self.root / name
            if not path.is_file() or _identity(path) in self._inputs:
                continue
            if not self._marks(name, [self._own]):
                self.notes.append(f"{path} is from an earlier run. It has changed, so it is kept.")
                continue
            with suppress(PermissionError):  # open in Excel; writing it later says so
                self._keep_if_unsure(name)
                path.unlink(missing_ok=True)
            if path.parent != self.root:
                with suppress(OSError):
                    path.parent.rmdir()

    @contextmanager
    def writing(self, name: str, or_beside: bool = True) -> Iterator[Path]:
        """Yield a path to write, which becomes `name` once it is whole.

        If that file is locked, or was changed during the job, the new one is numbered instead.
        """
        with draft_of(self.root / name) as partial:
            yield partial
            sync(partial)
            mark = ledger.fingerprint(partial)
            with self._threads:
                placed = next(
                    x for x in _numbered(name) if self._place(partial, x, mark, or_beside)
                )
            self._unwritten.pop(name, None)
            self.written[name] = placed
            if placed != name:
                self.notes.append(
                    f"{self.root / name} is open in another program or has changed, and is out "
                    f"of date. The new one is {self.root / placed}."
                )

    def write(self, name: str, content: str | bytes) -> None:
        with self.writing(name) as partial:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)

    def append(self, name: str, data: bytes) -> None:
        """While another program locks the file, the data waits for the next call."""
        path = self.root / name
        self._unwritten[name] += data
        with suppress(PermissionError), path.open("ab") as file:
            grown = None
            if not file.tell() or self._marks(name) - {UNSURE}:
                (grown := self._digest(name).copy()).update(self._unwritten[name])
                self.record(name, grown.hexdigest())
            file.write(self._unwritten.pop(name))
            file.flush()
            if grown:
                self._hashed[name] = (_state(path), grown)

    def record(self, name: str, mark: str = ANY) -> None:
        """Own a file that a library writes by itself."""
        with self._threads:
            if not self._ledger_file.exists():  # from now on the ledger alone says what is ours
                self._write_ledger()
            with self._ledger_file.open("a") as file:
                file.write(ledger.as_line(name, mark))
            self._own[name].add(mark)

    def _place(self, partial: Path, name: str, mark: str, or_beside: bool) -> bool:
        path = self.root / name
        try:
            if os.path.lexists(path) and (_identity(path) in self._inputs or not self._marks(name)):
                if path.is_file() and ledger.fingerprint(path) == mark:  # nothing would be lost
                    self.record(name, mark)
                    return True
                raise PermissionError(0, "it has changed since wheatdet wrote it")
            self._keep_if_unsure(name)
            self.record(name, mark)
            replace(partial, path)
        except PermissionError:
            if or_beside and os.path.lexists(path):
                return False
            raise
        return True

    def _keep_if_unsure(self, name: str) -> None:
        if (self.root / name).exists() and self._marks(name) == {UNSURE}:
            kept = self.root / HIDDEN / "kept"
            target = next(kept / x for x in _numbered(name) if not (kept / x).exists())
            target.parent.mkdir(parents=True, exist_ok=True)
            replace(self.root / name, target)
            note = f"Earlier files that you may have edited were moved to {kept}."
            self.notes += [note] * (note not in self.notes)

    def _marks(self, name: str, ledgers: Iterable[ledger.Entries] = ()) -> set[str]:
        """The recorded marks that the file fits; none if it is foreign or edited."""
        path = self.root / name
        marks = set().union(*(x.get(name, ()) for x in ledgers or self._ledgers.values()))
        if not marks or path.is_symlink() or not path.is_file():
            return set()
        with suppress(PermissionError):
            if marks - {ANY, UNSURE} and (own := self._digest(name).hexdigest()) in marks:
                return {own}
        return marks & {ANY, UNSURE}

    def _digest(self, name: str) -> Any:
        state = _state(self.root / name)
        if name not in self._hashed or self._hashed[name][0] != state:
            with (self.root / name).open("rb") as file:
                self._hashed[name] = (state, hashlib.file_digest(file, "sha256"))
        return self._hashed[name][1]

    def _compact(self) -> None:
        self._write_ledger(*self._spares)  # a season's files must outlast damage to one ledger
        for other in set(ledger.ledger_files(self.root)) - {self._ledger_file, *self._spares}:
            if ledger.owner_of(other) == self.owner:  # another process's
                other.unlink()

    def _write_ledger(self, *copies: Path) -> None:
        """One line for each file that is still there."""
        lines = [
            ledger.as_line(name, mark)
            for name, marks in self._own.items()
            if (self.root / name).exists()
            for mark in sorted(
                marks if len(marks) == 1 else self._marks(name, [self._own]) or marks
            )
        ]
        for file in (self._ledger_file, *copies):
            with replacing(file) as partial:
                partial.write_text("".join(lines))


def owners_below(folders: Iterable[Path]) -> dict[Path, str]:
    """Every file that the ledgers in these folders name, edited or not, and its owner."""
    return {
        root / name: owner
        for root in folders
        for owner, entries in ledger.read_ledgers(root).items()
        for name in entries
    }


def _numbered(name: str) -> Iterator[str]:
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    return itertools.chain([name], (f"{stem} ({n}){suffix}" for n in itertools.count(2)))


def _identity(path: Path) -> tuple[int, int] | str | None:
    """The same for every path to one file: through links, or in another letter case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
