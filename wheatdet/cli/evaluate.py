"""wheatdet evaluate"""

from pathlib import Path

from wheatdet.cli import options
from wheatdet.errors import UserError


def evaluate(
    *,
    data: Path,
    out: Path,
    split: str | None = None,
    model: options.Model = None,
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
        split: train, val, test or all. Default: test if there is one, else val, else all.
        predictions: A table of image,x1,y1,x2,y2,score to score instead of a model.
    """
    from wheatdet.counting.counter import Counter
    from wheatdet.files import refuse_to_overwrite
    from wheatdet.jobs import evaluate as job
    from wheatdet.models.model_file import read_model

    if predictions and (model or tta or scale != "auto"):
        raise UserError("--predictions scores a table, so --model, --scale and --tta do not apply.")
    refuse_to_overwrite(job.outputs(out, with_detections=not predictions), overwrite)
    labels = job.load_labels(data, split, head_class, format, need_images=not predictions)
    if predictions:
        metrics = job.evaluate_predictions(predictions, threshold, labels, out)
    else:
        counter = Counter(read_model(model), threshold or "count", scale, tta=tta, device=device)
        metrics = job.evaluate_model(counter, labels, out)
    print(*metrics["notes"], job.as_text(metrics), sep="\n")
    print(f"Results are in {out}; open {out / 'report.html'}")
