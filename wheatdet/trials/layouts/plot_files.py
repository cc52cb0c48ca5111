"""Reading `--plots` for photos: telling kinds of file apart, and joining a workbook's sheets."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from wheatdet.data.names import words
from wheatdet.data.tables.cells import plain_text
from wheatdet.data.tables.reading import SUFFIXES, header_of, read_sheets, read_table, table_of
from wheatdet.data.tables.workbooks import WORKBOOKS, Sheet
from wheatdet.errors import UserError
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.field_book import photo_name, read_export
from wheatdet.trials.layouts.lists import read_list
from wheatdet.trials.layouts.maps import read_map
from wheatdet.trials.layouts.photo_table import COLUMNS, read_photo_table
from wheatdet.trials.layouts.roles import id_rank, with_chosen, with_dividers, with_sites

_WHOLE = re.compile(r"(\d+(\.0)?)?")
_WITH_A_COMMA = re.compile(r"(-?\d+(,\d+)?)?")
_MAYBE_THOUSANDS = re.compile(r"(-?\d+|-?[1-9]\d{0,2},\d{3})?")
_PERSONAL = (["person"], ["collector"])


@dataclass(frozen=True)
class LayoutOptions:
    plots_sheet: str | None = None
    plot_id: str | None = None
    name_pattern: str | None = None
    encoding: str | None = None
    site_column: str | None = None
    genotype_column: str | None = None

    def given(self) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name, value in vars(self).items() if value]


def is_layout(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES | WORKBOOKS


def read_layout(path: Path, options: LayoutOptions) -> Layout:
    if not path.is_file():
        raise UserError(f"The plot file {path} does not exist.")
    if options.encoding and path.suffix.lower() in WORKBOOKS:
        raise UserError(
            "--encoding is for a text table; a workbook knows its own.", "idle_encoding"
        )
    if options.name_pattern and options.name_pattern.count("{plot}") != 1:
        raise UserError('--name-pattern must hold {plot} once, as in "{plot}_*".', "bad_pattern")
    sheets, notes = read_sheets(path, options.encoding)
    others = []
    if wanted := options.plots_sheet:
        others = [x.name for x in sheets if x.name.casefold() != wanted.casefold()]
        names = ", ".join(x.name for x in sheets) or "none"
        if not (sheets := [x for x in sheets if x.name.casefold() == wanted.casefold()]):
            raise UserError(
                f"--plots-sheet: {path} has no sheet {wanted}. Its sheets: {names}.",
                "no_sheet",
                wanted,
                names,
            )
    layout = _joined(_read_each(path, sheets, options))
    if layout.kind == "photos" and (options.plot_id or options.name_pattern):
        raise UserError(
            f"{path} names each photo's plot, so leave out --plot-id and --name-pattern.",
            "idle_id",
            path,
        )
    shown = [
        title
        for title in layout.plots[0]
        if words(title) not in _PERSONAL
        and not any("://" in x[title] and photo_name(x[title]) for x in layout.plots)
    ]
    ids = [x for x in layout.id_columns if x in shown]
    columns = {plain_text(x): _tidied([y[x] for y in layout.plots], x in ids) for x in shown}
    plots = [dict(zip(columns, x, strict=True)) for x in zip(*columns.values(), strict=True)]
    notes += layout.notes
    layout = replace(layout, other_sheets=others)
    layout = with_sites(
        replace(layout, plots=plots, id_columns=ids, notes=notes, pattern=options.name_pattern)
    )
    return with_chosen(layout, options.site_column, options.genotype_column)


def _tidied(cells: list[str], is_id: bool) -> list[str]:
    """pandas writes whole numbers as 7.0 once one is missing; and 312,5 is 312.5."""
    if all(map(_WHOLE.fullmatch, cells)):
        return [x.removesuffix(".0") for x in cells]
    if (
        is_id
        or not all(map(_WITH_A_COMMA.fullmatch, cells))
        or all(map(_MAYBE_THOUSANDS.fullmatch, cells))
    ):
        return list(map(plain_text, cells))
    return [x.replace(",", ".") for x in cells]


def _read_each(path: Path, sheets: list[Sheet], options: LayoutOptions) -> dict[str, Layout]:
    layouts, errors = {}, []
    for sheet in sheets:
        if layout := (
            read_export(str(path), sheet, options.plot_id)
            or _read_photos(path, sheet, options.encoding)
            or read_list(str(path), sheet, options.plot_id)
        ):
            layouts[sheet.name] = layout
    for sheet in sheets if layouts or not options.plot_id else []:
        try:
            if sheet.name not in layouts and (layout := read_map(str(path), sheet)):
                layouts[sheet.name] = layout
        except UserError as error:  # a map of genotypes often lies beside the list
            errors.append(error)
    mapped = {x["plot"] for own in layouts.values() if own.kind == "map" for x in own.plots}
    for sheet in sheets if mapped and not options.plot_id else []:
        if (title := _column_of(sheet, mapped)) and (layout := read_list(str(path), sheet, title)):
            known = layouts.get(sheet.name)
            if not (known and known.kind != "map" and id_rank(known.id_columns[0]) > 1):
                layouts[sheet.name] = layout
    if layouts:
        return layouts
    if options.plot_id:
        raise UserError(
            f"--plot-id: {path} has no column {options.plot_id}.",
            "no_column",
            path,
            options.plot_id,
        )
    raise next(iter(errors), None) or UserError(
        f"{path} holds no plots. It needs a column such as plot or plot_id (--plot-id names "
        "another), the columns image and plot, or a map with a plot's id in each cell.",
        "no_plots",
        path,
    )


def _column_of(sheet: Sheet, ids: set[str]) -> str | None:
    """The title above a map's ids in a list beside it, in whatever language."""
    for cells in zip(*sheet.rows, strict=True):
        if len(ids.intersection(cells)) > len(ids) / 2 and len(sheet.rows[0]) > 1:
            above = cells[: min(cells.index(x) for x in ids.intersection(cells))]
            return next((x for x in reversed(above) if x and not any(map(str.isdigit, x))), None)
    return None


def _read_photos(path: Path, sheet: Sheet, encoding: str | None) -> Layout | None:
    if not (row := header_of(sheet.rows, COLUMNS)):
        return None
    is_book = path.suffix.lower() in WORKBOOKS
    table = (
        table_of(path, sheet.rows, row, COLUMNS)
        if is_book
        else read_table(path, COLUMNS, encoding=encoding)
    )
    names = table.text("image")
    if not names:
        raise UserError(f"{path} has no rows under its header.")
    # A layout may have a column "photo" for a tick, or for Field Book's first picture.
    is_tick = {x.casefold() for x in names} <= {"", "x", "y", "n", "yes", "no", "na"}
    return None if is_tick or any("://" in x for x in names) else read_photo_table(table)


def _joined(layouts: dict[str, Layout]) -> Layout:
    """Sheets about the same plots add columns, if they agree. Other sheets add plots."""
    naming = {name: x for name, x in layouts.items() if x.listed}
    if len(naming) > 1:
        raise UserError(
            f"The sheets {', '.join(naming)} all list photos. Choose with --plots-sheet.",
            "several_sheets",
            ", ".join(naming),
        )
    trials: dict[str, Layout] = {}
    for name, layout in sorted((naming or layouts).items(), key=lambda x: x[1].kind == "map"):
        for other, trial in trials.items():
            if merged := _merged(trial, layout):
                trials[other] = merged
                break
        else:
            trials[name] = layout
    first, *others = trials.values()
    if not others:
        return first
    titles = list(dict.fromkeys(title for x in trials.values() for title in x.plots[0]))
    plots = [
        {"sheet": name}
        | {x: plot.get(x, "") for x in titles}
        | {first.id_columns[0]: plot.get(first.id_columns[0]) or plot[trial.id_columns[0]]}
        for name, trial in trials.items()
        for plot in trial.plots
    ]
    ids = list(dict.fromkeys(title for x in trials.values() for title in x.id_columns))
    notes = list(dict.fromkeys(note for x in trials.values() for note in x.notes))
    return with_dividers(replace(first, plots=plots, id_columns=ids, notes=notes))


def _merged(trial: Layout, sheet: Layout) -> Layout | None:
    rows = {x[sheet.id_columns[0]]: x for x in sheet.plots}
    key = next((x for x in trial.id_columns if rows.keys() <= {y[x] for y in trial.plots}), None)
    if key is None or trial.dividing or sheet.dividing:
        return None
    known = {tuple(words(title)[:1]): title for title in trial.plots[0]}
    titles = [x for x in sheet.plots[0] if x != sheet.id_columns[0]]
    shared = [x for x in titles if x in trial.plots[0]]
    if sheet.kind == trial.kind == "map" or (
        sheet.kind != "map"
        and any(rows.get(x[key], x)[title] != x[title] for x in trial.plots for title in shared)
    ):
        return None
    if sheet.kind == "map":  # the list's own positions stand, under any name
        placed = len(known.keys() & {("row",), ("col",), ("column",), ("range",), ("pass",)}) > 1
        placed |= 4 * len(rows) < 3 * len(trial.plots)  # a sketch with gaps gives none
        titles = [
            x for x in titles if (x,) not in known and not (placed and x in ("row", "column"))
        ]
    plots = [
        x | {title: rows.get(x[key], {}).get(title, "") for title in titles if title not in x}
        for x in trial.plots
    ]
    return replace(trial, plots=plots, upward=sheet.upward)
