"""A comparison as tables for a program or a paper, and as a page."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from wheatdet.data.tables.cells import as_csv, safe_path, safe_text
from wheatdet.metrics.matching import image_accuracy
from wheatdet.metrics.overlap import Overlap
from wheatdet.reports import overlays
from wheatdet.reports.evaluation_page import scored_picture
from wheatdet.reports.pages import render
from wheatdet.results.evaluation import Evaluation

_TITLES = {
    "wda": ("WDA", 3),
    "ap50": ("AP50", 3),
    "count_rrmse": ("rRMSE", 3),
    "count_bias": ("Bias", 2),
}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= (
    {x: f"\\{x}" for x in "&%$#_{}"} | {x: f"${x}$" for x in "<>|"} | {x: f"{{{x}}}" for x in "[*"}
)
_CHANGED, _FEW_DOMAINS = 4, 5


class Difference(NamedTuple):
    name: str
    domain: str | None  # None for all together
    metric: str
    value: float | None
    change: float | None  # from the first evaluation
    interval: tuple[float, float] | None


def as_table(rows: Sequence[Difference]) -> bytes:
    by_domain = rows[0].domain is not None
    titles = ["name", *(["domain"] if by_domain else []), "metric", "value", "difference"]
    lines = (
        [
            safe_path(x.name),
            *([safe_text(x.domain or "")] if by_domain else []),
            x.metric,
            x.value,
            x.change,
            *(x.interval or ("", "")),
        ]
        for x in rows
    )
    return as_csv([[*titles, "difference_low", "difference_high"], *lines])


def as_markdown(rows: Sequence[Difference]) -> str:
    titles, *lines = _cells(rows, lambda x: re.sub(r"([\\|*_`<\[&])", r"\\\1", x))
    rule = [":--", *["--:"] * (len(titles) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (titles, rule, *lines))


def as_latex(rows: Sequence[Difference]) -> str:
    cells = _cells(rows, lambda x: x.translate(str.maketrans(_LATEX)))
    titles, *lines = (
        " & ".join([x[0], *(y.replace("-", "$-$") for y in x[1:])]) + r" \\" for x in cells
    )
    start = [
        "% Needs booktabs. In brackets: the difference from the first row, and its 95% interval."
    ]
    start += [
        rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
        r"\toprule",
        titles,
        r"\midrule",
    ]
    return "\n".join([*start, *lines, r"\bottomrule", r"\end{tabular}", ""])


def caveats(scored: Sequence[Evaluation]) -> list[str]:
    notes = [
        "In brackets: the difference from the first, and its 95% interval. It does not include "
        "the noise of training: compare several seeds for that."
    ]
    if (domains := len(set(scored[0].domains))) < _FEW_DOMAINS:
        notes.append(
            f"With so few domains ({domains}), the interval says little about other fields."
        )
    own = (f"{x.root}: {note}" for x in scored for note in Overlap.of(x.metrics).notes())
    return [*notes, *own]


def comparison_page(
    scored: Sequence[Evaluation], overall: list[Difference], by_domain: list[Difference]
) -> bytes:
    domains = dict.fromkeys(str(x.domain) for x in by_domain)
    tables = {name: _cells([x for x in by_domain if x.domain == name], str) for name in domains}
    return render(
        "comparison.html",
        images=len(scored[0].names),
        overall=_cells(overall, str),
        tables=tables if len(tables) > 1 else {},
        caveats=caveats(scored),
        first=scored[0].root.as_posix(),
        changes={x.root.as_posix(): _most_changed(scored[0], x) for x in scored[1:]},
        colours=overlays.SCORED,
    )


def _most_changed(first: Evaluation, other: Evaluation) -> list[dict[str, object]]:
    before, after = (
        image_accuracy(hits, found, true) for true, found, hits in (first.tallies, other.tallies)
    )
    order = np.argsort(before - after, kind="stable")
    gains, losses = (
        [row for row in rows[:_CHANGED] if way * (after[row] - before[row]) > 0]
        for rows, way in ((order, 1), (order[::-1], -1))
    )
    return [
        {
            "name": first.names[row],
            "before": before[row],
            "after": after[row],
            "pictures": [
                picture
                for own in (first, other)
                if own.results
                and (
                    picture := scored_picture(
                        own.results[row], own.files[row], own.threshold, own.root.as_posix()
                    )
                )
            ],
        }
        for row in (*gains, *losses)
    ]


def _cells(rows: Sequence[Difference], escape: Callable[[str], str]) -> list[list[str]]:
    names = list(dict.fromkeys(x.name for x in rows))
    folders = zip(*(x.split("/")[:-1] for x in names), strict=False)
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, folders)))
    found = {(x.name, x.metric): x for x in rows}
    metrics = [x for x in _TITLES if (names[0], x) in found]

    def cell(row: Difference) -> str:
        places = _TITLES[row.metric][1]
        if row.value is None:
            return "n/a"
        if row.name == names[0] or row.change is None:
            return f"{row.value:.{places}f}"
        ends = " to ".join(f"{x:+.{places}f}" for x in row.interval or ())
        return f"{row.value:.{places}f} ({row.change:+.{places}f}{ends and f'; {ends}'})"

    return [
        ["", *(_TITLES[x][0] for x in metrics)],
        *(
            [escape("/".join(x.split("/")[shared:])), *(cell(found[x, y]) for y in metrics)]
            for x in names
        ),
    ]
