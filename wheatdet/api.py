"""The Python interface."""

import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wheatdet.counting.counter import Count, HeadCounter, joined
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import open_source
from wheatdet.counting.review.crosschecks import cross_check
from wheatdet.counting.sources import Photo
from wheatdet.errors import UserError
from wheatdet.jobs.counting.count import run_count
from wheatdet.jobs.counting.plan import CountJob
from wheatdet.jobs.counting.publish import run_report
from wheatdet.jobs.inputs import describe, find_inputs
from wheatdet.jobs.parallel import thread_map
from wheatdet.models.model_file import read_model
from wheatdet.results.summary import Summary
from wheatdet.trials.layouts.plot_files import LayoutOptions

PathLike = str | Path


class Model:
    """A loaded model, ready to count. Make one with `wheatdet.load`."""

    def __init__(self, counter: HeadCounter) -> None:
        self._counter = counter
        self.info = counter.info

    def count(
        self,
        image: PathLike | Sequence[PathLike] | Image.Image | np.ndarray,
        *,
        quadrat_m: float | str | tuple[float, float] | None = None,
        gsd_mm: float | None = None,
        area_m2: float | None = None,
        height_m: float | None = None,
        out: PathLike | None = None,
        overwrite: bool = False,
        resume: bool = False,
        **options: Any,
    ) -> Count | dict[Path, Count] | Summary | None:
        """Count the heads in a file, PIL image or RGB array: `.count`, `.boxes`, `.scores`.

        A folder or a list of paths gives a dict from each file to its count, and raises on a file
        that cannot be read. With `out`, this is `wheatdet count`, and takes all its options, such
        as `plots`: it writes the results there, lists unreadable files as failed, and returns the
        rows.
        """
        ground = GroundScale.of(gsd_mm, area_m2, height_m, quadrat_m)
        if unknown := options.keys() - {x.name for x in fields(CountJob)[1:]}:
            raise TypeError(f"count() got an unexpected keyword argument {min(unknown)!r}")
        if out is None and (given := [x for x, y in (options | {"resume": resume}).items() if y]):
            raise UserError(
                f"{given[0]} is about results that are written as files, so it needs out."
            )
        if isinstance(image, Image.Image | np.ndarray):
            if out is not None:
                raise UserError("out needs files or folders to count, not an image in memory.")
            return self._counter.count(Photo(image), ground)

        paths = [Path(image)] if isinstance(image, PathLike) else [Path(x) for x in image]
        if out is not None:
            job = CountJob.of(options | ground.as_options() | {"paths": paths, "out": out})
            return run_count(self._counter, job, resume, overwrite)
        inputs = find_inputs(paths)
        files = inputs.files
        for line in describe(inputs.skipped):
            warnings.warn(line, stacklevel=2)
        if isinstance(image, PathLike) and files == paths:
            return self._counter.count(open_source(files[0]), ground)
        workers = self._counter.predictor.engine.workers
        counts = list(
            thread_map(
                lambda x: self._counter.count(open_source(x), ground), files, workers, "Counting"
            )
        )
        scales = [ground if ground != GroundScale() else file for file in files]
        doubts, _ = cross_check(
            [x.as_posix() for x in files],
            [x.note for x in counts],
            [x.traits for x in counts],
            scales,
        )
        return {
            x: replace(count, note=joined(doubt, count.note))
            for x, count, doubt in zip(files, counts, doubts, strict=True)
        }


def load(
    model: PathLike | None = None,
    *,
    threshold: str | float = "count",
    scale: str | float = "auto",
    tile: int | None = None,
    tta: bool = False,
    device: str = "auto",
) -> Model:
    """Load a run folder, .ckpt or .safetensors; by default the bundled model.

    The options are those of `wheatdet count`.
    """
    return Model(HeadCounter(read_model(model), threshold, scale, tile, tta, device))


def report(
    results: PathLike, *, plots: PathLike | None = None, overlays: bool = False, **options: str
) -> Summary:
    """`wheatdet report`, with its options: rebuild a count's tables, and return the rows."""
    return run_report(
        Path(results), Path(plots) if plots else None, LayoutOptions(**options), overlays
    )
