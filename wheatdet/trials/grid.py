"""Plot polygons from a trial's four corners."""

import geopandas
import numpy as np
import pyproj
import shapely

from wheatdet.errors import UserError

_MAX_PLOTS = 100_000


def make_grid(corners: str, rows: int, columns: int, crs: str) -> geopandas.GeoDataFrame:
    try:
        points = np.array([pair.split(",") for pair in corners.replace(", ", ",").split()], float)
        first, row_end, last, last_row_start = points = points.reshape(4, 2)
        system = pyproj.CRS(crs)
    except ValueError:
        raise UserError(
            '--corners must be four pairs with decimal points: "x,y x,y x,y x,y".'
        ) from None
    except pyproj.exceptions.CRSError:
        raise UserError(f"{crs!r} is not a coordinate system. Try the form EPSG:32631.") from None
    if not np.isfinite(points).all() or not shapely.Polygon(points).is_valid:
        raise UserError("The corners cross. Give them in order, going round the trial.")
    if system.is_geographic and (np.abs(points) > (360, 90)).any():
        raise UserError("The corners are not longitudes and latitudes. Name their --crs.")
    if min(rows, columns) < 1 or rows * columns > _MAX_PLOTS:
        raise UserError(f"--rows and --columns must make from 1 to {_MAX_PLOTS} plots.")

    def node(row: int, column: int) -> np.ndarray:
        near = first + (row_end - first) * column / columns
        far = last_row_start + (last - last_row_start) * column / columns
        return near + (far - near) * row / rows

    plots = [
        {
            "plot": f"R{r + 1}C{c + 1}",
            "row": r + 1,
            "column": c + 1,
            "geometry": shapely.Polygon(
                [node(r, c), node(r, c + 1), node(r + 1, c + 1), node(r + 1, c)]
            ),
        }
        for r in range(rows)
        for c in range(columns)
    ]
    return geopandas.GeoDataFrame(plots, crs=system)
