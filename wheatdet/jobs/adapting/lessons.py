"""What was learnt from a count's checked pictures, and which of them a model has therefore seen."""

import itertools
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from wheatdet.files import replacing
from wheatdet.models.model_file import bundled_name
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.trials.rows import ImageRow, PlotRow

LEARNT = "learnt"
_FILE = f"{LEARNT}/lessons.json"

Rows = dict[Subject, ImageRow | PlotRow]


class Lesson(msgspec.Struct, frozen=True):
    """One calibration. Each picture is judged by models that did not learn from it."""

    base: str  # the fingerprint of the model that it was compared with
    pictures: list[str]  # that it learnt from
    judged_on: int
    errors: tuple[float, float]  # the mean, in heads a picture: before and after
    biases: tuple[float, float]  # the share by which the total is off
    model: str = ""  # its place in the results. Only a better one is kept
    fingerprint: str = ""


class Lessons(msgspec.Struct):
    calibrations: list[Lesson] = []
    exported: list[str] = []  # pictures that any model of the user's may have been trained on

    @classmethod
    def read(cls, root: Path) -> Self:
        with suppress(OSError, ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads((root / _FILE).read_bytes()), cls)
        return cls()

    def write(self, root: Path) -> None:
        with replacing(root / _FILE) as draft:
            draft.write_text(json.dumps(msgspec.to_builtins(self)))

    def that_made(self, fingerprint: str) -> Lesson | None:
        return next((x for x in reversed(self.calibrations) if x.fingerprint == fingerprint), None)

    def latest_about(self, fingerprint: str) -> Lesson | None:
        own = (x for x in reversed(self.calibrations) if fingerprint in (x.base, x.fingerprint))
        return next(own, None)


def fingerprint_of(results: CountResults) -> str:
    """Of the model that made the counts."""
    assert results.library.call
    return str(results.library.call.model.settings.get("model"))


def checked(results: CountResults) -> Rows:
    return {x: row for x, row in _checkable(results).items() if row.checked}


def fair_sample(results: CountResults) -> Rows:
    """The checked pictures, with no more of the doubtful ones than chance would have drawn.

    People check those first. So one takes part only once the checks of the others would have
    passed it in the page's random order.
    """
    rows = _checkable(results)
    sound = {x for x, row in rows.items() if not (row.reasons or (x.tally and x.tally.reasons))}
    ahead, reached = sum(rows[x].checked for x in sound), set(sound)
    for subject in sorted(rows, key=lambda x: x.key):
        if (ahead := ahead - (subject in sound)) < 0:
            break
        reached.add(subject)
    return {x: row for x, row in rows.items() if row.checked and x in reached}


def _checkable(results: CountResults) -> Rows:
    summary = results.summary()
    return {
        subject: row
        for subject, row in summary.by_subject.items()
        if not row.excluded and not summary.by_entry[subject.entry].duplicate_of
        # A video's checks are its frames', and a marked crop leaves heads out.
        if subject.tally and not (isinstance(row, ImageRow) and row.crop)
    }


def held_out(results: CountResults, sample: Rows) -> Rows:
    """Those that the counting model did not learn from."""
    seen = seen_by_model(results)
    return {x: row for x, row in sample.items() if id_of(results, x) not in seen}


def seen_by_model(results: CountResults) -> set[str]:
    models = results.whereabouts.models_of(results.library.options)
    lessons = Lessons.read(results.root)
    if all(map(bundled_name, models)):
        return set()
    if lesson := lessons.that_made(fingerprint_of(results)):
        return set(lesson.pictures)
    if any(x.is_relative_to(results.root.resolve() / LEARNT) for x in models):
        return {id_of(results, x) for x in checked(results)}  # nothing says from which
    return set(lessons.exported)


def id_of(results: CountResults, subject: Subject) -> str:
    library = results.library
    return f"{library.picture(subject.entry.seen.photo)} {library.plot_key(subject.region).label}"


def note_export(results: CountResults, subjects: Iterable[Subject]) -> None:
    lessons = Lessons.read(results.root)
    lessons.exported = sorted({*lessons.exported, *(id_of(results, x) for x in subjects)})
    lessons.write(results.root)


def unused(root: Path, name: str) -> Path:
    """In `learnt/`. Nothing there is replaced, because an earlier count may have used it."""
    return next(x for n in itertools.count(1) if not (x := root / LEARNT / name.format(n)).exists())
