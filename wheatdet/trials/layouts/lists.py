"""A layout with one row for each plot."""

from dataclasses import replace

from wheatdet.data.names import words
from wheatdet.data.tables.workbooks import Sheet
from wheatdet.trials.layout import Layout, genotype_column, id_rank, is_filler

_DESIGN = set("row col column range pass rep replicate block entry x y".split())
_SITES = {"site", "location", "loc", "trial", "env", "environment", "field", "year", "sheet"}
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
    return as_layout(file, plots, plot_id) if plots else None


def as_layout(file: str, plots: list[dict[str, str]], plot_id: str | None) -> Layout | None:
    """Choose the columns that could be ids, and drop the rows that are no plots."""

    def distinct(title: str) -> float:
        values = [x[title] for x in plots if not is_filler(x[title])]
        return len(set(values)) / len(plots)

    def is_unique_text(title: str) -> bool:
        values = [x[title] for x in plots if not is_filler(x[title])]
        return len(set(values)) == len(values) > 0 and not any(x[:1].isdigit() for x in values)

    titles = [x for x in plots[0] if distinct(x)]
    named = [x for x in titles if id_rank(x) > 1] or [x for x in titles if id_rank(x)]
    named.sort(key=lambda x: (-round(distinct(x), 1), -id_rank(x)))
    others = [x for x in titles if x not in named and _DESIGN.isdisjoint(words(x))]
    ids = named or [x for x in others if distinct(x) > 0.9 and x != genotype_column(titles)][:1]
    ids = ids + [x for x in others if x not in ids and is_unique_text(x)]
    if plot_id:
        ids = [x for x in titles if words(x) == words(plot_id)]
    if not ids:
        return None
    kept = [x for x in plots if not is_filler(x[ids[0]])]
    note = (
        f"{len(plots) - len(kept)} rows of {file} are fillers or have no {ids[0]}, so are no plots."
    )
    return with_dividers(Layout(file, "list", kept, ids, notes=[note] * (len(kept) < len(plots))))


def with_dividers(layout: Layout) -> Layout:
    """Where an id is used twice, as at two sites, find the columns that tell its plots apart."""
    plots, key = layout.plots, layout.id_columns[0]
    dividing: list[str] = []

    def number(titles: list[str]) -> int:
        return len({tuple(x[title] for title in (key, *titles)) for x in plots})

    for title in sorted(plots[0], key=lambda x: _SITES.isdisjoint(words(x))):
        if (before := number(dividing)) == len(plots):
            break
        dividing += [title] * (number([*dividing, title]) > before)
    once = list({tuple(x.values()): x for x in plots}.values())
    return replace(layout, plots=once, dividing=dividing)


def _header_score(row: list[str], plot_id: str | None) -> int:
    titles = set(row) - {""}
    if plot_id:
        return len(titles) * any(words(x) == words(plot_id) for x in titles)
    if 2 * sum(any(map(str.isdigit, x)) for x in titles) >= len(titles):  # a map's edge, or data
        return 0
    design = sum(len(words(x)) < 3 and not _DESIGN.isdisjoint(words(x)) for x in titles)
    named = sum(map(id_rank, titles))
    known = design + bool(genotype_column(titles))
    return named + known if named > 1 or known > 1 else 0
