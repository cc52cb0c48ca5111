"""Turning a counting job's options into tasks, with every check that can come before the work."""

import hashlib
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from wheatdet.counting.counter import Counter
from wheatdet.counting.ground import Ground, require_countable
from wheatdet.counting.inputs import find_images, open_raster
from wheatdet.counting.photo_plots import PhotoPlots
from wheatdet.data import tables
from wheatdet.data.convert import distinct_names
from wheatdet.errors import UserError
from wheatdet.jobs.tasks import PhotoTask, Task

if TYPE_CHECKING:
    from wheatdet.jobs.mosaic_task import MosaicTask


@dataclass(frozen=True)
class CountJob:
    paths: list[Path]
    out: Path
    ground: Ground = field(default_factory=Ground)
    plots: Path | None = None
    plots_layer: str | None = None
    inset_m: float = 0.0
    overlays: bool = False
    submission: str | None = None
    template: Path | None = None

    def settings(self) -> dict[str, object]:
        """What must stay the same for the job to resume."""
        parts = []
        if self.plots:
            shapefile = self.plots.suffix.lower() == ".shp"
            parts = [self.plots.with_suffix(x) for x in (".dbf", ".prj") if shapefile] + [
                self.plots
            ]
        content = b"".join(path.read_bytes() for path in parts if path.exists())
        plots = [hashlib.sha256(content).hexdigest(), self.plots_layer]
        return vars(self.ground) | {
            "plots": plots,
            "inset": self.inset_m,
            "overlays": self.overlays,
        }


class CountPlan:
    def __init__(self, job: CountJob, counter: Counter) -> None:
        if not 0 <= job.inset_m < math.inf:
            raise UserError("--inset-m must be 0 or more.")
        if job.ground.gsd_mm:
            require_countable(job.ground.gsd_mm)
        if job.plots and not job.plots.is_file():
            raise UserError(f"The plot file {job.plots} does not exist.")
        self.files = find_images(job.paths)
        self.photo_plots, self.polygons = None, None
        if job.plots and job.plots.suffix.lower() in tables.SUFFIXES:
            self.photo_plots = PhotoPlots(job.plots, self.files)
        elif job.plots:
            from wheatdet.counting.geo.polygons import read_polygons

            self.polygons = read_polygons(job.plots, job.plots_layer)
        if job.inset_m and self.polygons is None:
            raise UserError("--inset-m trims plot polygons, so it needs them as --plots.")

        self.mosaics: list[MosaicTask] = []
        self._unreadable = False
        names = distinct_names(path.name for path in self.files)
        self.tasks = [
            self._task(x, name, job, counter) for x, name in zip(self.files, names, strict=True)
        ]
        if self.polygons is not None and not (self.mosaics or self._unreadable):
            raise UserError(
                "Plot polygons need a georeferenced GeoTIFF. For photos, give --plots a CSV "
                "table of image,plot."
            )
        if len(self.mosaics) == len(self.files) and job.ground != Ground():
            raise UserError(
                "The georeferencing already gives the scale: leave out --gsd-mm, --area-m2 "
                "and --height-m."
            )

    def _task(self, path: Path, name: str, job: CountJob, counter: Counter) -> Task:
        try:
            raster = open_raster(path)
        except UserError:  # as a photo it fails again, and gets its row
            raster, self._unreadable = None, True
        if raster and raster.crs:
            from wheatdet.jobs.mosaic_task import MosaicTask

            self.mosaics.append(MosaicTask(path, raster, counter, self.polygons, job.inset_m))
            return self.mosaics[-1]
        ground = self.photo_plots.grounds.get(path, job.ground) if self.photo_plots else job.ground
        overlay = (job.out / "overlays" / name).with_suffix(".jpg") if job.overlays else None
        return PhotoTask(path, counter, ground, overlay)
