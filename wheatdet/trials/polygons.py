"""Reading plot polygons, and placing them on a raster."""

from collections import Counter
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import ProjError

from wheatdet.counting.geo.raster import Raster
from wheatdet.errors import UserError
from wheatdet.trials.layout import id_rank

_POLYGONS = ("Polygon", "MultiPolygon")


def read_polygons(path: Path, layer: str | None = None) -> geopandas.GeoDataFrame:
    try:
        layer = layer or _only_polygon_layer(path)
        options = {"DATE_AS_STRING": "YES"} if path.suffix.lower().endswith("json") else {}
        plots = geopandas.read_file(path.resolve(), layer=layer, **options)
    except (DataSourceError, DataLayerError, UnicodeError) as error:
        raise UserError(f"Cannot read plots from {path}: {error}") from error
    if not isinstance(plots, geopandas.GeoDataFrame) or plots.empty:
        raise UserError(f"{path} holds no plot polygons.")
    if not (drawn := plots.geom_type.isin(_POLYGONS) & ~plots.is_empty).any():
        raise UserError(f"{path} holds no plot polygons: none of its features is a polygon.")
    plots = plots.set_geometry(plots.geometry.where(drawn, shapely.Polygon()))
    if plots.crs is None:
        raise UserError(f"{path} names no coordinate system. A shapefile needs its .prj file.")
    if plots.crs.is_geographic and (np.abs(plots.total_bounds) > (360, 90, 360, 90)).any():
        raise UserError(
            f"{path} is read as longitude and latitude, but its coordinates are not. "
            "Save it again with its coordinate system."
        )
    return plots.set_geometry(plots.force_2d().make_valid(method="structure"))


def attributes(plots: geopandas.GeoDataFrame) -> list[dict[str, str]]:
    """Each plot's fields as text. A gap in a column of whole numbers must not make 7 into 7.0."""
    table = pd.DataFrame(plots.drop(columns=plots.geometry.name)).convert_dtypes()
    columns = {
        str(name): ["" if x is pd.NA or x is pd.NaT or x is None else str(x) for x in table[name]]
        for name in table
    }
    if not columns:
        columns = {"plot": [str(number) for number in range(1, len(plots) + 1)]}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def labels(plots: list[dict[str, str]]) -> list[str]:
    """A name for each plot that no other has."""
    if not plots:
        return []
    title = max(plots[0], key=lambda x: (id_rank(x), "plot" in x.lower()))
    uses = Counter(plot[title] for plot in plots)
    return [
        x[title] if x[title] and uses[x[title]] == 1 else f"{x[title]} #{number}".strip()
        for number, x in enumerate(plots, 1)
    ]


def on_raster(plots: geopandas.GeoDataFrame, raster: Raster, inset_m: float) -> np.ndarray:
    """The plots in the raster's square pixels, less their border."""
    assert raster.gsd_mm
    assert raster.crs
    try:
        placed = plots.geometry if plots.crs == raster.crs else plots.geometry.to_crs(raster.crs)
    except ProjError:
        raise UserError(
            f"The plots are in {plots.crs.name} and {raster.path} is in {raster.crs.name}, and "
            "neither can be converted to the other. Save the plots in the mosaic's system."
        ) from None
    pixels = placed.affine_transform((~raster.to_map).to_shapely()).to_numpy()
    pixels[~np.isfinite(shapely.bounds(pixels)).all(axis=1)] = shapely.Polygon()
    if not inset_m:
        return pixels
    return shapely.buffer(pixels, -1000 * inset_m / raster.gsd_mm, join_style="mitre")


def _only_polygon_layer(path: Path) -> str:
    layers = geopandas.list_layers(path.resolve())
    polygons = layers[layers["geometry_type"].str.contains("Polygon|Unknown", na=False)]["name"]
    if len(polygons) > 1:
        raise UserError(f"{path} has the layers {', '.join(polygons)}. Choose with --plots-layer.")
    return str(next(iter([*polygons, *layers["name"]])))
