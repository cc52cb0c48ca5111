"""results.gpkg: the heads and the plots as map layers."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from wheatdet.counting.geo.raster import Raster
from wheatdet.counting.rows import PlotRow
from wheatdet.data.boxes import Detections
from wheatdet.errors import UserError
from wheatdet.reports.count_tables import own_column

_VERSION = {"VERSION": "1.3"}  # older QGIS releases warn about 1.4


def write_geopackage(
    mosaics: Sequence[tuple[Raster, Detections]],
    polygons: geopandas.GeoDataFrame | None,
    plots: Sequence[PlotRow],
    path: Path,
) -> None:
    crs = mosaics[0][0].crs
    layers = []
    for raster, heads in mosaics:
        corners = heads.boxes.astype(float) / np.tile(raster.to_stored, 2)
        boxes = geopandas.GeoSeries(shapely.box(*corners.T), crs=raster.crs)
        fields = {"image": [str(raster.path)] * len(heads), "score": heads.scores}
        layer = geopandas.GeoDataFrame(
            fields, geometry=boxes.affine_transform(raster.to_map.to_shapely())
        )
        layers.append(layer if raster.crs == crs else layer.to_crs(crs))
    pd.concat(layers).to_file(
        path, layer="detections", index=False, geometry_type="Polygon", **_VERSION
    )
    if polygons is not None:
        _write_plots(np.tile(polygons.geometry.to_numpy(), len(mosaics)), polygons.crs, plots, path)


def update_plots(earlier: Path, plots: Sequence[PlotRow], path: Path) -> None:
    """A copy with the plots' figures as they are now."""
    shutil.copyfile(earlier, path)
    layer = geopandas.read_file(path, layer="plots")
    if len(layer) != len(plots):
        raise UserError(
            f"Plots were added to {earlier} or deleted. Move it, and count with --resume."
        )
    _write_plots(layer.geometry.to_numpy(), layer.crs, plots, path)


def _write_plots(shapes: np.ndarray, crs: Any, plots: Sequence[PlotRow], path: Path) -> None:
    fields = pd.DataFrame([plot.attributes for plot in plots]).rename(columns=own_column)
    fields["date"], fields["checked"] = [x.date for x in plots], [x.checked for x in plots]
    for name in ("heads", "model_heads"):
        fields[name] = pd.array([getattr(plot, name) for plot in plots], "Int64")
    for name in ("area_m2", "heads_per_m2", "coverage"):
        fields[name] = np.array([getattr(plot, name) for plot in plots], float)
    if any(plot.interval for plot in plots):
        ends = zip(*(plot.interval or (None, None) for plot in plots), strict=True)
        fields["heads_low"], fields["heads_high"] = (pd.array(end, "Int64") for end in ends)
    fields["status"], fields["note"] = [x.status for x in plots], [x.note for x in plots]
    geopandas.GeoDataFrame(fields, geometry=shapes, crs=crs).to_file(path, layer="plots")
