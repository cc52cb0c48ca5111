"""An orthomosaic as a task: each tile is a piece of its own, to share out and to resume from."""

import hashlib
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import shapely

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.crosschecks import Traits
from wheatdet.counting.geo.mosaic_counter import MosaicCounter, TileResult
from wheatdet.counting.geo.raster import Raster
from wheatdet.counting.rows import ImageRow, PlotRow, figures_of
from wheatdet.counting.sources import SKETCH_SIDE
from wheatdet.counting.tiling import Tile
from wheatdet.errors import UserError
from wheatdet.jobs.tasks import Outcome, Pieces, failure, key_for
from wheatdet.results.folder import OutputFolder
from wheatdet.results.journal import Record, pack, unpack
from wheatdet.trials import polygons

_FULL_COVERAGE = 0.95


class MosaicTask:
    def __init__(
        self,
        path: Path,
        raster: Raster,
        counter: HeadCounter,
        plots: geopandas.GeoDataFrame | None,
        inset_m: float,
    ) -> None:
        self.path, self.raster, self.given_scale = path, raster, path
        self._undrawn = [] if plots is None else plots.is_empty.tolist()
        self.attributes = [] if plots is None else polygons.attributes(plots)
        self.shapes = None if plots is None else polygons.on_raster(plots, raster, inset_m)
        self.mosaic, self.refusal = None, ""
        try:
            self.mosaic = MosaicCounter(counter, raster, self.shapes)
        except UserError as error:
            self.refusal = str(error)

    def pieces(self, out: OutputFolder) -> Pieces:
        key, tiles = key_for(self.path), self.mosaic.tiles if self.mosaic else []
        return {f"{key} {tile.column} {tile.row}": partial(self._scan, tile) for tile in tiles}

    def outcome(self, records: list[Record]) -> Outcome:
        error = next((record["error"] for record in records if "error" in record), self.refusal)
        if error or self.mosaic is None:
            plots = [self._plot(index, None, error) for index in range(len(self.attributes))]
            return Outcome(failure(self.path, error), plots=plots)
        results = [
            TileResult(unpack(x["found"]), x["area_m2"], dict(x["plot_areas"]), dict(x["samples"]))
            for x in records
        ]
        whole, counts = self.mosaic.conclude(results)
        plots = [self._plot(index, count, "no imagery") for index, count in enumerate(counts)]
        if not whole.area_m2:
            reason = "no plot lies on its imagery." if plots else "it holds only nodata."
            return Outcome(failure(self.path, reason), plots=plots)
        heads = whole.heads.moved(factor=self.raster.to_stored)
        row = ImageRow(path=self.path, scale=whole.scale, **figures_of(whole))
        if more := self.raster.unread_pages:
            row = row.noted(f"only the first of its {more + 1} pages is counted")
        return Outcome(
            row, Traits(whole.count, whole.head_size, _sketch(whole, self.path)), heads, plots
        )

    def _scan(self, tile: Tile) -> Record:
        assert self.mosaic
        try:
            result = self.mosaic.scan(tile)
        except UserError as error:
            return {"error": str(error)}
        return {
            "found": pack(result.found),
            "area_m2": result.area_m2,
            "plot_areas": list(result.plot_areas.items()),
            "samples": list(result.plot_samples.items()),
        }

    def _plot(self, index: int, count: Count | None, reason: str) -> PlotRow:
        assert self.shapes is not None and self.raster.gsd_mm
        shape = self.shapes[index]
        drawn_m2 = shape.area * (self.raster.gsd_mm / 1000) ** 2
        row = partial(
            PlotRow,
            attributes=self.attributes[index],
            raster=self.path,
            outline=shapely.get_coordinates(shape.convex_hull) if drawn_m2 else np.zeros((0, 2)),
        )
        if self._undrawn[index]:
            return row(coverage=0, note="it has no polygon")
        if count is None:
            return row(area_m2=drawn_m2, note=reason)
        if not count.area_m2:
            return row(coverage=0, note=reason if drawn_m2 else "the inset leaves nothing of it")
        coverage = min(count.area_m2 / drawn_m2, 1)
        note = f"only {coverage:.0%} of it is imaged" if coverage < _FULL_COVERAGE else ""
        return row(coverage=coverage, **figures_of(count)).noted(note)


def _sketch(count: Count, path: Path) -> str:
    """A mosaic is never read whole, but only a copy has its size and exactly its heads."""
    identity = count.boxes.tobytes() + str(path.stat().st_size).encode()
    return hashlib.shake_256(identity).hexdigest(SKETCH_SIDE**2)
