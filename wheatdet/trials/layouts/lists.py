"""A layout with one row for each plot."""

from wheatdet.data.names import words
from wheatdet.data.tables.workbooks import Sheet
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.groups import filled_down
from wheatdet.trials.layouts.roles import DESIGN, as_layout, genotype_column, id_rank

_HEADER_WITHIN = 50


def read_list(file: str, sheet: Sheet, plot_id: str | None) -> Layout | None:
    scores = [_header_score(row, plot_id) for row in sheet.rows[:_HEADER_WITHIN]]
    if not any(scores):
        return None
    header = sheet.rows[first := scores.index(max(scores))]
    columns: dict[str, int] = {}
    for index, title in enumerate(header):
        name = " ".join(title.split())
        if name and (first, index) not in sheet.merged:
            columns[f"{name} {index + 1}" if name in columns else name] = index
    plots: list[dict[str, str]] = []
    after_gap = False
    for row in sheet.rows[first + 1 :]:
        values = {row[index] for index in columns.values()} - {""}
        after_gap |= not values and bool(plots)
        is_remark = len(values) == 1 and len(columns) > 1 and (after_gap or " " in min(values))
        if values and row != header and not is_remark:
            plots.append({name: row[index] for name, index in columns.items()})
    if not plots:
        return None
    plots, filled = filled_down(plots)
    if (layout := as_layout(file, plots, plot_id)) and filled:
        layout.notes.append(
            f"In {file}, the empty cells of {' and '.join(filled)} take the value above them."
        )
    return layout


def _header_score(row: list[str], plot_id: str | None) -> int:
    titles = set(row) - {""}
    if plot_id:
        return len(titles) * any(words(x) == words(plot_id) for x in titles)
    if 2 * sum(any(map(str.isdigit, x)) for x in titles) >= len(titles):  # a map's edge, or data
        return 0
    design = sum(len(words(x)) < 3 and not DESIGN.isdisjoint(words(x)) for x in titles)
    named = sum(map(id_rank, titles))
    known = design + bool(genotype_column(titles))
    return named + known if named + known > 1 else 0
