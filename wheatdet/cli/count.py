"""wheatdet count"""

import sys
from pathlib import Path
from typing import Literal

from wheatdet.cli import options


def count(
    paths: list[Path],
    /,
    *,
    out: Path,
    model: options.Model = None,
    gsd_mm: float | None = None,
    area_m2: float | None = None,
    height_m: float | None = None,
    plots: Path | None = None,
    plots_layer: str | None = None,
    encoding: options.Encoding = None,
    inset_m: float = 0.0,
    threshold: options.Threshold = None,
    scale: options.Scale = "auto",
    tile: int | None = None,
    tta: options.Tta = False,
    device: options.Device = "auto",
    overlays: bool = False,
    submission: Literal["kaggle", "aicrowd", "coco"] | None = None,
    template: Path | None = None,
    resume: bool = False,
    overwrite: options.Overwrite = False,
) -> int:
    """Count heads in photos, folders and orthomosaics.

    Writes counts.csv, detections.csv and report.html, and plots.csv with --plots.
    Example: wheatdet count photos/ --gsd-mm 0.3 --out results/

    Args:
        paths: Image files, folders of them, or GeoTIFFs.
        out: The folder for the results.
        gsd_mm: Millimetres per pixel of the photos, at canopy height.
        area_m2: The ground area that each photo shows.
        height_m: The camera's height above the canopy; needs the EXIF focal length.
        plots: Plot polygons (GeoJSON, GeoPackage, shapefile), or for photos a table of
            image,plot with optional gsd_mm or area_m2.
        plots_layer: The layer to use, if the plot file has several.
        inset_m: Trim this much from each side of the plot polygons.
        tile: The side of a tile, in pixels of an image at the training scale.
        overlays: Also write each photo with its heads drawn.
        submission: Also write the detections in this form.
        template: AIcrowd's sample submission, or a COCO file, to take domains or image ids from.
        resume: Finish an interrupted job.
    """
    from wheatdet.counting.counter import HeadCounter
    from wheatdet.counting.ground import GroundScale
    from wheatdet.jobs.count import run_count
    from wheatdet.jobs.count_plan import CountJob
    from wheatdet.models.model_file import read_model

    ground = GroundScale(gsd_mm, area_m2, height_m)
    counter = HeadCounter(read_model(model), threshold or "count", scale, tile, tta, device)
    job = CountJob(
        paths, out, ground, plots, plots_layer, inset_m, overlays, submission, template, encoding
    )
    summary = run_count(counter, job, resume, overwrite)
    if summary is None:  # under torchrun, the first process reports
        return 0
    for row in summary.failed[:10]:
        print(f"Failed: {row.note}", file=sys.stderr)
    print(*summary.lines(), f"Results are in {out}; open {out / 'report.html'}", sep="\n")
    return int(bool(summary.failed))
