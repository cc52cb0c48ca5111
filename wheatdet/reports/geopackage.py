"""results.gpkg: the heads and the plots as map layers."""

from collections.abc import Sequence
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from wheatdet.counting.geo.raster import Raster
from wheatdet.counting.rows import PlotRow
from wheatdet.data.boxes import Detections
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
    if polygons is None:
        return
    fields = pd.DataFrame([plot.attributes for plot in plots]).rename(columns=own_column)
    fields["heads"] = pd.array([plot.heads for plot in plots], "Int64")
    for name in ("area_m2", "heads_per_m2", "coverage"):
        fields[name] = np.array([getattr(plot, name) for plot in plots], float)
    if any(plot.interval for plot in plots):
        ends = zip(*(plot.interval or (None, None) for plot in plots), strict=True)
        fields["heads_low"], fields["heads_high"] = (pd.array(end, "Int64") for end in ends)
    fields["status"], fields["note"] = [x.status for x in plots], [x.note for x in plots]
    shapes = np.tile(polygons.geometry.to_numpy(), len(mosaics))
    geopandas.GeoDataFrame(fields, geometry=shapes, crs=polygons.crs).to_file(path, layer="plots")
