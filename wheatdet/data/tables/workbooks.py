"""A workbook's sheets as text."""

import datetime
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheatdet.errors import UserError

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
_MOST_BYTES, _MOST_CELLS = 200 * 2**20, 20_000_000


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[str]]  # all of one length; every cell of a merged range has its value
    merged: set[tuple[int, int]] = field(default_factory=set)  # all but each range's first cell
    hidden: bool = False


def read_workbook(path: Path, hidden_too: bool = False) -> list[Sheet]:
    import python_calamine as calamine

    if path.suffix.lower() == ".numbers":
        raise UserError(f"{path} is from Numbers. Export it to Excel, and give that.")
    try:
        _refuse_huge(path)
        with path.open("rb") as file:
            book = calamine.load_workbook(file)
        merging = path.suffix.lower().startswith(".xls")
        return [
            _sheet(book.get_sheet_by_name(x.name, load_merged_cells=merging), hidden)
            for x in book.sheets_metadata
            if x.typ == calamine.SheetTypeEnum.WorkSheet
            if not (hidden := x.visible != calamine.SheetVisibleEnum.Visible) or hidden_too
        ]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx, "
            "without a password."
        ) from None


def _sheet(sheet: Any, hidden: bool) -> Sheet:
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    merged = set()
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        for y in range(top, min(bottom + 1, len(rows))):
            for x in range(left, min(right + 1, len(rows[y]))):
                rows[y][x] = rows[top][left]
                merged |= {(y, x)} - {(top, left)}
    return Sheet(sheet.name, rows, merged, hidden)


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def _refuse_huge(path: Path) -> None:
    """The reader holds every cell up to the last one with a value."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        parts = [x for x in archive.infolist() if x.filename.endswith(".xml")]
        if sum(x.file_size for x in parts) > _MOST_BYTES:
            raise UserError(f"{path} is over the limit of {_MOST_BYTES >> 20} MB, unpacked.")
        for part in parts:
            cells = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(part))
            width = 26 ** max((len(column) for column, _ in cells), default=0)
            if cells and width * int(cells[-1][1]) > _MOST_CELLS:
                raise UserError(f"{path} has a value far outside its table. Delete that cell.")
