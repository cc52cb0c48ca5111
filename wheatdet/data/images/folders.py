"""Listing the files below a folder, without those that a system keeps for itself."""

import os
import re
from pathlib import Path

from wheatdet.errors import UserError

# Previews, bins and snapshots: of Synology and QNAP servers, Windows, Linux and Sony's cards.
_SYSTEM = re.compile(
    r"@(eadir|__thumb|recycle|recently-snapshot|tmp|transcode|shares?nap)|#(recycle|snapshot)"
    r"|~snapshot|\$recycle\.bin|recycler|system volume information|lost\+found|thmbnl",
    re.IGNORECASE,
)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX" or bool(_SYSTEM.fullmatch(name))


def walk(folder: Path, passed_over: dict[Path, str] | None = None) -> list[Path]:
    """Every visible file under `folder`, sorted. Links to folders are followed, once each.

    A folder that cannot be listed is an error, unless it can be put into `passed_over`.
    """
    files: list[Path] = []
    seen = set()

    def closed(error: OSError) -> None:
        if passed_over is None or Path(error.filename) == folder:
            raise UserError(f"Cannot list {error.filename}: {error.strerror}.") from error
        passed_over[Path(error.filename)] = "a folder that cannot be listed"

    for parent, folders, names in os.walk(folder, onerror=closed, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        base = Path(parent)
        if passed_over is not None:
            passed_over |= {
                base / x: "a system's own folder" for x in folders if _SYSTEM.fullmatch(x)
            }
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        files += [base / name for name in sorted(names) if not is_hidden(name)]
    return files
