"""An orthomosaic as a task: each tile is a piece of its own, to share out and to resume from."""

from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import shapely

from wheatdet.counting.counter import Count, Counter
from wheatdet.counting.geo import polygons
from wheatdet.counting.geo.raster import Raster
from wheatdet.counting.geo.survey import Survey, TileResult
from wheatdet.counting.results import ImageRow, PlotRow
from wheatdet.counting.tiling import Tile
from wheatdet.errors import UserError
from wheatdet.jobs.journal import Record, pack, unpack
from wheatdet.jobs.tasks import Outcome, Pieces, failure, key_for

_FULL_COVERAGE = 0.95


class MosaicTask:
    def __init__(
        self,
        path: Path,
        raster: Raster,
        counter: Counter,
        plots: geopandas.GeoDataFrame | None,
        inset_m: float,
    ) -> None:
        self.path, self.raster = path, raster
        self.attributes = [] if plots is None else polygons.attributes(plots)
        self.shapes = None if plots is None else polygons.on_raster(plots, raster, inset_m)
        self.survey, self.refusal = None, ""
        try:
            self.survey = Survey(counter, raster, self.shapes)
        except UserError as error:
            self.refusal = str(error)

    def pieces(self) -> Pieces:
        key, tiles = key_for(self.path), self.survey.tiles if self.survey else []
        return {f"{key} {tile.column} {tile.row}": partial(self._scan, tile) for tile in tiles}

    def outcome(self, records: list[Record]) -> Outcome:
        error = next((record["error"] for record in records if "error" in record), self.refusal)
        if error or self.survey is None:
            plots = [self._plot(index, None, error) for index in range(len(self.attributes))]
            return Outcome(failure(self.path, error), plots=plots)
        results = [
            TileResult(unpack(record["found"]), record["area_m2"], dict(record["plot_areas"]))
            for record in records
        ]
        whole, counts = self.survey.conclude(results)
        plots = [self._plot(index, count, "no imagery") for index, count in enumerate(counts)]
        if not whole.area_m2:
            reason = "no plot lies on its imagery." if plots else "it holds only nodata."
            return Outcome(failure(self.path, reason), plots=plots)
        heads = whole.heads.moved(factor=self.raster.to_stored)
        return Outcome(ImageRow.of(self.path, whole), heads, plots)

    def _scan(self, tile: Tile) -> Record:
        assert self.survey
        try:
            result = self.survey.scan(tile)
        except UserError as error:
            return {"error": str(error)}
        areas = list(result.plot_areas.items())
        return {"found": pack(result.found), "area_m2": result.area_m2, "plot_areas": areas}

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
        if count is None:
            return row(area_m2=drawn_m2, note=reason)
        if not count.area_m2:
            return row(coverage=0, note=reason if drawn_m2 else "the inset leaves nothing of it")
        coverage = min(count.area_m2 / drawn_m2, 1)
        partial_note = f"only {coverage:.0%} of it is imaged" if coverage < _FULL_COVERAGE else ""
        return row(
            heads=count.count,
            area_m2=count.area_m2,
            coverage=coverage,
            interval=count.interval,
            note="; ".join(filter(None, (partial_note, count.note))),
        )
