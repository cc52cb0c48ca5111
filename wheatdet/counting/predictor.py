"""Detecting heads in a picture of any size at a given scale."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from wheatdet.counting import tiling, tta
from wheatdet.counting.engines import Engine, run_padded
from wheatdet.counting.sources import Pixels, Source
from wheatdet.data.boxes import Detections, areas, centres
from wheatdet.data.images.resampling import Window, scaled_size
from wheatdet.errors import UserError
from wheatdet.models.model_file import ModelInfo

DEFAULT_TILE_SIDE = 1280  # network pixels
_MAX_TILE_SIDE = 4096


class TiledPredictor:
    def __init__(
        self, engine: Engine, info: ModelInfo, tile: int | None = None, tta: bool = False
    ) -> None:
        """`tile` is in pixels of an image at the training scale."""
        self.engine, self.info, self.tta = engine, info, tta
        self.margin = tiling.margin_for(info.head_px)
        smallest = 5 * self.margin
        self.side = max(DEFAULT_TILE_SIDE, smallest) if tile is None else round(tile * info.scale)
        if not smallest <= self.side <= _MAX_TILE_SIDE:
            raise UserError(
                f"--tile must be from {smallest / info.scale:.0f} to "
                f"{_MAX_TILE_SIDE / info.scale:.0f} for this model: a smaller tile has no room "
                "for whole heads and their overlap, and a larger one needs too much memory."
            )
        self._pool = ThreadPoolExecutor(engine.workers)

    def tiles(self, source: Source, scale: float) -> list[tiling.Tile]:
        return tiling.plan_tiles(scaled_size(source.size, scale), self.side, self.margin)

    def scan(self, source: Source, scale: float, window: Window | None = None) -> Detections:
        """Every detection, low-scoring ones too, in the source's own pixels.

        With `window`, in network pixels, nothing else of the source is read.
        """
        x1, y1, x2, y2 = window or (0, 0, *scaled_size(source.size, scale))
        planned = tiling.plan_tiles((x2 - x1, y2 - y1), self.side, self.margin)
        tiles = [tile.moved(x1, y1) for tile in planned]

        def scan_tile(tile: tiling.Tile) -> Detections:
            return self.scan_tile(tile, source.read(scale, tile.window))

        found = list((self._pool.map if len(tiles) > 1 else map)(scan_tile, tiles))
        return self.join(source, scale, tiles, found)

    def scan_tile(self, tile: tiling.Tile, pixels: Pixels) -> Detections:
        return tile.own(self.detect(pixels, self.tta).moved(tile.window[:2]))

    def join(
        self, source: Source, scale: float, tiles: list[tiling.Tile], found: list[Detections]
    ) -> Detections:
        joined = tiling.join(tiles, found, self.info.architecture.nms_iou)
        joined = joined.moved(factor=np.divide(source.size, scaled_size(source.size, scale)))
        return joined.clipped(source.size).best_first()

    def detect(self, pixels: Pixels, augment: bool = False) -> Detections:
        """One pass. Boxes are clipped to the pixels, and centred on valid ones."""
        rgb, valid = pixels
        if valid is not None and not valid.any():
            return Detections.join([])
        run = partial(run_padded, self.engine)
        found = tta.detect(run, rgb) if augment else run(rgb)
        found = found[areas(found.boxes) >= 1]
        if valid is not None:
            x, y = centres(found.boxes).astype(int).T
            found = found[valid[y, x]]
        return found
