"""The pictures that a list of paths stands for, and why each other file is passed over."""

import glob
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wheatdet.data.images.folders import walk
from wheatdet.data.images.reading import is_image
from wheatdet.errors import UserError
from wheatdet.outputs.folder import owners_below
from wheatdet.results.migrations.unrecorded import recognise
from wheatdet.walks.container import is_a_moment, is_video

# Listed as failed, unless a readable twin is beside them: they are photos that get no count.
_UNREADABLE = set(".arw .avif .cr2 .cr3 .dng .gif .jp2 .jxl .nef .orf .pef .raf .rw2 .srw".split())
_VIDEOS = set(".3gp .avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .webm .wmv".split())
_NAMED = 3


@dataclass(frozen=True)
class Inputs:
    files: list[Path]
    skipped: dict[Path, str]  # and why
    given: list[Path] = field(default_factory=list)  # with wildcards expanded
    within: dict[Path, Path] = field(default_factory=dict)  # the folder that each was found from


def find_inputs(
    paths: Sequence[Path],
    used_otherwise: Collection[Path] = (),
    may_be_empty: bool = False,
    videos: bool = False,
) -> Inputs:
    """Each file once, in a stable order."""
    found: dict[str, Path] = {}
    skipped: dict[Path, str] = {}
    given, within = [match for path in paths for match in _expanded(path)], dict[Path, Path]()
    for path in given:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        inside, folder = (
            (_sort_out(path, videos), path) if path.is_dir() else (Inputs([path], {}), path.parent)
        )
        if not (inside.files or may_be_empty):
            raise UserError("\n".join([f"{path} holds no images.", *describe(inside.skipped)]))
        skipped |= inside.skipped
        within.update((x, folder) for x in (*inside.files, *inside.skipped) if x not in within)
        for member in inside.files:
            found.setdefault(absolute(member), member)
    stills = {x.with_suffix("") for x in found.values() if is_image(x)}
    for key, path in list(found.items()):
        if videos and is_video(path) and path.with_suffix("") in stills and is_a_moment(path):
            skipped[found.pop(key)] = "the clip of a Live Photo"
    used = {*found, *map(os.path.realpath, used_otherwise)}
    skipped = {
        x: y for x, y in skipped.items() if used.isdisjoint([absolute(x), os.path.realpath(x)])
    }
    return Inputs([*found.values()], skipped, given, within)


def describe(skipped: Mapping[Path, str] | Mapping[str, str]) -> list[str]:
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


def _sort_out(folder: Path, videos: bool) -> Inputs:
    inputs = Inputs([], {})
    files = walk(folder, inputs.skipped)
    folders = {x for parent in {path.parent for path in files} for x in (parent, parent.parent)}
    owners = {x / name: "count" for x in folders for name in recognise(x, "count")}
    owners |= owners_below(folders)
    photos = {path for path in files if is_image(path) and path not in owners}
    # Asked for nothing but copies or the drawn sample, the user means those.
    photos = photos or {x for x in files if is_image(x) and owners[x] != "count"}
    readable = {path.with_suffix("") for path in photos}
    for path in files:
        suffix = path.suffix.lower()
        if (
            path in photos
            or (suffix in _UNREADABLE and path.with_suffix("") not in readable)
            or (videos and is_video(path))
        ):
            inputs.files.append(path)
        elif is_image(path):
            inputs.skipped[path] = "an overlay or copy that wheatdet wrote"
        elif suffix in _UNREADABLE:
            inputs.skipped[path] = "its readable twin is counted"
        elif path not in owners:
            video = "a video, but not .mp4 or .mov" if videos else "a video"
            inputs.skipped[path] = video if suffix in _VIDEOS else "not a picture"
    return inputs
