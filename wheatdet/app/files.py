"""Routes for choosing files: looking through folders, and taking in dropped ones."""

import itertools
import os
import string
import textwrap
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wheatdet.app.forms import path_of
from wheatdet.app.requests import Browse, Form, Name
from wheatdet.app.workspace import Workspace, holds_count, unused
from wheatdet.counting.inputs import open_raster
from wheatdet.data.images.folders import is_hidden
from wheatdet.data.images.reading import MAX_FILE_BYTES, is_image
from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.outputs.ledger import is_below
from wheatdet.walks.container import VIDEO_SUFFIXES, is_video

_OFFERED = {
    "photos": {".tif", ".tiff", *VIDEO_SUFFIXES},
    "plots": {
        ".csv",
        ".tsv",
        ".txt",
        ".xlsx",
        ".xlsm",
        ".xls",
        ".ods",
        ".geojson",
        ".gpkg",
        ".shp",
    },
    "model": {".safetensors"},
}
_LOOSE = "dropped"  # the folder of files that were dropped without one
_NAMELESS = {_LOOSE, "photos", "images", "pictures", "dcim", "layout", "plots"}


def browse(space: Workspace, body: Browse) -> dict[str, Any]:
    """Names only: no file's content is served from here."""
    start = path_of(body.path) or space.folder or Path.home()
    folder = next((x for x in (start, *start.parents) if x.is_dir()), Path.home())
    entries = sorted(
        (x for x in folder.iterdir() if not is_hidden(x.name)), key=lambda x: x.name.casefold()
    )
    suffixes = _OFFERED.get(body.purpose, set())
    drives = [
        f"{x}:\\" for x in string.ascii_uppercase if os.name == "nt" and Path(f"{x}:\\").exists()
    ]
    return {
        "path": str(folder),
        "above": [[x.name or str(x), str(x)] for x in folder.parents[::-1]],
        "places": [["Home", str(Path.home())], *([x, x] for x in drives)],
        "folders": [[x.name, str(x), holds_count(x)] for x in entries if os.path.isdir(x)],  # noqa: PTH112
        "files": [[x.name, str(x)] for x in entries if x.suffix.lower() in suffixes],
        "pictures": sum(map(_is_counted, entries)),
    }


def suggest(space: Workspace, body: Form) -> dict[str, Any]:
    """A place for the results that names the trial, and whether the pictures are mosaics."""
    photos, layout = next(filter(None, map(path_of, body.photos)), None), path_of(body.plots)
    names = [x.stem if x.is_file() else x.name for x in (layout, photos) if x]
    if photos and space.home / "dropped" not in photos.parents:
        names.insert(0, photos.parent.name)
    telling = dict.fromkeys(x for x in names if x and x.casefold() not in _NAMELESS)
    name = textwrap.shorten(" ".join(list(telling)[-2:]), 80, placeholder="") or "count"
    out = unused(space.home / "results" / f"{name} {date.today()}")
    return {"out": str(out), "mosaic": bool(photos and _is_mosaic(photos))}


def _is_counted(path: Path) -> bool:
    return is_image(path) or is_video(path)


def _is_mosaic(path: Path) -> bool:
    with suppress(OSError, UserError, ModuleNotFoundError):
        first = min(filter(is_image, path.iterdir()), default=path) if path.is_dir() else path
        return bool((raster := open_raster(first)) and raster.crs)
    return False


def new_batch(space: Workspace) -> dict[str, Any]:
    """Its name has no digit or word, because a folder's name can give a photo its date or plot."""
    for name in map("".join, itertools.product("bcdfghjklmnpqrstvwxz", repeat=6)):
        with suppress(FileExistsError):
            (space.home / "dropped" / name).mkdir(parents=True)
            break
    return {"batch": name, "loose": _LOOSE}


def sort_batch(space: Workspace, body: Name) -> dict[str, Any]:
    """What was dropped, each in its role."""
    if not is_below(body.name):
        raise UserError(f"{body.name} is not a drop.")
    tops = sorted((space.home / "dropped" / body.name).iterdir())
    files = {top: sorted(top.rglob("*")) for top in tops}
    layouts = [y for x in tops for y in files[x] if y.suffix.lower() in _OFFERED["plots"]]
    return {
        "photos": [str(x) for x in tops if any(map(_is_counted, files[x]))],
        "layouts": [
            str(x) for x in layouts if x.suffix.lower() != ".txt" or x.parent.name == _LOOSE
        ],
    }


async def upload(request: Request) -> Response:
    top, name = request.app.state.space.home / "dropped", request.query_params.get("name", "")
    parts = PurePosixPath(name).parts
    if (
        not is_below(name)
        or "\0" in name
        or ":" in name
        or len(parts) < 2
        or not (top / parts[0]).is_dir()
    ):
        raise UserError(f"{name} cannot be used as a file's name.")
    if (path := top / name).exists():
        raise UserError(f"Two of the files are called {path.name}. Drop their folders instead.")
    if not 0 <= int(request.headers.get("content-length", -1)) <= MAX_FILE_BYTES:
        raise UserError(
            f"{path.name} is over {MAX_FILE_BYTES >> 30} GB. Choose it where it is instead."
        )
    with replacing(path) as draft, draft.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    return JSONResponse({"path": str(path)})
