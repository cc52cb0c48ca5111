"""Counting an orthomosaic tile by tile. All plots share one grid, so no head counts twice."""

from dataclasses import dataclass

import numpy as np
import shapely
from rasterio.features import geometry_mask
from rasterio.transform import Affine

from wheatdet.counting import tiling
from wheatdet.counting.counter import Count, HeadCounter
from wheatdet.counting.geo.raster import Raster
from wheatdet.counting.review import quality
from wheatdet.counting.review.evidence import lowest_score_used
from wheatdet.data.boxes import Detections, centres
from wheatdet.data.images.resampling import scaled_size
from wheatdet.models.threshold_rule import COUNTED_SCORES

_NUDGE = (1.3e-3, 0.7e-3)  # pixels; moves a centre off a border that two plots share


@dataclass(frozen=True)
class TileResult:
    found: Detections  # in network pixels
    area_m2: float  # imaged, and inside any plot
    plot_areas: dict[int, float]
    plot_samples: dict[int, list[float]]  # from `quality.sample`


class MosaicCounter:
    def __init__(self, counter: HeadCounter, raster: Raster, plots: np.ndarray | None) -> None:
        """`plots` are polygons in the raster's square pixels; None counts everything."""
        assert raster.gsd_mm
        self.counter, self.raster, self.gsd_mm = counter, raster, raster.gsd_mm
        self.scale = counter.scale_at(raster.gsd_mm)
        self._size = scaled_size(raster.size, self.scale)
        self._zoom = np.divide(self._size, raster.size)
        self._pixel_m2 = (raster.gsd_mm / 1000) ** 2 / self._zoom.prod()
        self._has_plots = plots is not None
        whole = np.array([shapely.box(0, 0, *raster.size)])
        self._plots = shapely.transform(
            whole if plots is None else plots, lambda xy: xy * self._zoom
        )
        self._index = shapely.STRtree(self._plots)
        trimmed = map(self._trim, counter.predictor.tiles(raster, self.scale))
        self.tiles = [tile for tile in trimmed if tile]

    def scan(self, tile: tiling.Tile) -> TileResult:
        pixels = self.raster.read(self.scale, tile.window)
        found = self.counter.predictor.scan_tile(tile, pixels)
        rule = self.counter.rule
        lowest = self.counter.threshold * (rule.lowest_factor if rule else 1)
        found = found.above(min(lowest, lowest_score_used(self.counter.info), COUNTED_SCORES))
        pieces = self._pieces(tile)

        def imaged_m2(shape: shapely.Geometry) -> float:
            if (valid := pixels[1]) is None:
                return float(shape.area * self._pixel_m2)
            place = Affine.translation(*tile.window[:2])
            inside = valid[geometry_mask([shape], valid.shape, place, invert=True)]
            return float(shape.area * self._pixel_m2 * inside.sum() / max(inside.size, 1))

        def sample(shape: shapely.Geometry) -> list[float]:
            x1, y1, x2, y2 = (np.array(shape.bounds) - tile.window[:2] * 2).astype(int).clip(0)
            rgb, valid = pixels
            part = rgb[y1:y2, x1:x2], None if valid is None else valid[y1:y2, x1:x2]
            return quality.sample(part).tolist()

        return TileResult(
            found,
            imaged_m2(shapely.union_all(list(pieces.values()))),
            {plot: imaged_m2(piece) for plot, piece in pieces.items()},
            {plot: sample(piece) for plot, piece in pieces.items()},
        )

    def conclude(self, results: list[TileResult]) -> tuple[Count, list[Count]]:
        """The count of all plots together, and of each, in the raster's square pixels."""
        parts = [result.found for result in results]
        found = self.counter.predictor.join(self.raster, self.scale, self.tiles, parts)
        points = shapely.points(centres(found.boxes) * self._zoom + _NUDGE)
        plot_of, head = shapely.STRtree(points).query(self._plots, "contains")
        members = np.split(head, np.searchsorted(plot_of, np.arange(1, len(self._plots))))
        areas = np.zeros(len(self._plots))
        samples = np.tile(quality.NO_SAMPLES, (len(self._plots), 1))
        for result in results:
            areas[list(result.plot_areas)] += list(result.plot_areas.values())
            samples[list(result.plot_samples)] += list(result.plot_samples.values())

        total_m2 = sum(result.area_m2 for result in results)
        # One threshold, so that the plots add up.
        threshold = self.counter.threshold_for(found[np.unique(head)], total_m2 / self._pixel_m2)

        def make_count(rows: np.ndarray, area_m2: float, sums: np.ndarray) -> Count:
            own, frame = found[np.unique(rows)], (0, 0, *self.raster.size)
            return self.counter.make_count(
                own, threshold, self.scale, self.gsd_mm, area_m2, frame, sums
            )

        whole = make_count(head, total_m2, samples.sum(axis=0))
        each = map(make_count, members, areas.tolist(), samples)
        return whole, list(each) if self._has_plots else []

    def _pieces(self, tile: tiling.Tile) -> dict[int, shapely.Geometry]:
        core = shapely.box(*tile.core)
        pieces = {int(plot): self._plots[plot] & core for plot in sorted(self._index.query(core))}
        return {plot: piece for plot, piece in pieces.items() if piece.area > 0}

    def _trim(self, tile: tiling.Tile) -> tiling.Tile | None:
        """Shrink the tile to the plots in it, so that little else is read."""
        if not (pieces := self._pieces(tile)):
            return None
        bounds = shapely.total_bounds(list(pieces.values())) / tiling.GRID
        x1, y1 = (np.floor(bounds[:2]) * tiling.GRID).astype(int).tolist()
        x2, y2 = np.minimum(np.ceil(bounds[2:]) * tiling.GRID, tile.core[2:]).astype(int).tolist()
        margin = self.counter.predictor.margin
        return tiling.make_tile(tile.column, tile.row, (x1, y1, x2, y2), margin, self._size)
