"""wheatdet count, and wheatdet report"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from wheatdet.cli import options

if TYPE_CHECKING:
    from wheatdet.results.summary import Summary


def count(
    paths: list[Path] | None = None,
    /,
    *,
    out: Path,
    model: options.Models = None,
    quadrat_m: str | None = None,
    quadrats: str | None = None,
    gsd_mm: float | None = None,
    area_m2: float | None = None,
    height_m: float | None = None,
    plots: str | None = None,
    plots_layer: str | None = None,
    plots_sheet: options.PlotsSheet = None,
    plot_id: options.PlotId = None,
    site_column: options.SiteColumn = None,
    genotype_column: options.GenotypeColumn = None,
    name_pattern: options.NamePattern = None,
    encoding: options.Encoding = None,
    ground_counts: options.GroundCounts = None,
    date: str | None = None,
    inset_m: float | None = None,
    threshold: options.Threshold = None,
    scale: options.SavedScale = None,
    tile: int | None = None,
    tta: options.Tta = False,
    device: options.Device = "auto",
    overlays: bool = False,
    submission: Literal["kaggle", "aicrowd", "coco"] | None = None,
    template: str | None = None,
    resume: bool = False,
    overwrite: options.Overwrite = False,
) -> int:
    """Count heads in photos, videos, folders and orthomosaics.

    Writes counts.csv, detections.csv and report.html; with --plots, plots.csv and results.xlsx.
    Example: wheatdet count photos/ --quadrat-m 0.5 --plots layout.xlsx --out results/

    Args:
        paths: Images, .mp4 or .mov videos, folders, or GeoTIFFs. With --resume: as before.
        out: The folder for the results.
        quadrat_m: The inner size of the frame in each photo, in metres: 0.5, or 0.5x1.
        quadrats: A table of frames' corners, like quadrats.csv, to use instead of finding them.
        gsd_mm: Millimetres per pixel of the photos, at canopy height.
        area_m2: The ground area that each photo, or a video's frame, shows.
        height_m: The camera's height above the canopy; needs the EXIF focal length.
        plots: For photos, a layout (a list or a map, CSV or Excel), Field Book's export, or a table
            of image,plot. For mosaics, polygons (GeoJSON, GeoPackage, shapefile).
        date: The day, as 2026-06-15, of the pictures that are new.
        plots_layer: The layer to use, if the plot file has several.
        inset_m: Trim this much from each side of the plot polygons.
        tile: The side of a tile, in pixels of an image at the training scale.
        overlays: Also write each photo with its heads drawn.
        submission: Also write the detections in this form.
        template: AIcrowd's sample submission, or a COCO file, to take domains or image ids from.
        resume: Add new photos to the results, or finish an interrupted job. An option that is left
            out keeps its earlier value.
    """
    given = dict(locals()) | {"tta": tta or None, "overlays": overlays or None}
    from wheatdet.jobs.counting.count import run_count
    from wheatdet.jobs.counting.request import CountJob
    from wheatdet.results.options import Options

    typed = Options.of(**{x: given[x] for x in Options.__struct_fields__})
    summary = run_count(CountJob(paths or [], out, typed, date, resume, overwrite, device=device))
    return _show(summary, out) if summary else 0  # under torchrun, the first process reports


def report(
    results: Path,
    /,
    *,
    plots: str | None = None,
    plots_sheet: options.PlotsSheet = None,
    plot_id: options.PlotId = None,
    site_column: options.SiteColumn = None,
    genotype_column: options.GenotypeColumn = None,
    name_pattern: options.NamePattern = None,
    encoding: options.Encoding = None,
    ground_counts: options.GroundCounts = None,
    quadrat_m: str | None = None,
    gsd_mm: float | None = None,
    area_m2: float | None = None,
    height_m: float | None = None,
    overlays: bool = False,
) -> int:
    """Rebuild a finished count's tables and report.

    A photo is counted again only for a moved frame or another kind of scale that needs it.

    Args:
        results: The folder that count wrote.
        plots: Another layout, export or table of image,plot.
        quadrat_m: Another inner size of the frame, for every photo.
        gsd_mm: Another scale in millimetres per pixel, for every photo.
        area_m2: Another ground area, for every photo.
        height_m: Another height of the camera, for every photo.
        overlays: Also write each photo with its heads drawn.
    """
    given = dict(locals()) | {"overlays": overlays or None}
    from wheatdet.jobs.counting.report import run_report
    from wheatdet.results.options import Options

    typed = Options.of(**{x: y for x, y in given.items() if x != "results"})
    return _show(run_report(results, typed), results)


def _show(summary: "Summary", out: Path) -> int:
    for row in summary.failed[:10]:
        print(f"Failed: {row.note}", file=sys.stderr)
    print(*summary.lines(), f"Results are in {out}; open {out / 'report.html'}", sep="\n")
    return int(bool(summary.failed))
