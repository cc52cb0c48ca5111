"""Comparing evaluations of the same images with the first of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wheatdet.errors import UserError
from wheatdet.metrics.paired import Resampling, Statistic, ap50_of, mean_of, statistics_of
from wheatdet.outputs.folder import OutputFolder
from wheatdet.reports import comparison
from wheatdet.reports.comparison import Difference
from wheatdet.results.evaluation import Evaluation

_OUTPUTS = ("comparison.csv", "per_domain.csv", "table.md", "table.tex", "report.html")


def run_compare(roots: Sequence[Path], out: Path, overwrite: bool) -> list[str]:
    """Returns the lines to print."""
    if len({x.resolve() for x in roots}) < max(len(roots), 2):
        raise UserError("Give two or more different folders from `wheatdet evaluate`.")
    first, *others = scored = list(map(Evaluation.read, roots))
    for other in others:
        _require_same_images(first, other)
    inputs = [file for root in roots for file in root.iterdir()]
    with OutputFolder.for_command(out, "compare", _OUTPUTS, inputs, overwrite) as folder:
        statistics = [_statistics(x, all(y.results for y in scored)) for x in scored]
        overall = _differences(scored, statistics, None)
        by_domain = [
            x
            for name in np.unique(first.domains).tolist()
            for x in _differences(scored, statistics, name)
        ]
        folder.write("comparison.csv", comparison.as_table(overall))
        folder.write("per_domain.csv", comparison.as_table(by_domain))
        folder.write("table.md", markdown := comparison.as_markdown(overall))
        folder.write("table.tex", comparison.as_latex(overall))
        folder.write("report.html", comparison.comparison_page(scored, overall, by_domain))
    return [markdown, *comparison.caveats(scored), *folder.notes]


def _require_same_images(first: Evaluation, other: Evaluation) -> None:
    reason = ""
    if first.names != other.names or (first.domains != other.domains).any():
        alone = sorted(set(first.names) ^ set(other.names))
        reason = (
            f"{len(alone)} are in only one, such as {alone[0]}. A model is not scored on its "
            "training images, so use a test split, or images that neither has seen"
            if alone
            else "their domains differ"
        )
    elif any(a and b and a != b for a, b in zip(first.ids, other.ids, strict=False)):
        reason = "they have the same names, but are other files"
    elif (first.tallies[0] != other.tallies[0]).any() or not all(
        np.allclose(np.sort(a.gt_boxes, 0), np.sort(b.gt_boxes, 0), atol=1)
        for a, b in zip(first.results, other.results, strict=False)
    ):
        reason = "their labels differ"
    if reason:
        raise UserError(f"{first.root} and {other.root} did not score the same images: {reason}.")


def _statistics(scored: Evaluation, with_boxes: bool) -> dict[str, Statistic]:
    found = statistics_of(scored.domains, *scored.tallies)
    if with_boxes:
        found["kaggle_score"] = mean_of(
            np.array([x.kaggle_score(scored.threshold) for x in scored.results])
        )
        found["ap50"] = ap50_of(scored.results)
    return found


def _differences(
    scored: list[Evaluation], statistics: list[dict[str, Statistic]], domain: str | None
) -> list[Difference]:
    domains = scored[0].domains
    draws = Resampling(
        domains, np.ones(len(domains), bool) if domain is None else domains == domain
    )
    values = [x.metrics if domain is None else x.metrics["per_domain"][domain] for x in scored]
    rows = []
    for own, its, value in zip(scored, statistics, values, strict=True):
        for metric, statistic in its.items():
            known = value[metric] is not None and values[0][metric] is not None
            change = value[metric] - values[0][metric] if known else None
            interval = (
                (0.0, 0.0) if own is scored[0] else draws.interval(statistics[0][metric], statistic)
            )
            rows.append(
                Difference(
                    own.root.as_posix(),
                    domain,
                    metric,
                    value[metric],
                    change,
                    interval if known else None,
                )
            )
    return rows
