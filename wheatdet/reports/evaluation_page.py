"""The report of an evaluation."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Chart
from matplotlib.ticker import MaxNLocator

from wheatdet.counting.sources import Photo
from wheatdet.data.images.reading import ImageError
from wheatdet.metrics.accuracy import by_domain
from wheatdet.metrics.errors import Sizes
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.precision import RECALLS, precision_table
from wheatdet.reports import overlays
from wheatdet.reports.galleries import error_galleries
from wheatdet.reports.pages import Figure, render

_WORST = 9
_DOMAINS_IN_LEGEND = 10


_MEANINGS = {
    "missed": "a head with no box on it",
    "duplicate": "a further box on a head",
    "misplaced": "a head's only box, under IoU 0.5",
    "false": "a box on no labelled head",
}


def evaluation_page(
    metrics: dict[str, Any], files: Mapping[ImageResult, Path | None], sizes: Sizes
) -> bytes:
    results, threshold = list(files), metrics["threshold"] or -np.inf
    worst = sorted(results, key=lambda result: float(result.accuracy(threshold)))[:_WORST]
    pictures = [scored_picture(x, files[x], threshold, x.name) for x in worst]
    return render(
        "evaluation.html",
        metrics=metrics,
        chart=_charts(results, threshold),
        pictures=list(filter(None, pictures)),
        colours=overlays.SCORED,
        meanings=_MEANINGS,
        galleries=error_galleries(files, sizes, threshold),
    )


def scored_picture(
    result: ImageResult, file: Path | None, threshold: float, title: str
) -> Figure | None:
    if not file:
        return None
    hits, missed, false = (boxes := overlays.scored_boxes(result, threshold)).values()
    try:
        url = overlays.thumbnail(Photo(file), boxes)
    except ImageError:  # a table of predictions can be scored without its images
        return None
    tally = f"{len(hits)} hits, {len(missed)} misses, {len(false)} false alarms"
    return Figure(
        url, title, f"{result.domain}: accuracy {result.accuracy(threshold):.2f}; {tally}"
    )


def _charts(results: Sequence[ImageResult], threshold: float) -> str:
    figure = Chart((11, 4.6), layout="constrained")
    counts, curve = figure.subplots(1, 2)
    groups = by_domain(results)
    dots = [
        counts.scatter(
            [len(x.gt_boxes) for x in group], [x.counts(threshold) for x in group], 18, alpha=0.7
        )
        for group in groups.values()
    ]
    top = 1.05 * max(1, *(max(len(x.gt_boxes), int(x.counts(threshold))) for x in results))
    counts.axline((0, 0), slope=1, color="grey", linewidth=1)
    counts.set(xlabel="True heads", ylabel="Predicted heads", xlim=(0, top), ylim=(0, top))
    counts.set_title("Counts in each image")
    for axis in (counts.xaxis, counts.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    if 1 < len(groups) <= _DOMAINS_IN_LEGEND:
        for text in counts.legend(dots, groups, frameon=False, loc="upper left").get_texts():
            text.set_parse_math(False)
    if (precision := precision_table(results)) is not None:
        curve.plot(RECALLS, precision[0], label="IoU 0.5")
        curve.plot(RECALLS, precision[5], label="IoU 0.75")
        curve.legend(frameon=False, loc="lower left")
    curve.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    curve.set_title("Precision against recall")
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=130)
    return f"data:image/png;base64,{base64.b64encode(data.getbuffer()).decode()}"
