"""Reading plot polygons, and placing them on a raster."""

import hashlib
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import ProjError

from wheatdet.counting.geo.raster import Raster
from wheatdet.errors import UserError
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.plot_files import is_layout
from wheatdet.trials.layouts.roles import id_rank, with_sites

_POLYGONS = ("Polygon", "MultiPolygon")


def read_polygons(path: Path, layer: str | None = None) -> geopandas.GeoDataFrame:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = list(map(Path, archive.namelist()))
        if not any(x.suffix == ".shp" for x in names) and (tables := [*filter(is_layout, names)]):
            table = max(tables, key=lambda x: "database" in x.name)
            raise UserError(
                f"{path} is a zip file. Unpack it, and give {table} from it as --plots.",
                "zipped",
                path,
                table,
            )
    try:
        layer = layer or _only_polygon_layer(path)
        options = {"DATE_AS_STRING": "YES"} if path.suffix.lower().endswith("json") else {}
        plots = geopandas.read_file(path.resolve(), layer=layer, **options)
    except DataSourceError as error:
        raise UserError(
            f"Cannot read plots from {path}: it is damaged, or no table and no file of polygons."
        ) from error
    except (DataLayerError, UnicodeError) as error:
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


def _attributes(plots: geopandas.GeoDataFrame) -> list[dict[str, str]]:
    """Each plot's fields as text. A gap in a column of whole numbers must not make 7 into 7.0."""
    table = pd.DataFrame(plots.drop(columns=plots.geometry.name)).convert_dtypes()
    columns = {
        str(name): ["" if x is pd.NA or x is pd.NaT or x is None else str(x) for x in table[name]]
        for name in table
    }
    if not columns:
        columns = {"plot": [str(number) for number in range(1, len(plots) + 1)]}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_layout(file: str, plots: geopandas.GeoDataFrame) -> Layout:
    rows = _attributes(plots)
    title = max(rows[0], key=lambda x: (id_rank(x), "plot" in x.lower()))
    return with_sites(Layout(file, "polygons", rows, [title]))


def digest_of(shapes: np.ndarray) -> str:
    """The same for the same outlines, in any kind of file."""
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    return hashlib.sha256(points.tobytes() + owners.astype("<i8").tobytes()).hexdigest()[:16]


def on_raster(plots: geopandas.GeoSeries, raster: Raster, inset_m: float) -> np.ndarray:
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
        raise UserError(
            f"{path} has the layers {', '.join(polygons)}. Choose with --plots-layer.",
            "several_layers",
            path,
            ", ".join(polygons),
        )
    return str(next(iter([*polygons, *layers["name"]])))
