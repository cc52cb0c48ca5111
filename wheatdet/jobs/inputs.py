"""The pictures that a list of paths stands for, and why each other file is passed over."""

import glob
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheatdet.data.images.reading import is_image, walk
from wheatdet.errors import UserError
from wheatdet.outputs.folder import owners_below

# Listed as failed, unless a readable twin is beside them: they are photos that get no count.
_UNREADABLE = set(".arw .avif .cr2 .cr3 .dng .gif .jp2 .jxl .nef .orf .pef .raf .rw2 .srw".split())
_VIDEOS = set(".3gp .avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .webm .wmv".split())
_NAMED = 3


@dataclass(frozen=True)
class Inputs:
    files: list[Path]
    skipped: dict[Path, str]  # and why


def find_inputs(paths: Sequence[Path], used_otherwise: Collection[Path] = ()) -> Inputs:
    """Each file once, in a stable order."""
    found: dict[str, Path] = {}
    skipped: dict[Path, str] = {}
    for path in (match for given in paths for match in _expanded(given)):
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        inside = _sort_out(path) if path.is_dir() else Inputs([path], {})
        if not inside.files:
            raise UserError("\n".join([f"{path} holds no images.", *describe(inside.skipped)]))
        skipped |= inside.skipped
        for member in inside.files:
            found.setdefault(absolute(member), member)
    used = {*found, *map(absolute, used_otherwise)}
    return Inputs(
        [*found.values()], {x: why for x, why in skipped.items() if absolute(x) not in used}
    )


def describe(skipped: Mapping[Path, str]) -> list[str]:
    by_reason = defaultdict(list)
    for path, reason in skipped.items():
        by_reason[reason].append(str(path))
    return [
        f"Not counted ({reason}): {', '.join(names[:_NAMED])}"
        + (f" and {len(names) - _NAMED:,} more." if len(names) > _NAMED else ".")
        for reason, names in by_reason.items()
    ]


def absolute(path: Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100


def _expanded(path: Path) -> list[Path]:
    """Windows' shells leave wildcards to the program."""
    if path.exists() or not {"*", "?"} & set(str(path)):
        return [path]
    pattern = str(path).replace("[", "[[]")
    return sorted(map(Path, glob.glob(pattern, recursive=True))) or [path]  # noqa: PTH207


def _sort_out(folder: Path) -> Inputs:
    files = walk(folder)
    owners = owners_below({parent for path in files for parent in path.parents[:2]})
    photos = {path for path in files if is_image(path) and path not in owners}
    # Asked for nothing but copies or the drawn sample, the user means those.
    photos = photos or {x for x in files if is_image(x) and owners[x] != "count"}
    readable = {path.with_suffix("") for path in photos}
    inputs = Inputs([], {})
    for path in files:
        suffix = path.suffix.lower()
        if path in photos or (suffix in _UNREADABLE and path.with_suffix("") not in readable):
            inputs.files.append(path)
        elif is_image(path):
            inputs.skipped[path] = "an overlay or copy that wheatdet wrote"
        elif suffix in _UNREADABLE:
            inputs.skipped[path] = "its readable twin is counted"
        elif path not in owners:
            inputs.skipped[path] = "a video" if suffix in _VIDEOS else "not a picture"
    return inputs
