"""wheatdet calibrate"""

from pathlib import Path

from wheatdet.cli import options


def calibrate(
    counts: Path,
    /,
    *,
    out: Path,
    model: options.Models = None,
    quadrat_m: str | None = None,
    gsd_mm: float | None = None,
    area_m2: float | None = None,
    height_m: float | None = None,
    scale: options.Scale = "auto",
    tta: options.Tta = False,
    device: options.Device = "auto",
    encoding: options.Encoding = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit the threshold to a few images whose heads you have counted.

    Counting with the new model file adds a 90% interval, heads_low and heads_high.
    Give the same scale options as you will give to count.

    Args:
        counts: A table of image,heads, with the heads that each photo shows. Images are looked
            for beside it, and below its folder.
        out: The .safetensors file to write.
        quadrat_m: The inner size of the frame in each photo, if you counted inside it.
        gsd_mm: Millimetres per pixel, at canopy height.
        area_m2: The ground area that each photo shows.
        height_m: The camera's height above the canopy.
    """
    from wheatdet.counting.counter import HeadCounter
    from wheatdet.counting.ground import GroundScale
    from wheatdet.jobs.adapting.calibrate import calibrate_model, read_counts
    from wheatdet.models.ensembles import read_models
    from wheatdet.outputs.folder import OutputFolder

    counter = HeadCounter(read_models(model), scale=scale, tta=tta, device=device)
    files, heads = read_counts(counts, encoding)
    folder = OutputFolder.for_file(out, [counts, *counter.model.files, *files], overwrite)
    options.require_suffix(out, ".safetensors")
    with folder:
        calibrated, report = calibrate_model(
            counter, files, heads, GroundScale.of(gsd_mm, area_m2, height_m, quadrat_m)
        )
        folder.write(out.name, calibrated.to_bytes())
    print(*report, f"Wrote {out}. Count with: --model {out}", *folder.notes, sep="\n")
