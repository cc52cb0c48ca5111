"""Writing files so that a kill or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheatdet.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a sibling path to write; it takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def refuse_to_overwrite(paths: list[Path], overwrite: bool, advice: str = "") -> None:
    """Stop before any work is done if it would replace one of `paths` unasked."""
    for path in paths:
        if path.exists() and not overwrite:
            raise UserError(
                f"{path} already exists. Choose another --out, or pass --overwrite{advice}."
            )
