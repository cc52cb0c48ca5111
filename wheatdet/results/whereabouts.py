"""Where the stored paths lead now. Results move with their photos, or without them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from wheatdet.data.images.identity import photo_id
from wheatdet.models.model_file import BUNDLED, bundled_name, names_a_bundled_model
from wheatdet.outputs.ledger import JOURNAL
from wheatdet.results.library import Library
from wheatdet.results.options import FILES, Options
from wheatdet.results.records import Seen, Settings

_PROBED = 8


@dataclass(frozen=True)
class Whereabouts:
    """Paths are stored from an origin: where the results began, unless the photos came along."""

    root: str  # of the results
    origin: str
    carried: str  # where the origin would be, had everything moved with the results

    @classmethod
    def of(cls, results: Path, library: Library) -> Self:
        root = os.path.realpath(results)
        carried = _joined(root, library.settings.offset)
        origin = library.settings.origin or carried
        latest = sorted(library.entries, key=lambda x: (not x.gone, x.arrival))[::-1]
        for entry in [] if origin == carried else latest[:: len(latest) // _PROBED + 1]:
            here, there = (_joined(x, entry.seen.path) for x in (carried, origin))
            if here != there and holds(Path(here), entry.seen):
                return cls(root, carried, carried)
        return cls(root, origin, carried)

    def stored(self, path: str | Path) -> str:
        return self.relative(os.path.realpath(path))

    def relative(self, absolute: str | Path) -> str:
        return _relative(str(absolute), self.origin)

    def path_of(self, stored: str) -> Path:
        """What lies inside the results has moved with them."""
        inside = _joined(self.carried, stored).startswith(self.root + os.sep)
        return Path(_joined(self.carried if inside else self.origin, stored))

    def twin_of(self, stored: str) -> Path | None:
        """In a copy whose photos do not show what was copied with it: the path beside the copy."""
        first = _joined(self.origin, _relative(self.root, self.carried))
        twin = Path(_joined(self.carried, stored))
        is_copy = first != self.root and Path(first, JOURNAL).is_dir()
        return twin if is_copy and twin != self.path_of(stored) and twin.exists() else None

    def file_of(self, seen: Seen) -> Path | None:
        """Only if it is that picture."""
        above = (
            x / seen.name.partition("#page=")[0] for x in (Path.cwd(), *Path(self.root).parents)
        )
        places = (self.path_of(seen.path), Path(_joined(self.carried, seen.path)), *above)
        return next((x for x in places if holds(x, seen)), None)

    def storing(self, options: Options) -> Options:
        """With the files that were typed, as they are stored."""
        files = {x: y for x in FILES if (y := getattr(options, x))}
        stored = {x: self.stored(Path(y).expanduser()) for x, y in files.items()}
        # A bundled model goes by its name, because its path changes with an upgrade.
        models = [
            x
            if names_a_bundled_model(x)
            else bundled_name(Path(x)) or self.stored(Path(x).expanduser())
            for x in options.models
        ]
        return options.replace(**stored, model=Options.of(model=models).model)

    def models_of(self, options: Options) -> list[Path]:
        return [BUNDLED.get(x) or self.path_of(x) for x in options.models or ["bundled"]]

    def settings(self, options: Options) -> Settings:
        return Settings(options, self.origin, _relative(self.origin, self.root))


def file_id(path: Path) -> str:
    """It starts with a letter, or a spreadsheet might take it for a number."""
    return f"p{photo_id(path)}"


def holds(path: Path, seen: Seen) -> bool:
    with suppress(OSError):
        return seen.photo.startswith(file_id(path))
    return False


def _joined(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))  # noqa: PTH118 (the folder may be gone)


@lru_cache(4096)
def _relative(path: str, start: str) -> str:
    with suppress(ValueError):  # on another drive
        path = os.path.relpath(path, start)
    return path.replace(os.sep, "/")
