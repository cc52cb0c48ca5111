"""wheatdet evaluate, and wheatdet compare"""

from pathlib import Path

from wheatdet.cli import options
from wheatdet.errors import UserError


def evaluate(
    *,
    data: Path,
    out: Path,
    split: str | None = None,
    model: options.Models = None,
    predictions: Path | None = None,
    threshold: options.Threshold = None,
    scale: options.Scale = "auto",
    tta: options.Tta = False,
    device: options.Device = "auto",
    head_class: options.HeadClass = None,
    format: options.Format = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model, or any tool's detections, against labels.

    Writes metrics.json, per_image.csv and report.html.
    The literature's protocol is --threshold wda --scale native.

    Args:
        data: A data set's folder or label file.
        out: The folder for the results.
        split: train, val, test or all. Default: test if there is one, else val, else all,
            less the images that the model was trained on.
        predictions: A table of image,x1,y1,x2,y2,score to score instead of a model.
    """
    from wheatdet.counting.counter import HeadCounter
    from wheatdet.jobs.evaluation import evaluate as job
    from wheatdet.jobs.evaluation.held_out import load_labels, seen_by
    from wheatdet.models.ensembles import read_models
    from wheatdet.outputs.folder import OutputFolder

    if predictions:
        if model or tta or scale != "auto" or device != "auto":
            raise UserError(
                "--predictions scores a table: --model, --scale, --tta and --device do not apply."
            )
        labels = load_labels(data, split, head_class, format, need_images=False)
        names, inputs = [*job.OUTPUTS], [*labels.files, predictions]
        with OutputFolder.for_command(out, "evaluate", names, inputs, overwrite) as folder:
            metrics = job.evaluate_predictions(predictions, threshold, head_class, labels, folder)
    else:
        counter = HeadCounter(
            read_models(model), threshold or "count", scale, tta=tta, device=device
        )
        seen = seen_by(counter.model, data, head_class, format)
        labels = load_labels(
            data, split, head_class, format, seen=seen, classes=counter.info.classes
        )
        names, inputs = [*job.OUTPUTS, "detections.csv"], [*labels.files, *counter.model.files]
        with OutputFolder.for_command(out, "evaluate", names, inputs, overwrite) as folder:
            metrics = job.evaluate_model(counter, labels, folder)
    print(*metrics["notes"], job.as_text(metrics), *folder.notes, sep="\n")
    print(f"Results are in {out}; open {out / 'report.html'}")


def compare(evaluations: list[Path], /, *, out: Path, overwrite: options.Overwrite = False) -> None:
    """Compare evaluations of the same images with the first: paired differences, with intervals.

    Writes comparison.csv, per_domain.csv, table.md, table.tex and report.html.

    Args:
        evaluations: Folders that evaluate wrote. The first is the baseline.
        out: The folder for the results.
    """
    from wheatdet.jobs.evaluation.compare import run_compare

    print(*run_compare(evaluations, out, overwrite), sep="\n")
    print(f"Results are in {out}; open {out / 'report.html'}")
