"""An evaluation's folder, as `compare` reads it. One of 0.1.0 has tallies, but no boxes."""

import json
import os
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from wheatdet.data.boxes import Detections
from wheatdet.data.images.identity import photo_id
from wheatdet.data.tables.cells import plain_text
from wheatdet.data.tables.reading import read_table
from wheatdet.errors import UserError
from wheatdet.metrics.matching import ImageResult
from wheatdet.outputs.folder import OutputFolder

BOXES = ".boxes.npz"
_TALLIES = ("true_heads", "heads", "hits")


def write_boxes(
    results: Sequence[ImageResult], files: Sequence[Path | None], out: OutputFolder
) -> None:
    """In the order of `per_image.csv`."""

    def from_here(file: Path) -> str:
        with suppress(ValueError):  # on another drive
            return os.path.relpath(file.resolve(), out.root.resolve())
        return str(file.resolve())

    with out.writing(BOXES) as path:
        np.savez_compressed(
            path,
            true=np.concatenate([x.gt_boxes for x in results]),
            found=np.concatenate([np.c_[x.detections.boxes, x.detections.scores] for x in results]),
            lengths=[(len(x.gt_boxes), len(x.detections)) for x in results],
            factors=[x.factor for x in results],
            files=[from_here(x) if x else "" for x in files],
            ids=[photo_id(x) if x else "" for x in files],
        )


@dataclass(frozen=True)
class Evaluation:
    """Everything is in the order of the images' domains and names."""

    root: Path
    metrics: dict[str, Any]
    names: list[str]
    domains: np.ndarray
    tallies: np.ndarray  # (3, images): true heads, detections and hits
    results: list[ImageResult]  # these three are empty without the boxes
    files: list[Path | None]
    ids: list[str]

    @property
    def threshold(self) -> float:
        return self.metrics["threshold"] or -np.inf

    @classmethod
    def read(cls, root: Path) -> Self:
        if not all((root / x).is_file() for x in ("metrics.json", "per_image.csv")):
            raise UserError(f"{root} is not a folder that `wheatdet evaluate` wrote.")
        table = read_table(
            root / "per_image.csv", dict.fromkeys(("image", "domain", *_TALLIES), ())
        )
        names, domains = table.text("image"), list(map(plain_text, table.text("domain")))
        order = sorted(range(len(table)), key=lambda row: (domains[row], names[row]))
        tallies = np.array([table.numbers(x)[order] for x in _TALLIES])
        results, files, ids = [], [], []
        try:
            metrics = json.loads((root / "metrics.json").read_bytes())
            if metrics["images"] != len(table):
                raise ValueError("per_image.csv has lost or gained rows")
            if (root / BOXES).is_file():
                saved = dict(np.load(root / BOXES))
                true, found = (
                    np.split(saved[x], y[:-1])
                    for x, y in zip(("true", "found"), saved["lengths"].cumsum(0).T, strict=True)
                )
                if list(map(len, true)) != table.numbers("true_heads").tolist():
                    raise ValueError("per_image.csv has been sorted or changed")
                for row in order:
                    results.append(
                        ImageResult(
                            names[row],
                            domains[row],
                            true[row],
                            Detections(found[row][:, :4], found[row][:, 4]),
                            saved["factors"][row],
                        )
                    )
                    files.append(
                        root.resolve() / saved["files"][row] if saved["files"][row] else None
                    )
                    ids.append(str(saved["ids"][row]))
        except (ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
            raise UserError(f"{root} is damaged ({error}). Evaluate again.") from error
        return cls(
            root,
            metrics,
            [names[x] for x in order],
            np.array(domains)[order],
            tallies,
            results,
            files,
            ids,
        )
