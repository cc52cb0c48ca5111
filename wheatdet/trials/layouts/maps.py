"""A layout drawn as a map: a plot's id in each cell, and perhaps its genotype on a second line."""

import re
from collections import Counter, defaultdict

from wheatdet.data.tables.workbooks import Sheet
from wheatdet.errors import UserError
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.roles import id_rank, is_filler

Cells = dict[tuple[int, int], str]  # by row and column of the sheet

_AXIS = re.compile(
    r"(?:row|range|col(?:umn)?|pass|bed|rang|ligne|colonne|reihe|spalte)\W*(\d+)", re.I
)
_SHORT_AXIS = re.compile(r"[rc]?\s*(\d+)|([a-z])", re.I)
_REPLICATE = re.compile(r"(rep|block|bloc)(?:licate|lication)?\W*(\d+|[ivx]+)", re.I)
_LONGEST_ID = 40


def read_map(file: str, sheet: Sheet) -> Layout | None:
    cells = {
        (y, x): cell.splitlines()[0].strip()
        for y, row in enumerate(sheet.rows)
        for x, cell in enumerate(row)
        if cell
    }
    plots = _without_edges(_ids({x: y for x, y in cells.items() if x not in sheet.merged}))
    if len(plots) < 2 or any(id_rank(x) > 1 and _form(x) == "a" for x in plots.values()):  # titles
        return None
    if (repeated := Counter(plots.values()).most_common(1)[0])[1] > 1:
        raise UserError(
            f"The map in {file} has {repeated[0]} in {repeated[1]} cells. A map must name each "
            "plot once: one of genotypes cannot tell their plots apart."
        )
    outside = {place: text for place, text in cells.items() if place not in plots}
    rows, columns = (_numbers(plots, outside, axis) for axis in (0, 1))
    replicates = _replicates(plots, outside)
    found = []
    for y, x in sorted(plots, key=lambda place: (rows[place[0]], columns[place[1]])):
        plot = {"plot": plots[y, x], "row": str(rows[y]), "column": str(columns[x])}
        genotype = " ".join(sheet.rows[y][x].splitlines()[1:]).strip()
        found.append(plot | {"rep": replicates.get((y, x), ""), "genotype": genotype})
    used = [title for title in found[0] if any(x[title] for x in found)]
    upward = rows[min(rows)] > rows[max(rows)]
    return Layout(file, "map", [{x: y[x] for x in used} for y in found], ["plot"], upward=upward)


def _ids(cells: Cells) -> Cells:
    """The cells of the commonest form, such as AYT_9, and the ids of other forms among them."""
    possible = {
        place: text
        for place, text in cells.items()
        if not (is_filler(text) or _AXIS.fullmatch(text) or _REPLICATE.fullmatch(text))
        and len(text) <= _LONGEST_ID
        and text.count(" ") < 3
    }
    forms = defaultdict(set)
    for text in possible.values():
        forms[_form(text)].add(text)
    if not forms:
        return {}
    # Bare numbers may be the edges' labels, and names without digits their titles.
    usual = max(forms, key=lambda form: len(forms[form]) * (0.5 if form in ("9", "a") else 1))
    sure = [place for place, text in possible.items() if _form(text) == usual]
    rows, columns = ({place[axis] for place in sure} for axis in (0, 1))
    if usual == "a":  # a title is alone in its row
        rows = {y for y, number in Counter(y for y, _ in sure).items() if number > 1}
    uses = Counter(possible.values())
    return {
        (y, x): text
        for (y, x), text in possible.items()
        if y in rows
        and min(columns) <= x <= max(columns)
        and (_form(text) == usual or (uses[text] == 1 and _form(text) != "a"))
    }


def _form(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", text)) if re.search(r"\d", text) else "a"


def _without_edges(plots: Cells) -> Cells:
    """Where the ids are numbers, a counting line along an edge may be the rows' or columns'."""
    edges: Cells = {}
    for axis in (0, 1):
        for end in (min, max):
            at = end((place[axis] for place in plots), default=0)
            line = {place: text for place, text in sorted(plots.items()) if place[axis] == at}
            counting = [str(number) for number in range(1, len(line) + 1)]
            if len(line) > 1 and list(line.values()) in (counting, counting[::-1]):
                rest = {text for place, text in plots.items() if place not in line}
                if rest and (counting[0] in rest or str(len(line) + 1) not in rest):
                    edges |= line
    return {place: text for place, text in plots.items() if place not in edges}


def _numbers(plots: Cells, outside: Cells, axis: int) -> dict[int, int]:
    """Each row's or column's number: by the labels along an edge, or else as they come."""
    places = sorted({place[axis] for place in plots})
    edges: dict[int, dict[int, int]] = defaultdict(dict)
    for place, text in outside.items():
        if found := _AXIS.fullmatch(text) or _SHORT_AXIS.fullmatch(text):
            number = int(found[1]) if found[1] else ord(found[2].lower()) - ord("a") + 1
            edges[place[1 - axis]][place[axis]] = number
    for labels in edges.values():
        if len({labels[x] for x in places if x in labels}) == len(places):
            return {x: labels[x] for x in places}
        known = [(rank, labels[x]) for rank, x in enumerate(places) if x in labels]
        for way in (1, -1):  # some labels are left out
            if len(known) > 1 and len(starts := {n - way * rank for rank, n in known}) == 1:
                return {x: min(starts) + way * rank for rank, x in enumerate(places)}
    return {x: number for number, x in enumerate(places, 1)}


def _replicates(plots: Cells, outside: Cells) -> Cells:
    """Only where a label, merged along an edge, lies beside every plot."""
    named = {place: x[2] for place, text in outside.items() if (x := _REPLICATE.fullmatch(text))}
    for axis in (0, 1):
        labels = {place[axis]: name for place, name in named.items()}
        if all(place[axis] in labels for place in plots):
            return {place: labels[place[axis]] for place in plots}
    return {}
