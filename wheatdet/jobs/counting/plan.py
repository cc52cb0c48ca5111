"""Turning a counting job's options into tasks, with every check that can come before the work."""

import hashlib
import math
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale, require_countable
from wheatdet.counting.inputs import open_raster
from wheatdet.counting.quadrat.geometry import QuadratSize
from wheatdet.data.images.reading import ImageError, may_have_pages, pages_of
from wheatdet.errors import UserError
from wheatdet.jobs.counting.tasks import PhotoTask, Task
from wheatdet.jobs.inputs import describe, find_inputs
from wheatdet.trials.dates import date_in, is_iso
from wheatdet.trials.layouts.plot_files import LayoutOptions, is_layout, read_layout
from wheatdet.trials.listed import listed_scales
from wheatdet.trials.quadrat_files import read_quadrats

if TYPE_CHECKING:
    from wheatdet.counting.geo.raster import Raster
    from wheatdet.jobs.counting.mosaic_task import MosaicTask


@dataclass(frozen=True)
class CountJob:
    """The options of `wheatdet count`, apart from the model's."""

    paths: list[Path]
    out: Path
    gsd_mm: float | None = None
    area_m2: float | None = None
    height_m: float | None = None
    quadrat_m: str | None = None
    quadrats: Path | None = None
    plots: Path | None = None
    plots_layer: str | None = None
    plots_sheet: str | None = None
    plot_id: str | None = None
    name_pattern: str | None = None
    encoding: str | None = None
    date: str | None = None
    inset_m: float = 0.0
    overlays: bool = False
    submission: str | None = None
    template: Path | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From typed or saved values. Those of the model are passed over."""
        own = {x.name: options[x.name] for x in fields(cls) if options.get(x.name) is not None}
        own |= {x: Path(own[x]) for x in ("out", "quadrats", "plots", "template") if x in own}
        own |= {"date": str(own["date"])} if "date" in own else {}
        own |= {"quadrat_m": str(QuadratSize.parse(own["quadrat_m"]))} if "quadrat_m" in own else {}
        own["paths"] = list(map(Path, own["paths"]))
        return cls(**own)

    @property
    def ground(self) -> GroundScale:
        return GroundScale.of(self.gsd_mm, self.area_m2, self.height_m, self.quadrat_m)

    @property
    def layout_options(self) -> LayoutOptions:
        return LayoutOptions(self.plots_sheet, self.plot_id, self.name_pattern, self.encoding)

    @property
    def other_inputs(self) -> list[Path]:
        others = filter(None, [self.template, self.quadrats])
        return [*self._plot_files(".shx", ".cpg", ".dbf", ".prj"), *others]

    def settings(self, has_mosaics: bool) -> dict[str, object]:
        """What must stay the same for the job to resume. A layout of photos may change."""
        settings = self.ground.as_options()
        if has_mosaics:
            content = b"".join(path.read_bytes() for path in self._plot_files(".dbf", ".prj"))
            plots = [hashlib.sha256(content).hexdigest(), self.plots_layer]
            settings |= {"plots": plots, "inset": self.inset_m}
        return settings

    def _plot_files(self, *of_a_shapefile: str) -> list[Path]:
        if self.plots is None:
            return []
        suffixes = of_a_shapefile if self.plots.suffix.lower() == ".shp" else ()
        return [x for x in (*map(self.plots.with_suffix, suffixes), self.plots) if x.exists()]


class CountPlan:
    def __init__(self, job: CountJob, counter: HeadCounter) -> None:
        ground = job.ground
        if not 0 <= job.inset_m < math.inf:
            raise UserError("--inset-m must be 0 or more.")
        if ground.gsd_mm:
            require_countable(ground.gsd_mm)
        if job.plots and not job.plots.is_file():
            raise UserError(f"The plot file {job.plots} does not exist.")
        if job.date and not is_iso(date_in(job.date)):
            raise UserError(f"--date must be a day as year-month-day, not {job.date}.")
        inputs = find_inputs(job.paths, job.other_inputs)
        self.skipped, self.inputs = inputs.skipped, [*inputs.files, *job.other_inputs]
        rasters, unreadable = self._open_rasters(inputs.files)
        self.files = [path for path in inputs.files if path not in self.skipped]
        if not self.files:
            raise UserError("\n".join(["There is nothing to count.", *describe(self.skipped)]))

        self.layout, self.polygons = None, None
        if job.plots and is_layout(job.plots):
            self.layout = read_layout(job.plots, job.layout_options)
        elif job.plots:
            from wheatdet.trials.polygons import read_polygons

            self.polygons = read_polygons(job.plots, job.plots_layer)
        grounds = listed_scales(self.layout, self.files, ground) if self.layout else {}
        self._refuse_idle_options(job, rasters.keys(), grounds.keys(), unreadable)

        pictures = [
            (x, page) for x in self.files for page in ([None] if x in rasters else _pages(x))
        ]
        frames = read_quadrats(job.quadrats, self.files) if job.quadrats else {}
        self.pictured = [path for path, _ in pictures]  # a file is here once for each page
        self.mosaics: list[MosaicTask] = []
        self.tasks: list[Task] = [
            self._mosaic(path, rasters[path], counter, job.inset_m)
            if path in rasters
            else PhotoTask(path, page, counter, grounds.get(path, ground), frames.get((path, page)))
            for path, page in pictures
        ]

    def _mosaic(self, path: Path, raster: "Raster", counter: HeadCounter, inset_m: float) -> Task:
        from wheatdet.jobs.counting.mosaic_task import MosaicTask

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
        if (given := job.layout_options.given()) and not self.layout:
            raise UserError(f"{given[0]} is about a table or a layout, so it needs one as --plots.")
        if job.quadrats and not job.quadrat_m:
            raise UserError("--quadrats gives the frames' corners. Add their size: --quadrat-m.")
        if job.date and self.layout and any(x.date for x in self.layout.listed):
            raise UserError(f"{job.plots} gives the dates, so leave out --date.")
        if polygons and not (mosaics or unreadable):
            raise UserError(
                "Plot polygons need a georeferenced GeoTIFF. For photos, give --plots a layout "
                "in CSV or Excel."
            )
        if (only_mosaics and job.ground != GroundScale()) or mosaics & scaled:
            raise UserError(
                "The georeferencing already gives the scale: leave out quadrat_m, gsd_mm, area_m2 "
                "and height_m, as options and in the plot table."
            )


def _pages(path: Path) -> Sequence[int | None]:
    with suppress(ImageError):  # counting it reports that
        if may_have_pages(path) and len(pages := pages_of(path)) > 1:
            return pages
    return [None]
