"""Turning a counting job's options into tasks, with every check that can come before the work."""

import hashlib
import math
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale, require_countable
from wheatdet.counting.inputs import open_raster
from wheatdet.data.images.reading import ImageError, may_have_pages, pages_of
from wheatdet.data.names import distinct_names, stem
from wheatdet.data.tables.reading import SUFFIXES, WORKBOOKS
from wheatdet.errors import UserError
from wheatdet.jobs.inputs import describe, find_inputs
from wheatdet.jobs.tasks import PhotoTask, Task
from wheatdet.trials.photo_plots import PhotoPlots

if TYPE_CHECKING:
    from wheatdet.counting.geo.raster import Raster
    from wheatdet.jobs.mosaic_task import MosaicTask


@dataclass(frozen=True)
class CountJob:
    paths: list[Path]
    out: Path
    ground: GroundScale = field(default_factory=GroundScale)
    plots: Path | None = None
    plots_layer: str | None = None
    inset_m: float = 0.0
    overlays: bool = False
    submission: str | None = None
    template: Path | None = None
    encoding: str | None = None

    @property
    def other_inputs(self) -> list[Path]:
        return [*self._plot_files(".shx", ".cpg", ".dbf", ".prj"), *filter(None, [self.template])]

    def settings(self) -> dict[str, object]:
        """What must stay the same for the job to resume."""
        content = b"".join(path.read_bytes() for path in self._plot_files(".dbf", ".prj"))
        plots = [hashlib.sha256(content).hexdigest(), self.plots_layer]
        return vars(self.ground) | {
            "plots": plots,
            "inset": self.inset_m,
            "overlays": self.overlays,
            "encoding": self.encoding,
        }

    def _plot_files(self, *of_a_shapefile: str) -> list[Path]:
        if self.plots is None:
            return []
        suffixes = of_a_shapefile if self.plots.suffix.lower() == ".shp" else ()
        return [x for x in (*map(self.plots.with_suffix, suffixes), self.plots) if x.exists()]


class CountPlan:
    def __init__(self, job: CountJob, counter: HeadCounter) -> None:
        if not 0 <= job.inset_m < math.inf:
            raise UserError("--inset-m must be 0 or more.")
        if job.ground.gsd_mm:
            require_countable(job.ground.gsd_mm)
        if job.plots and not job.plots.is_file():
            raise UserError(f"The plot file {job.plots} does not exist.")
        inputs = find_inputs(job.paths, job.other_inputs)
        self.skipped, self.inputs = inputs.skipped, [*inputs.files, *job.other_inputs]
        rasters, unreadable = self._open_rasters(inputs.files)
        self.files = [path for path in inputs.files if path not in self.skipped]
        if not self.files:
            raise UserError("\n".join(["There is nothing to count.", *describe(self.skipped)]))

        self.photo_plots, self.polygons = None, None
        if job.plots and job.plots.suffix.lower() in SUFFIXES | WORKBOOKS:
            self.photo_plots = PhotoPlots(job.plots, self.files, job.ground, job.encoding)
        elif job.plots:
            from wheatdet.trials.polygons import read_polygons

            self.polygons = read_polygons(job.plots, job.plots_layer)
        grounds = self.photo_plots.grounds if self.photo_plots else {}
        self._refuse_idle_options(job, rasters.keys(), grounds.keys(), unreadable)

        pictures = [
            (x, page) for x in self.files for page in ([None] if x in rasters else _pages(x))
        ]
        names = distinct_names(f"{stem(path.name)}.jpg" for path, _ in pictures)
        self.pictured = [path for path, _ in pictures]  # a file is here once for each page
        self.mosaics: list[MosaicTask] = []
        self.tasks: list[Task] = []
        self.overlays: list[str] = []
        for (path, page), name in zip(pictures, names, strict=True):
            if path in rasters:
                self.tasks.append(self._mosaic(path, rasters[path], counter, job.inset_m))
            else:
                self.overlays += [f"overlays/{name}"] * job.overlays
                overlay = self.overlays[-1] if job.overlays else None
                ground = grounds.get(path, job.ground)
                self.tasks.append(PhotoTask(path, page, counter, ground, overlay))

    def _mosaic(self, path: Path, raster: "Raster", counter: HeadCounter, inset_m: float) -> Task:
        from wheatdet.jobs.mosaic_task import MosaicTask

        self.mosaics.append(MosaicTask(path, raster, counter, self.polygons, inset_m))
        return self.mosaics[-1]

    def _open_rasters(self, files: list[Path]) -> tuple[dict[Path, "Raster"], bool]:
        """The georeferenced pictures, and whether any TIFF could not be opened."""
        rasters, unreadable = {}, False
        for path in files:
            try:
                if (raster := open_raster(path)) and raster.crs:
                    rasters[path] = raster
            except UserError:  # as a photo it fails again, and gets its row
                unreadable = True
        in_colour = not all(raster.is_grey for raster in rasters.values())
        for path, raster in rasters.items():
            if raster.holds_measurements or (raster.is_grey and in_colour):
                self.skipped[path] = "a single band, such as an elevation model or an index"
        return {x: raster for x, raster in rasters.items() if x not in self.skipped}, unreadable

    def _refuse_idle_options(
        self, job: CountJob, mosaics: Set[Path], scaled: Set[Path], unreadable: bool
    ) -> None:
        polygons, only_mosaics = self.polygons is not None, len(mosaics) == len(self.files)
        if job.inset_m and not polygons:
            raise UserError("--inset-m trims plot polygons, so it needs them as --plots.")
        if job.plots_layer and not polygons:
            raise UserError(
                "--plots-layer chooses among plot polygons, so it needs them as --plots."
            )
        if job.encoding and not self.photo_plots:
            raise UserError("--encoding is that of a plot table, so it needs one as --plots.")
        if polygons and not (mosaics or unreadable):
            raise UserError(
                "Plot polygons need a georeferenced GeoTIFF. For photos, give --plots a CSV "
                "table of image,plot."
            )
        if (only_mosaics and job.ground != GroundScale()) or mosaics & scaled:
            raise UserError(
                "The georeferencing already gives the scale: leave out gsd_mm, area_m2 and "
                "height_m, as options and in the plot table."
            )


def _pages(path: Path) -> Sequence[int | None]:
    with suppress(ImageError):  # counting it reports that
        if may_have_pages(path) and len(pages := pages_of(path)) > 1:
            return pages
    return [None]
