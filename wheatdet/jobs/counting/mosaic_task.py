"""An orthomosaic as a task: each tile is a piece of its own, to share out and to resume from."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import geopandas
import msgspec
import shapely
from rasterio.transform import Affine

from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.geo.mosaic_counter import MosaicCounter, TileResult
from wheatdet.counting.geo.raster import Raster
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.sources import THUMBNAIL_SIDE
from wheatdet.counting.tiling import Tile
from wheatdet.errors import UserError
from wheatdet.jobs.counting.tasks import Piece, failure
from wheatdet.results import records
from wheatdet.results.blobs import Blob
from wheatdet.results.library import Library
from wheatdet.results.records import Record, Region, Tally
from wheatdet.trials import polygons

_FULL_COVERAGE = 0.95


class MosaicTask:
    def __init__(
        self,
        seen: records.Seen,
        path: Path,
        counter: HeadCounter,
        series: str,
        plots: records.Shapes | None,
        inset_m: float,
    ) -> None:
        self.seen, self.path, self.raster = seen, path, Raster(path)
        self._series, self._info = series, counter.info
        self._drawn = geopandas.GeoSeries.from_wkb(plots.wkb, crs=plots.crs) if plots else None
        self.shapes = (
            None if self._drawn is None else polygons.on_raster(self._drawn, self.raster, inset_m)
        )
        self.mosaic, self.refusal = None, ""
        try:
            self.mosaic = MosaicCounter(counter, self.raster, self.shapes)
        except UserError as error:
            self.refusal = str(error)

    def pieces(self, library: Library) -> Sequence[Piece]:
        tiles = self.mosaic.tiles if self.mosaic else []
        return [partial(self._scan, x) for x in tiles if not self._stored(library, x)]

    def conclude(self, library: Library) -> Sequence[Record]:
        if self.mosaic is None:
            return [self._failure(self.refusal)]
        tiles = [x for tile in self.mosaic.tiles if (x := self._stored(library, tile))]
        if len(tiles) < len(self.mosaic.tiles):  # the tile that failed has said why
            return []
        results = [
            TileResult(
                x.packed.detections(self._info.classes), x.area_m2, x.plot_areas, x.plot_samples
            )
            for x in tiles
        ]
        whole, counts = self.mosaic.conclude(results)
        if not whole.area_m2:
            return [
                self._failure("no plot lies on its imagery." if counts else "it holds only nodata.")
            ]
        raster, pages = self.raster, self.raster.unread_pages
        assert raster.crs
        to_map = raster.to_map * ~Affine.scale(*raster.to_stored)
        regions = [self._region(*x) for x in enumerate(counts)]
        mosaic = records.Mosaic(
            regions, raster.crs.to_wkt(), to_map.to_shapely(), tuple(raster.to_stored)
        )
        # It is never read whole, but only a copy has exactly its heads.
        identity = whole.boxes.tobytes() or self.seen.photo.encode()
        return [
            records.Counted(
                self.seen.photo,
                self._series,
                GroundScale(),
                self._tally(whole, [because("unread_pages", pages + 1)] if pages else []),
                whole.scale,
                raster.stored_size,
                raster.gsd_mm,
                thumbnail=hashlib.shake_256(identity).digest(THUMBNAIL_SIDE**2),
                mosaic=mosaic,
            )
        ]

    def _stored(self, library: Library, tile: Tile) -> records.TileCounted | None:
        return library.tiles.get((self.seen.photo, (tile.column, tile.row)))

    def _failure(self, error: str) -> records.Failed:
        drawn = map(self._drawn_as, range(0 if self.shapes is None else len(self.shapes)))
        regions = [Region(outline, None, drawn_m2=area or None) for outline, area in drawn]
        return msgspec.structs.replace(
            failure(self.seen, self.path, self._series, error), regions=regions
        )

    def _tally(self, count: Count, reasons: list[Reason]) -> Tally:
        stored = replace(
            count,
            candidates=count.candidates.moved(factor=self.raster.to_stored),
            ground=(0, 0, *self.raster.stored_size),
            reasons=(*reasons, *count.reasons),
        )
        return Tally.of(stored, self._info)

    def _scan(self, tile: Tile) -> Record:
        assert self.mosaic
        try:
            x = self.mosaic.scan(tile)
        except UserError as error:
            return self._failure(str(error))
        own = (Blob.of(x.found, self._info.classes), x.area_m2, x.plot_areas, x.plot_samples)
        return records.TileCounted(self.seen.photo, self._series, (tile.column, tile.row), *own)

    def _drawn_as(self, index: int) -> tuple[list[tuple[float, float]], float]:
        """A plot's outline, and its area."""
        assert self.shapes is not None and self.raster.gsd_mm
        shape = self.shapes[index]
        hull = shapely.get_coordinates(shape.convex_hull).tolist() if shape.area else []
        return [(x, y) for x, y in hull], shape.area * (self.raster.gsd_mm / 1000) ** 2

    def _region(self, index: int, count: Count) -> Region:
        assert self._drawn is not None
        outline, drawn_m2 = self._drawn_as(index)
        if not count.area_m2:
            code = "no_polygon" if self._drawn.iloc[index].is_empty else "all_inset"
            return Region(outline, 0.0, None, (because("no_imagery" if drawn_m2 else code),))
        coverage = min(count.area_m2 / drawn_m2, 1.0)
        partly = [because("partly_imaged", coverage)] if coverage < _FULL_COVERAGE else []
        return Region(outline, coverage, self._tally(count, partly))
