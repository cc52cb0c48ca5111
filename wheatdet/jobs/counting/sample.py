"""A drawn trial, for someone who has no photos yet."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from wheatdet.data.sources.demo import draw_field
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.data.tables.cells import as_csv
from wheatdet.jobs.parallel import thread_map
from wheatdet.outputs.folder import OutputFolder

QUADRAT_M = "0.25"
_SIZE, _CORNERS = (1280, 1024), np.array([(225, 95), (1055, 95), (1055, 925), (225, 925)])
_HEADS = {"Alpha": 34, "Beta": 42, "Gamma": 50, "Delta": 58}
_ORDER = "Alpha Beta Gamma Delta Gamma Delta Alpha Beta Beta Alpha Delta Gamma".split()
_WITHOUT_FRAME = 6


def write_sample(root: Path) -> None:
    """`photos/` and `layout.csv`: twelve plots, one of them photographed without its frame."""
    plots = [(f"P{n // 4 + 1}0{n % 4 + 1}", n // 4 + 1, n % 4 + 1, x) for n, x in enumerate(_ORDER)]
    names = [f"photos/{plot[0]}_2026-06-15.jpg" for plot in plots]
    if all((root / x).is_file() for x in (*names, "layout.csv")):
        return
    with OutputFolder(root, "sample", [*names, "layout.csv"]) as out:
        for name, data in zip(
            names, thread_map(_photo, range(len(names)), 2, "Drawing"), strict=True
        ):
            out.write(name, data)
        out.write("layout.csv", as_csv([("plot", "row", "column", "genotype"), *plots]))


def _photo(number: int) -> bytes:
    rng, data = np.random.default_rng(number), io.BytesIO()
    rgb = np.asarray(draw_field(_SIZE, _HEADS[_ORDER[number]], rng)[0])
    if number != _WITHOUT_FRAME:
        rgb = draw_frame(
            rgb, _CORNERS + rng.uniform(-25, 25, (4, 2)), 22, (200, 50, 40), hidden=0.1, seed=number
        )
    Image.fromarray(rgb).save(data, "JPEG", quality=90)
    return data.getvalue()
