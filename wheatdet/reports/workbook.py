"""`results.xlsx`. Cells are written as numbers or text, so none becomes a formula or link."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from wheatdet.reports.attention import attention
from wheatdet.reports.columns import Cell, cells, image_columns, layout_columns, plot_columns
from wheatdet.results.summary import Summary
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.layouts.roles import id_rank
from wheatdet.trials.rows import PlotRow

Cells = Sequence[Cell]

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d{1,9})?")
_TENTHS = "heads_per_m2 ears_per_m2 ears_low ears_high mean standard_error low high".split()
_SHARE = re.compile("cv|heritability|share_.+")
_WIDEST = 70
_MEANINGS = {
    "Plots": "A plot's photos of one date are added up: all their heads over all their area.",
    "By date": "Orange figures have the status review. An empty cell has no figure, and is not 0.",
}


class _Doubtful(float):
    pass


def write_workbook(
    summary: Summary,
    method: dict[str, str],
    notes: list[str],
    analysis: Mapping[str, Iterable[Cells]],
    path: Path,
) -> None:
    import xlsxwriter

    plots, kinds = summary.plots, _kinds(summary.plots)

    def typed(rows: Iterator[Cells]) -> Iterator[Cells]:
        yield next(rows)
        for row in rows:
            own = (float(x) if kind and x else x for kind, x in zip(kinds, row, strict=False))
            yield [*own, *row[len(kinds) :]]

    of_plots, of_images = plot_columns(summary), image_columns(summary)
    meanings = {x.name: x.meaning for x in of_plots if x.meaning}
    meanings |= {x.name: x.meaning for x in of_images}
    described = [*(method | _MEANINGS | meanings).items(), *(("Note", x) for x in notes)]
    flagged = [("", "", "whole job", None, summary.warning)] if summary.warning else []
    sheets: dict[str, Iterable[Cells]] = {
        "Plots": typed(chain([[x.name for x in of_plots]], cells(of_plots, plots))),
        "By date": typed(_wide(summary)),
        **{name.capitalize(): rows for name, rows in analysis.items()},
        "Photos": chain([[x.name for x in of_images]], cells(of_images, summary.images)),
        "Needs a look": [("kind", "name", "status", "heads", "why"), *flagged, *attention(summary)],
        "Method": [("what", "how"), *described],
    }
    # In memory: XlsxWriter's scratch files would hide a full disk behind errors of its own.
    data, options = io.BytesIO(), {"in_memory": True, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(data, options) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same figures, the same file
        for name, rows in sheets.items():
            _write_sheet(book, name, iter(rows))
    path.write_bytes(data.getbuffer())


def _write_sheet(book: Any, name: str, rows: Iterator[Cells]) -> None:
    sheet, titles = book.add_worksheet(name), next(rows)
    bold = book.add_format({"bold": True, "bg_color": "#e8efe6", "bottom": 1})
    tenths = book.add_format({"num_format": "0.0"})
    orange = book.add_format({"num_format": "0.0", "bg_color": "#ffd9a8"})
    hundredths = book.add_format({"num_format": "0.00"})
    styles = [tenths if x in _TENTHS else _SHARE.fullmatch(str(x)) and hundredths for x in titles]
    if name == "By date":
        styles = [tenths if str(x)[:1].isdigit() or x == "heads_per_m2" else None for x in titles]
    widths, last = [len(str(x)) + 2 for x in titles], 0
    for column, title in enumerate(titles):
        sheet.write_string(0, column, _legal(str(title)), bold)
    for last, row in enumerate(rows, 1):
        for column, value in enumerate(row):
            if isinstance(value, int | float):
                style = orange if isinstance(value, _Doubtful) else styles[column]
                sheet.write_number(last, column, value, style)
            elif value:
                sheet.write_string(last, column, _legal(value))
                widths[column] = max(widths[column], len(value))
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(width, _WIDEST) + 2)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, last, len(titles) - 1)


def _wide(summary: Summary) -> Iterator[Cells]:
    """Heads per square metre, or heads where no area is known."""
    plots = summary.plots
    dense = any(x.heads_per_m2 is not None for x in plots)
    dates = sorted({x.date for x in plots})
    rows: dict[tuple[PlotKey, int], tuple[PlotRow, dict[str, float]]] = {}
    seen: Counter[tuple[PlotKey, str]] = Counter()
    for plot in plots:
        seen[plot.key, plot.date] += 1  # two flights of one day get a row each
        _, values = rows.setdefault((plot.key, seen[plot.key, plot.date]), (plot, {}))
        if (value := plot.heads_per_m2 if dense else plot.heads) is not None and not plot.excluded:
            values[plot.date] = _Doubtful(value) if plot.reasons else value
    unit = "heads_per_m2" if dense else "heads"
    titles = [(date if dense else f"{date} heads") if date else unit for date in dates]
    own = [x for x in plots[0].attributes if x != "mosaic"]
    yield [*(x.name for x in layout_columns(summary)), *titles]
    for plot, values in rows.values():
        yield [
            *(y if x in own else "" for x, y in plot.attributes.items()),
            *map(values.get, dates),
        ]


def _kinds(plots: Sequence[PlotRow]) -> list[bool]:
    """Which of the plot file's columns are numbers. One 007, or an id 1.10, keeps it text."""
    return [
        all(
            _NUMBER.fullmatch(x) and not (id_rank(title) and "." in x)
            for x in {plot.attributes[title] for plot in plots} - {""}
        )
        for title in plots[0].attributes
    ]


def _legal(text: str) -> str:
    """XlsxWriter takes <r>...</r> for its own markup."""
    text = text if text.isascii() else text.encode(errors="backslashreplace").decode()
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
