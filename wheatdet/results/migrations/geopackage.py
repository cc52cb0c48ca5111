"""What 0.2.0 stored of a mosaic's place on the map only in `results.gpkg`."""

from contextlib import suppress
from pathlib import Path

import geopandas
import numpy as np
import shapely

from wheatdet.results.records import Shapes
from wheatdet.trials.polygons import digest_of

_UNUSABLE = (RuntimeError, ValueError, LookupError)  # GDAL's errors too


def placement(root: Path, mosaic: str, boxes: np.ndarray) -> tuple[str, tuple[float, ...]]:
    """Its coordinate system, and the map that takes its heads' boxes to their polygons."""
    with suppress(*_UNUSABLE):
        layer = geopandas.read_file(root / "results.gpkg", layer="detections")
        own = layer[layer["image"].str.replace("\\", "/") == mosaic].geometry.to_numpy()
        pixels, points = map(shapely.get_coordinates, (shapely.box(*boxes.astype(float).T), own))
        if len(boxes):
            fit = np.linalg.lstsq(np.c_[pixels, np.ones(len(pixels))], points - points[0])[0]
            return layer.crs.to_wkt(), tuple(np.r_[fit[:2].T.ravel(), fit[2] + points[0]].tolist())
    return "", ()


def shapes(root: Path, number: int) -> Shapes | None:
    with suppress(*_UNUSABLE):
        layer = geopandas.read_file(root / "results.gpkg", layer="plots")
        own = layer.geometry.fillna(shapely.Polygon()).to_numpy()[:number]
        return Shapes(shapely.to_wkb(own).tolist(), layer.crs.to_wkt(), digest_of(own))
    return None
