"""Reading tables as people save them: any common delimiter, a title above, decimal commas."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from wheatdet.data.tables.text import read_encoded, read_text
from wheatdet.errors import UserError

Columns = Mapping[str, Sequence[str]]  # the name used in code, and other names that files use

IMAGE_NAMES = ("image_name", "image_path", "image_id", "filename", "file", "photo")
SUFFIXES = {".csv", ".tsv", ".txt"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_SEARCHED_FOR_MARK = 5000  # rows
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"-?\d*([.,])\d+")

csv.field_size_limit(2**30)


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    delimiter: str
    cells: dict[str, list[str]]
    lines: list[int]
    encoding: str

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def notes(self) -> list[str]:
        if self.encoding.lower().startswith(("utf", "ascii")):
            return []
        return [f"{self.path} was read as {self.encoding}. If names look wrong, give --encoding."]

    def where(self, row: int) -> str:
        return f"{self.path}, row {self.lines[row]}"

    def text(self, column: str) -> list[str]:
        """The column's cells; all empty if the table has no such column."""
        return self.cells.get(column) or [""] * len(self)

    def numbers(self, column: str, required: bool = True) -> np.ndarray:
        """The column as float64. An empty cell is NaN, or an error if `required`."""
        cells = self.text(column)
        if self.delimiter != ";" and self._decimal_mark != ",":
            with suppress(ValueError):  # most columns need no cell-by-cell care
                if np.isfinite(plain := np.array(cells, float)).all():
                    return plain
        values = np.array([self._number(cell, row, column) for row, cell in enumerate(cells)])
        if required and "" in cells:
            raise UserError(f"{self.where(cells.index(''))}: {column} is empty.")
        return values

    def _number(self, cell: str, row: int, column: str) -> float:
        if cell.isdecimal():
            return float(cell)
        if not cell:
            return np.nan
        cell = re.sub(r"(?<=\d)[ '](?=\d{3}\b)", "", unicodedata.normalize("NFKC", cell))
        mark = self._decimal_mark
        if mark is None and _MAYBE_THOUSANDS.fullmatch(cell):
            if "," in cell or self.delimiter == ";":
                raise UserError(
                    f"{self.where(row)}: {column} is {cell}, which could be thousands or a "
                    "decimal. Remove the thousands separator, or add a decimal place."
                )
        elif mark and re.fullmatch(rf"-?\d{{1,3}}((?!\{mark})[.,]\d{{3}})+(\{mark}\d+)?", cell):
            cell = cell.replace("," if mark == "." else ".", "")
        try:
            value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = np.nan
        if not -np.inf < value < np.inf:
            raise UserError(f"{self.where(row)}: {column} is {cell!r}, which is not a number.")
        return value

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark of the first number that leaves no doubt."""
        for cells in self.cells.values():
            for cell in cells[:_SEARCHED_FOR_MARK]:
                if (found := _DECIMAL.fullmatch(cell)) and not _MAYBE_THOUSANDS.fullmatch(cell):
                    return found[1]
        return None


def has_columns(path: Path, required: Columns) -> bool:
    if path.suffix.lower() not in SUFFIXES:
        return False
    return _find_header(read_text(path, 2**16), required) is not None


def read_table(
    path: Path, required: Columns, optional: Columns | None = None, encoding: str | None = None
) -> Table:
    """Known columns are filed under their name in code, and the others under their own."""
    if not path.is_file():
        raise UserError(f"The table {path} does not exist.")
    if path.suffix.lower() in WORKBOOKS:
        raise UserError(f"{path} is a workbook. Save its sheet as CSV, and give that.")
    text, encoding = read_encoded(path, encoding=encoding)
    if (found := _find_header(text, required)) is None:
        raise UserError(f"{path} needs a header row with the columns {', '.join(required)}.")
    delimiter, header_row = found
    reader = _rows(text, delimiter, strict=True)
    titles = [
        title.strip() for title in next(islice(_rows(text[: 2**16], delimiter), header_row, None))
    ]
    header, rows, lines = tuple(titles), [], []
    try:
        for line, row in enumerate(islice(reader, header_row + 1, None), header_row + 2):
            cells = tuple(map(str.strip, row))  # the garbage collector skips tuples of text
            if any(cells) and cells != header:  # joined files repeat their header
                rows.append(cells)
                lines.append(line)
    except csv.Error as error:
        raise UserError(f"{path}, after row {(lines or [1])[-1]}: {error}.") from error
    width = max(index for index, title in enumerate(titles) if title) + 1
    for index, cells in enumerate(rows):
        if len(cells) != width:
            if any(cells[width:]):
                raise UserError(
                    f"{path}, row {lines[index]}: more cells than the header has. "
                    f"Put quotes around a value that holds {delimiter!r}."
                )
            rows[index] += ("",) * (width - len(cells))

    names = _name_columns(titles, {**required, **(optional or {})})
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path} has the column {repeated[0]} twice.")
    return Table(
        path,
        delimiter,
        {name: [cells[index] for cells in rows] for index, name in enumerate(names) if name},
        lines,
        encoding,
    )


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    text = re.sub(rf'" +(?=[{delimiter}\r\n])', '"', text) if strict and '" ' in text else text
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def _find_header(text: str, required: Columns) -> tuple[str, int] | None:
    for delimiter in _DELIMITERS:
        for index, row in enumerate(islice(_rows(text[: 2**16], delimiter), _HEADER_WITHIN)):
            if set(required) <= set(_name_columns(row, required)):
                return delimiter, index
    return None


def _name_columns(titles: list[str], known: Columns) -> list[str]:
    names = list(titles)
    plain = [_plain(title) for title in titles]
    for name, others in known.items():
        spelling = next((_plain(x) for x in (name, *others) if _plain(x) in plain), None)
        names = [name if key == spelling else old for key, old in zip(plain, names, strict=True)]
    return names


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold().replace("²", "2"))
