"""wheatdet grid"""

from pathlib import Path

from wheatdet.cli import options
from wheatdet.files import refuse_to_overwrite


def grid(
    *,
    corners: str,
    rows: int,
    columns: int,
    out: Path,
    crs: str = "EPSG:4326",
    overwrite: options.Overwrite = False,
) -> None:
    """Make plot polygons from a trial's four corners, for count --plots.

    Args:
        corners: "x,y x,y x,y x,y" (longitude first), going round the trial: the start of row 1,
            the end of row 1, the end of the last row, its start.
        rows: How many rows of plots.
        columns: How many plots in a row.
        out: A .geojson, .gpkg or .shp file to write.
        crs: The corners' coordinate system.
    """
    refuse_to_overwrite([out], overwrite)
    from wheatdet.counting.geo.grid import write_grid

    write_grid(corners, rows, columns, crs, out)
    print(f"Wrote {rows * columns} plots to {out}")
