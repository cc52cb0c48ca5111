"""What 0.2.0 stored: its rows, and a journal of pieces under keys of their paths."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from wheatdet.counting.figures import Figures
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.data.images.resampling import Window
from wheatdet.errors import DamageError
from wheatdet.results.options import Options
from wheatdet.trials.layout import Layout

Kind = TypeVar("Kind")


class Row(msgspec.Struct, frozen=True):
    """Of an image or a plot."""

    heads: int | None = None
    heads_inside: float = 0.0
    area_m2: float | None = None
    interval: tuple[int, int] | None = None
    note: str = ""
    area_note: str = ""
    date: str = ""
    record: str = ""
    path: str = ""
    page: int | None = None
    picture: str = ""
    scale: float | None = None
    size: tuple[int, int] | None = None
    frame: Quadrat | None = None
    confidence: float | None = None
    is_mosaic: bool = False
    repeats: str = ""
    taken: str = ""
    given_date: str = ""
    tagged_plot: str = ""
    codes: list[str] | None = None
    attributes: dict[str, str] = {}
    coverage: float | None = None
    raster: str | None = None
    outline: list[tuple[float, float]] = []

    @property
    def name(self) -> str:
        return self.path if self.page is None else f"{self.path}#page={self.page + 1}"

    @property
    def photo(self) -> str:
        return self.picture or f"unknown {self.name}"

    @property
    def figures(self) -> Figures | None:
        own = (self.heads_inside, self.area_m2, self.interval)
        return None if self.heads is None else Figures(self.heads, self.heads, *own)


class Traits(msgspec.Struct):
    size: float | None
    sketch: str


class Piece(msgspec.Struct):
    key: str
    candidates: bytes | None = None
    threshold: float = 0.0
    ground: Window | None = None
    side: float = 0.0
    row: Row | None = None
    traits: Traits | None = None
    frame: Quadrat | None = None
    value: str | list[str] | None = None


class Match(msgspec.Struct):
    plot: int | None
    date: str


class Matches(msgspec.Struct):
    of_photos: list[Match]
    id_column: str


class State(msgspec.Struct):
    images: list[Row]
    plots: list[Row]
    layout: Layout | None = None
    threshold: float | None = None
    spread: dict[str, float] | None = None
    synthetic: bool = False
    method: dict[str, str] = {}
    matches: Matches | None = None


class Settings(msgspec.Struct):
    model: str
    threshold: float
    scale: str | float
    tile: int
    tta: bool
    gsd_mm: float | None = None
    area_m2: float | None = None
    height_m: float | None = None
    overlays: bool | None = None  # only 0.1.0 has it here


class Job(NamedTuple):
    paths: list[str]
    options: Options
    base: str  # where they were typed, from the results


class Stored(NamedTuple):
    settings: Settings
    job: Job
    state: State | None  # None if the job was stopped
    pieces: dict[str, Piece]


def read_settings(root: Path) -> Settings:
    return _read(root / ".journal/settings.json", Settings)


def read(root: Path) -> Stored:
    class Typed(msgspec.Struct):
        paths: list[str]

    class SavedJob(msgspec.Struct):
        options: Options
        base: str

    class SavedPaths(msgspec.Struct):
        options: Typed

    saved, typed = (root / ".journal/job.json", root / ".journal/results.json")
    own = _read(saved, SavedJob)
    job, pieces = Job(_read(saved, SavedPaths).options.paths, own.options, own.base), {}
    for path in sorted(root.glob(".journal/[0-9]*.jsonl")):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, msgspec.ValidationError):  # cut short; or missed below
                if not line.startswith(b'{"error"'):
                    piece = msgspec.convert(json.loads(line), Piece)
                    pieces[piece.key] = piece
    state = _read(typed, State) if typed.exists() else None
    for row in [*state.images, *state.plots] if state else []:
        if row.record and (row.record not in pieces or pieces[row.record].candidates is None):
            raise _damaged(root / ".journal/0.jsonl")
    return Stored(read_settings(root), job, state, pieces)


def _read(path: Path, kind: type[Kind]) -> Kind:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except (FileNotFoundError, ValueError, msgspec.ValidationError):
        raise _damaged(path) from None


def _damaged(path: Path) -> DamageError:
    return DamageError(
        f"{path} is damaged. Restore it from a backup, or count again with --overwrite, which "
        "keeps the corrections.",
        "damaged",
        path,
    )
