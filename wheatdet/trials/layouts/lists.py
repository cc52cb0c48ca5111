"""A layout with one row for each plot."""

from dataclasses import replace

from wheatdet.data.names import words
from wheatdet.data.tables.workbooks import Sheet
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.groups import filled_down, heading_of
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
    rows, headings = _plot_rows(sheet, first, list(columns.values()))
    if not rows:
        return None
    cells, notes = filled_down(
        dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True)), file
    )
    known = {tuple(words(x)) for x in columns}
    for title in (x for x in headings[0] if tuple(words(x)) not in known):
        if len(set(own := [x[title] for x in headings])) > 1:
            cells[title] = own
            notes.append(f"In {file}, each plot's {title} is that of the heading above it.")
    plots = [dict(zip(cells, x, strict=True)) for x in zip(*cells.values(), strict=True)]
    layout = as_layout(file, plots, plot_id)
    return layout and replace(layout, notes=[*layout.notes, *notes])


def _plot_rows(
    sheet: Sheet, header: int, columns: list[int]
) -> tuple[list[list[str]], list[dict[str, str]]]:
    """Their cells, and for each what the headings above it say."""
    rows, headings, said, after_gap = list[list[str]](), [], dict[str, str](), False
    for number, row in enumerate(sheet.rows):
        values = set(cells := [row[index] for index in columns]) - {""}
        after_gap |= not values and bool(rows)
        if len(values) == 1 and len(columns) > 1 and (after_gap or " " in min(values)):
            said = said | heading_of(min(values))
        elif values and number > header and row != sheet.rows[header]:
            rows.append(cells)
            headings.append(said)
    return rows, headings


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
