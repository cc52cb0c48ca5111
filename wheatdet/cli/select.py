"""wheatdet select"""

import sys
from pathlib import Path

from wheatdet.cli import options


def select(
    paths: list[Path],
    /,
    *,
    n: int,
    out: Path,
    model: options.Model = None,
    crop: int | None = None,
    quadrat_m: str | None = None,
    gsd_mm: float | None = None,
    area_m2: float | None = None,
    height_m: float | None = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> int:
    """Pick images to label at random, with pre-labels for CVAT and Label Studio.

    Give the same scale option as you give to count. The copies carry their resolution to training.

    Args:
        paths: Image files, or folders of them.
        n: How many to pick.
        out: The folder for selection.csv, the images and their pre-labels.
        crop: Write only a square of this many pixels from each larger photo.
        quadrat_m: The inner size of the frame in each photo.
        gsd_mm: Millimetres per pixel, at canopy height.
        area_m2: The ground area that each photo shows.
        height_m: The camera's height above the canopy.
    """
    from wheatdet.counting.ground import GroundScale
    from wheatdet.jobs.adapting.select import run_select
    from wheatdet.models.model_file import read_model

    ground = GroundScale.of(gsd_mm, area_m2, height_m, quadrat_m)
    picked, failures, notes = run_select(
        read_model(model), paths, n, out, crop, device, overwrite, ground
    )
    for failure in failures:
        print(f"Failed: {failure}", file=sys.stderr)
    for note in notes:
        print(note)
    if picked < n:
        print(f"Only {picked} of the images are readable and not near-duplicates.")
    print(f"Wrote {picked} images with model-labelled boxes to {out}; see {out / 'README.txt'}")
    return int(bool(failures))
