"""An orthomosaic as a task: each tile is a piece of its own, to share out and to resume from."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import shapely

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.geo.mosaic_counter import MosaicCounter, TileResult
from wheatdet.counting.geo.raster import Raster
from wheatdet.counting.review.crosschecks import PhotoStats
from wheatdet.counting.rows import ImageRow, PlotRow, figures_of
from wheatdet.counting.sources import THUMBNAIL_SIDE
from wheatdet.counting.tiling import Tile
from wheatdet.errors import UserError
from wheatdet.jobs.counting.tasks import Outcome, Pieces, failure, found_of, key_for
from wheatdet.results.count_results import id_of
from wheatdet.results.journal import Record, StoredDetections, pack, unpack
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
        self.key, self._head_px = key_for(path), counter.info.head_px
        self._undrawn = [] if plots is None else plots.is_empty.tolist()
        self.attributes = [] if plots is None else polygons.attributes(plots)
        self.labels = polygons.labels(self.attributes)
        self.shapes = None if plots is None else polygons.on_raster(plots, raster, inset_m)
        self.mosaic, self.refusal = None, ""
        try:
            self.mosaic = MosaicCounter(counter, raster, self.shapes)
        except UserError as error:
            self.refusal = str(error)

    def pieces(self) -> Pieces:
        tiles = self.mosaic.tiles if self.mosaic else []
        return {f"{self.key} {tile.column} {tile.row}": partial(self._scan, tile) for tile in tiles}

    def outcome(self, records: list[Record]) -> Outcome:
        error = next((record["error"] for record in records if "error" in record), self.refusal)
        if error or self.mosaic is None:
            plots = [self._plot(index, None, error) for index in range(len(self.attributes))]
            return Outcome(replace(failure(self.path, error), is_mosaic=True), plots=plots)
        results = [
            TileResult(unpack(x["found"]), x["area_m2"], dict(x["plot_areas"]), dict(x["samples"]))
            for x in records
        ]
        whole, counts = self.mosaic.conclude(results)
        plots = [self._plot(index, count, "no imagery") for index, count in enumerate(counts)]
        if not whole.area_m2:
            reason = "no plot lies on its imagery." if plots else "it holds only nodata."
            return Outcome(replace(failure(self.path, reason), is_mosaic=True), plots=plots)
        heads = whole.heads.moved(factor=self.raster.to_stored)
        row = ImageRow(
            path=self.path,
            scale=whole.scale,
            is_mosaic=True,
            size=self.raster.stored_size,
            picture=id_of(self.path, None),
            taken=self.raster.taken,
            confidence=whole.confidence,
            record=self.key,
            **figures_of(whole),
        )
        pairs = [(plot.record, count) for plot, count in zip(plots, counts, strict=True)]
        found = {key: self._found(count) for key, count in [(self.key, whole), *pairs] if key}
        if more := self.raster.unread_pages:
            row = row.noted(f"only the first of its {more + 1} pages is counted")
        traits = PhotoStats(whole.count, whole.head_size, _sketch(whole, self.path))
        return Outcome(row, traits, heads, plots, found)

    def _found(self, count: Count) -> StoredDetections:
        stored = count.candidates.moved(factor=self.raster.to_stored)
        found = found_of(count, self._head_px)
        return replace(found, candidates=stored, ground=(0, 0, *self.raster.stored_size))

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
            label=self.labels[index],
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
        return row(coverage=coverage, record=f"{self.key} plot {index}", **figures_of(count)).noted(
            note
        )


def _sketch(count: Count, path: Path) -> str:
    """A mosaic is never read whole, but only a copy has its size and exactly its heads."""
    identity = count.boxes.tobytes() + str(path.stat().st_size).encode()
    return hashlib.shake_256(identity).hexdigest(THUMBNAIL_SIDE**2)
