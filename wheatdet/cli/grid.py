"""wheatdet grid"""

import tempfile
from pathlib import Path

from wheatdet.cli import options
from wheatdet.errors import UserError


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
    if out.suffix.lower() not in (".geojson", ".gpkg", ".shp"):
        raise UserError("--out must end in .geojson, .gpkg or .shp.")
    from wheatdet.outputs.folder import OutputFolder
    from wheatdet.trials.grid import make_grid

    # An index that is left from another shapefile would hide plots.
    parts = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn") if out.suffix.lower() == ".shp" else ()
    folder = OutputFolder.for_file(out, [], overwrite, [out.stem + suffix for suffix in parts])
    with tempfile.TemporaryDirectory() as scratch:
        make_grid(corners, rows, columns, crs).to_file(Path(scratch, out.name))
        with folder:
            for path in Path(scratch).iterdir():
                folder.write(path.name, path.read_bytes())
    for note in folder.notes:
        print(note)
    print(f"Wrote {rows * columns} plots to {out}")
