"""A finished count as the model left it. Every table can be rebuilt from this and the journal."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.rows import ImageRow, PlotRow, Row
from wheatdet.errors import UserError
from wheatdet.trials.layout import Layout, Listed
from wheatdet.trials.matching import Match, Matches

STATE = ".journal/results.json"
JOB = ".journal/job.json"  # written first, so that a stopped job can be continued from the app
PUBLISHED = ".journal/published"  # the number of the last edit that the tables include
_VERSION = 2


@dataclass(frozen=True)
class SavedJob:
    options: dict[str, Any]  # of `wheatdet count`; paths are as typed
    base: str = "."  # the folder in which they were typed, as seen from the results

    @classmethod
    def here(cls, root: Path, options: dict[str, Any]) -> Self:
        """Relative, so that photos and results can move together."""
        with suppress(ValueError):  # on another drive
            return cls(options, os.path.relpath(Path.cwd(), root.resolve()))
        return cls(options, str(Path.cwd()))

    @classmethod
    def read(cls, root: Path) -> Self:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((root / JOB).read_bytes()))
        return cls({})

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    def as_typed(self, root: Path, path: Path) -> str:
        """A path, as it would have been typed where the job was."""
        with suppress(ValueError):
            return os.path.relpath(path, os.path.normpath(root.resolve() / self.base))
        return str(path.resolve())

    def locate(self, root: Path, path: str | Path) -> Path:
        return self.base_of(root, path) / path

    def base_of(self, root: Path, path: str | Path) -> Path:
        """The folder from which a path leads to a file: as it was, here, or above the results."""
        root = root.resolve()
        places = [Path(os.path.normpath(root / self.base)), Path.cwd(), *root.parents]
        return next((x for x in places if (x / path).exists()), places[0])


@dataclass(frozen=True)
class CountState:
    images: list[ImageRow]
    plots: list[PlotRow] = field(default_factory=list)  # of mosaics
    layout: Layout | None = None
    threshold: float | None = None
    spread: dict[str, float] | None = None
    synthetic: bool = False
    method: dict[str, str] = field(default_factory=dict)  # how the figures were made, in words
    notes: list[str] = field(default_factory=list)
    matches: Matches | None = None  # of the images to the layout

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"version": _VERSION}, default=_plain)

    @classmethod
    def read(cls, root: Path) -> Self:
        try:
            values = json.loads((root / STATE).read_bytes())
            if values.pop("version") > _VERSION:
                raise UserError(f"{root} is from a later wheatdet. Upgrade to open it.")
            values["images"] = [ImageRow(**_typed(x)) for x in values["images"]]
            values["plots"] = [PlotRow(**_typed(x)) for x in values["plots"]]
            if matches := values["matches"]:
                values["layout"] = Layout.from_json(values["layout"])
                found, missing, column = matches.values()
                values["matches"] = Matches(
                    [Match(**x) for x in found], [Listed(**x) for x in missing], column
                )
            return cls(**values)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise UserError(f"{root / STATE} is damaged. Count again with --resume.") from error


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return value.as_posix()
    own = {x.name: getattr(value, x.name) for x in fields(value)}
    return {name: x for name, x in own.items() if x is not None} if isinstance(value, Row) else own


def _typed(row: dict[str, Any]) -> dict[str, Any]:
    kinds: dict[str, Any] = {"path": Path, "raster": Path, "interval": tuple, "size": tuple}
    kinds |= {"frame": lambda x: Quadrat(**x), "outline": lambda x: np.reshape(x, (-1, 2))}
    return row | {name: kind(row[name]) for name, kind in kinds.items() if name in row}
