"""Routes for choosing files: looking through folders, and taking in dropped ones."""

import os
import string
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wheatdet.app.workspace import Workspace, holds_count, unused
from wheatdet.data.images.folders import is_hidden
from wheatdet.data.images.reading import MAX_FILE_BYTES, is_image
from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.outputs.ledger import is_below

_OFFERED = {
    "photos": {".tif", ".tiff"},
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


def browse(space: Workspace, values: dict[str, Any]) -> dict[str, Any]:
    """Names only: no file's content is served from here."""
    start = Path(values.get("path") or space.folder or Path.home()).expanduser().absolute()
    folder = next((x for x in (start, *start.parents) if x.is_dir()), Path.home())
    entries = sorted(
        (x for x in folder.iterdir() if not is_hidden(x.name)), key=lambda x: x.name.casefold()
    )
    suffixes = _OFFERED.get(values.get("for", ""), set())
    drives = [
        f"{x}:\\" for x in string.ascii_uppercase if os.name == "nt" and Path(f"{x}:\\").exists()
    ]
    return {
        "path": str(folder),
        "above": [[x.name or str(x), str(x)] for x in folder.parents[::-1]],
        "places": [["Home", str(Path.home())], *([x, x] for x in drives)],
        "folders": [[x.name, str(x), holds_count(x)] for x in entries if os.path.isdir(x)],  # noqa: PTH112
        "files": [[x.name, str(x)] for x in entries if x.suffix.lower() in suffixes],
        "pictures": sum(map(is_image, entries)),
    }


def suggest_out(space: Workspace, values: dict[str, Any]) -> dict[str, Any]:
    name = Path(values.get("photos") or "count").stem
    return {"out": str(unused(space.home / "results" / f"{name} {date.today()}"))}


def new_batch(space: Workspace, _: dict[str, Any]) -> dict[str, Any]:
    (folder := unused(space.home / "dropped" / f"photos {date.today()}")).mkdir(parents=True)
    return {"batch": folder.name, "path": str(folder)}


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
