"""A results folder, opened: its records, its corrections, and what follows from them."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from wheatdet.counting.inputs import open_frame, open_source
from wheatdet.counting.sources import ImageSource
from wheatdet.data.boxes import Detections
from wheatdet.errors import UserError
from wheatdet.memory import in_bulk
from wheatdet.outputs.ledger import JOURNAL
from wheatdet.results.corrections import Corrections, Edit
from wheatdet.results.library import Library, Subject
from wheatdet.results.log import Log
from wheatdet.results.migrations.opening import open_log
from wheatdet.results.records import Compared
from wheatdet.results.replay import CorrectedBoxes, replay
from wheatdet.results.revision import corrected, counted
from wheatdet.results.summarise import marks_of, summarise
from wheatdet.results.summary import Summary
from wheatdet.results.targets import edits_by_subject
from wheatdet.results.whereabouts import Whereabouts

PUBLISHED = f"{JOURNAL}/published"


class Published(msgspec.Struct):
    """What the outputs were made from. Losing this only costs making them again."""

    tables: str = ""
    heads: str = ""
    overlays: dict[str, str] = {}
    beside: dict[str, str] = {}  # the name under which an output stands, where its own was taken

    @classmethod
    def read(cls, root: Path) -> Self:
        with suppress(OSError, ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads((root / PUBLISHED).read_bytes()), cls)
        return cls()

    @staticmethod
    def mark(*values: object) -> str:
        return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


class CountResults:
    def __init__(
        self, log: Log, library: Library | None = None, corrections: Corrections | None = None
    ) -> None:
        self.root, self.log = log.root, log
        self.library = library or Library(log.records())
        self.corrections = corrections or Corrections(log.root)
        self._summary: tuple[str, Summary] | None = None

    @classmethod
    @in_bulk()
    def open(cls, root: Path) -> Self:
        (log := open_log(root)).require_whole()
        if not log.has_results:
            advice = "Finish it with --resume." if log.lines else "Give a count's --out."
            raise UserError(f"{root} holds no finished count. {advice}", "unfinished")
        return cls(log)

    @cached_property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts.of(self.root, self.library)

    @property
    def subjects(self) -> list[Subject]:
        return list(self.summary().by_subject)

    @property
    def version(self) -> str:
        """It changes with any record or edit."""
        self.corrections.refresh()
        return f"{max(self.log.lines)} {self.corrections.digest}"

    @property
    def is_published(self) -> bool:
        return Published.read(self.root).tables == self.version

    def summary(self) -> Summary:
        version = self.version
        if not (known := self._summary) or known[0] != version:
            self._summary = known = (version, summarise(self.library, self.corrections.edits))
        return known[1]

    def remember(self, compared: list[Compared]) -> None:
        """They change no figure, so the summary stands. The caller holds the folder's lock."""
        summary = self.summary()
        self.log.add(*compared, flush=True)
        compared.clear()
        self._summary = (self.version, summary)

    def edits(self) -> dict[Subject, list[Edit]]:
        return edits_by_subject(self.library, self.corrections.edits)[0]

    def marks(self, subject: Subject) -> CorrectedBoxes:
        """A copy of its own, to try an edit on."""
        assert subject.tally
        edits = self.edits().get(subject, [])
        return replay(subject.tally.detections.heads.boxes, edits)

    def heads(self, subjects: Iterable[Subject]) -> Iterator[Detections]:
        """Of each subject, which must have a tally, with its corrections."""
        edits = self.edits()
        for subject in subjects:
            assert subject.tally
            if subject in edits:
                marks = marks_of(subject, tuple(edits[subject]))
                yield counted(subject, corrected(subject.tally, marks))
            else:
                yield subject.tally.detections.heads

    def file_of(self, subject: Subject) -> Path:
        seen = subject.entry.seen
        path = self.whereabouts.path_of(seen.path)
        if found := self.whereabouts.file_of(seen) or (not seen.is_identified and path):
            return found
        if path.exists():
            raise UserError(
                f"{path} has changed since it was counted. Count again to see it.",
                "photo_changed",
                path,
            )
        raise UserError(f"{path} is no longer there. Put it back to see it.", "photo_gone", path)

    def picture(self, subject: Subject) -> ImageSource:
        if subject.time is not None:
            return open_frame(self.file_of(subject), subject.time)
        return open_source(self.file_of(subject), subject.entry.seen.page)
