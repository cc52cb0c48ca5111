"""The Python interface."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wheatdet.api.returned import ImageCount, ImageCounts, JobSummary, VideoCount
from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import open_source
from wheatdet.counting.review.crosschecks import checked_together
from wheatdet.counting.review.duplicates import earlier_copies
from wheatdet.counting.review.reasons import because
from wheatdet.counting.sources import Photo
from wheatdet.errors import UserError
from wheatdet.jobs.counting.count import run_count
from wheatdet.jobs.counting.report import run_report
from wheatdet.jobs.counting.request import CountJob
from wheatdet.jobs.inputs import describe, find_inputs
from wheatdet.jobs.parallel import thread_map
from wheatdet.models.ensembles import read_models
from wheatdet.results.options import OF_THE_LAYOUT, ROLES, SCALES, Options
from wheatdet.walks.container import is_video

PathLike = str | Path


class Model:
    """A loaded model, ready to count. Make one with `wheatdet.load`."""

    def __init__(self, counter: HeadCounter) -> None:
        self._counter = counter
        self.info = counter.info

    def count(
        self,
        image: PathLike | Sequence[PathLike] | Image.Image | np.ndarray = (),
        *,
        quadrat_m: float | str | tuple[float, float] | None = None,
        gsd_mm: float | None = None,
        area_m2: float | None = None,
        height_m: float | None = None,
        out: PathLike | None = None,
        overwrite: bool = False,
        resume: bool = False,
        date: object = None,
        **options: Any,
    ) -> ImageCount | VideoCount | ImageCounts | JobSummary | None:
        """Count the heads in a file, PIL image or RGB array: `.count`, `.boxes`, `.scores`.

        A video gives `.count`, and its chosen `.frames`.
        A folder or a list of paths gives a dict from each file to its count, and raises on a file
        that cannot be read. With `out`, this is `wheatdet count`, and takes all its options, such
        as `plots`: it writes the results there, lists unreadable files as failed, and returns the
        rows.
        """
        ground = GroundScale.of(gsd_mm, area_m2, height_m, quadrat_m)
        own = self._counter.options | {"model": self._counter.model.files}
        typed = Options.of(**options, **ground.as_options(), **own)
        asked = options | {"resume": resume, "date": date}
        if out is None and (given := [x for x, y in asked.items() if y]):
            raise UserError(
                f"{given[0]} is about results that are written as files, so it needs out."
            )
        if isinstance(image, Image.Image | np.ndarray):
            if out is not None:
                raise UserError("out needs files or folders to count, not an image in memory.")
            # The caller may go on to draw on the image. An array is copied as it is read.
            photo = Photo(image.copy() if isinstance(image, Image.Image) else image)
            count = checked_together([self._counter.count(photo, ground)], [ground])[0]
            return ImageCount.of(count, partial(Photo, photo.overview(1)), self.info.classes)

        try:
            paths = [Path(image)] if isinstance(image, PathLike) else [Path(x) for x in image]
        except TypeError:
            raise UserError("Give a path, a list of paths, or one PIL image or array.") from None
        if out is not None:
            day = None if date is None else str(date)
            job = CountJob(paths, Path(out), typed, day, resume, overwrite)
            summary = run_count(job, self._counter)
            return JobSummary.of(summary) if summary else None
        if not paths:
            raise UserError("Name the photos to count.")
        inputs = find_inputs(paths, videos=True)
        for line in describe(inputs.skipped):
            warnings.warn(line, stacklevel=2)
        photos = self._photos([x for x in inputs.files if not is_video(x)], ground)
        counts = ImageCounts(
            (x, photos.get(x) or VideoCount.of(self._counter, x, ground)) for x in inputs.files
        )
        return counts[paths[0]] if isinstance(image, PathLike) and inputs.files == paths else counts

    def _photos(self, files: list[Path], ground: GroundScale) -> dict[Path, ImageCount]:
        def count(file: Path) -> Count:
            return self._counter.count(open_source(file), ground)

        workers = self._counter.predictor.engine.workers
        found = thread_map(count, files, workers, "Counting") if files[1:] else map(count, files)
        counts = {
            x: ImageCount.of(y, partial(open_source, x.absolute()), self.info.classes)
            for x, y in zip(
                files, checked_together(list(found), [ground] * len(files)), strict=True
            )
        }
        # The original is the largest, and copies get longer names.
        order = sorted(files, key=lambda x: (-max(counts[x].size), len(str(x))))
        for later, earlier in earlier_copies([counts[x].thumbnail for x in order]).items():
            reason, copy = because("duplicate", order[earlier[0]].as_posix()), counts[order[later]]
            counts[order[later]] = replace(copy, reasons=(reason, *copy.reasons))
        return counts


def load(
    model: PathLike | Sequence[PathLike] | None = None,
    *,
    threshold: str | float = "count",
    scale: str | float = "auto",
    tile: int | None = None,
    tta: bool = False,
    device: str = "auto",
) -> Model:
    """Load a run folder, .ckpt, .safetensors or "fast"; by default the bundled model.

    A list of them is an ensemble. The options are those of `wheatdet count`.
    """
    return Model(HeadCounter(read_models(model), threshold, scale, tile, tta, device))


def report(
    results: PathLike, *, plots: PathLike | None = None, overlays: bool = False, **options: Any
) -> JobSummary:
    """`wheatdet report`, with its options: rebuild a count's tables, and return the rows."""
    if unknown := options.keys() - {*OF_THE_LAYOUT, *ROLES, *SCALES, "ground_counts"}:
        raise TypeError(f"report() got an unexpected keyword argument {min(unknown)!r}")
    typed = Options.of(plots=plots, overlays=overlays or None, **options)
    return JobSummary.of(run_report(Path(results), typed))
