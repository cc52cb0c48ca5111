"""How time and memory grow: with the pixels of an orthomosaic, and with the number of photos."""

import os
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin
from rasterio.windows import Window

from benchmarks.common import GWHD, MODEL, WHEATDET, Cost, cost_of
from wheatdet.data.images.reading import read_scaled

SIDE = 1024
PHOTOS = sorted((GWHD / "images").iterdir())


def write_mosaic(path: Path, across: int, compress: str) -> None:
    """Real photos side by side, at 0.3 mm per pixel."""
    place = {"crs": "EPSG:32631", "transform": from_origin(5e5, 54e5, 0.00029988, 0.00029988)}
    layout = {"tiled": True, "compress": compress, "bigtiff": "yes"}
    layout["photometric"] = "ycbcr" if compress == "jpeg" else "rgb"
    with rasterio.open(
        path, "w", "GTiff", across * SIDE, across * SIDE, 3, dtype="uint8", **place, **layout
    ) as file:
        for index, (row, column) in enumerate(np.ndindex(across, across)):
            pixels = read_scaled(PHOTOS[index % len(PHOTOS)], 1).transpose(2, 0, 1)
            file.write(pixels, window=Window(column * SIDE, row * SIDE, SIDE, SIDE))


def count(path: Path) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        return cost_of(*WHEATDET, "count", path, "--model", MODEL, "--out", out)


def main() -> None:
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        for number in (100, 400):
            (folder := Path(scratch, str(number))).mkdir()
            for index in range(number):
                (folder / f"{index}.jpg").symlink_to(PHOTOS[index % len(PHOTOS)])
            costs["photos", number] = count(folder)
        for across, compress in ((10, "jpeg"), (20, "jpeg")):
            write_mosaic(mosaic := Path(scratch, "mosaic.tif"), across, compress)
            os.sync()
            costs[f"mosaic (compression: {compress})", across**2] = count(mosaic)
    speeds = {key: key[1] * SIDE**2 / 1e6 / cost.seconds for key, cost in costs.items()}
    for (kind, number), cost in costs.items():
        print(
            f"{kind}, {number * SIDE**2 / 1e6:.0f} megapixels: {cost.seconds:.1f} s, "
            f"{cost.megabytes:.0f} MB, {speeds[kind, number] / speeds['photos', 400]:.0%} "
            "of the per-pixel speed on 400 photos"
        )


if __name__ == "__main__":
    main()
