"""Reading tables as people save them: any common delimiter, a title above, decimal commas."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from wheatdet.data.tables.text import read_encoded, read_text, require_certain
from wheatdet.data.tables.workbooks import WORKBOOKS, Sheet, read_workbook
from wheatdet.errors import UserError

Columns = Mapping[str, Sequence[str]]  # the name used in code, and other names that files use

IMAGE_NAMES = ("image_name", "image_path", "image_id", "filename", "file", "photo")
SUFFIXES = {".csv", ".tsv", ".txt"}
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
    sheet: str = ""  # in a workbook that has several

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def notes(self) -> list[str]:
        if self.encoding.lower().startswith(("utf", "ascii")):
            return []
        return [f"{self.path} was read as {self.encoding}. If names look wrong, give its encoding."]

    def where(self, row: int) -> str:
        return f"{self.path}, {self.sheet and f'sheet {self.sheet}, '}row {self.lines[row]}"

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
    (table, *others), _ = read_tables(path, required, optional, encoding)
    if others:
        raise UserError(f"{path} has such a table on several sheets. Keep one.")
    return table


def read_tables(
    path: Path, required: Columns, optional: Columns | None = None, encoding: str | None = None
) -> tuple[list[Table], list[str]]:
    """One for each sheet that shows these columns; and the names of others that hold anything."""
    if not path.is_file():
        raise UserError(f"The table {path} does not exist.")
    known, tables, unread = {**required, **(optional or {})}, [], []
    if path.suffix.lower() in WORKBOOKS:
        for sheet in (sheets := read_workbook(path, hidden_too=True)):
            if not sheet.hidden and (row := header_of(sheet.rows, required)):
                table = table_of(path, sheet.rows, row, known)
                tables.append(replace(table, sheet=sheet.name) if sheets[1:] else table)
            elif any(map(any, sheet.rows)):
                unread.append(sheet.name)
    else:
        text, encoding = read_encoded(path, encoding=encoding)
        if header := _find_header(text, required):
            delimiter, row = header
            above = islice(_rows(text[: 2**16], delimiter), row)  # titles may have stray quotes
            rows = chain(above, islice(_rows(text, delimiter, strict=True), row, None))
            tables.append(table_of(path, rows, row, known, delimiter, encoding))
    if not tables:
        raise UserError(f"{path} needs a header row with the columns {', '.join(required)}.")
    return tables, unread


def read_sheets(path: Path, encoding: str | None = None) -> tuple[list[Sheet], list[str]]:
    """A workbook or a text table whose columns are not known, and notes for the user."""
    if path.suffix.lower() in WORKBOOKS:
        return read_workbook(path), []
    text, found = read_encoded(path, encoding=encoding)
    if not encoding:
        require_certain(path, text, found)

    def evenness(delimiter: str) -> tuple[int, int]:
        widths = Counter(map(len, islice(_rows(text[: 2**16], delimiter), 4 * _HEADER_WITHIN)))
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    delimiter = max(_delimiters(text), key=evenness)
    try:
        rows = [list(map(str.strip, row)) for row in _rows(text, delimiter, strict=True)]
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Is a quotation mark left open?") from error
    body = [x for x in rows[1:] if any(x)]
    if rows and _has_row_names(rows[0], body, delimiter):
        rows[0].insert(0, "")
    elif body and len(rows[0]) > 1 and all(len(x) == len(rows[0]) + 1 and x[-1] for x in body):
        raise UserError(
            f"Each row of {path} has a cell more than its header. Give every column a title, and "
            f"put quotes around a value that holds {delimiter!r}."
        )
    width = max(map(len, rows), default=0)
    sheet = Sheet("", [row + [""] * (width - len(row)) for row in rows])
    return [sheet], [] if encoding else Table(path, delimiter, {}, [], found).notes


def header_of(rows: Iterable[list[str]], required: Columns) -> int | None:
    """The number, from 1, of the first row that has these columns."""
    for number, row in enumerate(islice(rows, _HEADER_WITHIN), 1):
        if set(required) <= set(_name_columns(row, required)):
            return number
    return None


def table_of(
    path: Path,
    source: Iterable[list[str]],
    header_row: int,
    known: Columns,
    delimiter: str = ",",
    encoding: str = "utf-8",
) -> Table:
    reader = islice(source, header_row - 1, None)
    titles = [title.strip() for title in next(reader)]
    header, rows, lines = tuple(titles), [], []
    try:
        for line, row in enumerate(reader, header_row + 1):
            cells = tuple(map(str.strip, row))  # the garbage collector skips tuples of text
            if any(cells) and cells != header:  # joined files repeat their header
                rows.append(cells)
                lines.append(line)
    except csv.Error as error:
        raise UserError(f"{path}, after row {(lines or [1])[-1]}: {error}.") from error
    if _has_row_names(titles, rows, delimiter):
        titles.insert(0, "")
    width = max(index for index, title in enumerate(titles) if title) + 1
    for index, cells in enumerate(rows):
        if len(cells) != width:
            if any(cells[width:]):
                raise UserError(
                    f"{path}, row {lines[index]}: more cells than the header has. "
                    f"Put quotes around a value that holds {delimiter!r}."
                )
            rows[index] += ("",) * (width - len(cells))

    names = _name_columns(titles, known)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path} has the column {repeated[0]} twice.")
    columns = {name: [cells[index] for cells in rows] for index, name in enumerate(names) if name}
    return Table(path, delimiter, columns, lines, encoding)


def _has_row_names(titles: Sequence[str], rows: Sequence[Sequence[str]], delimiter: str) -> bool:
    """R's `write.table` starts each row with its name, and gives that column no title."""
    if not (rows and all(titles) and all(len(x) == len(titles) + 1 for x in rows)):
        return False
    # Between commas, a decimal comma lengthens each row too.
    named = delimiter != "," or all(
        x[0].isdecimal() and int(x[0]) == n for n, x in enumerate(rows, 1)
    )
    return named and any(x[-1] for x in rows) and len({x[0] for x in rows}) == len(rows)


def _delimiters(text: str) -> str:
    """R parts cells with spaces, unless it is told otherwise."""
    return " " if re.match(r'"[^"\n]*"( "[^"\n]*")+\r?\n', text) else _DELIMITERS


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    spaced = strict and delimiter != " " and '" ' in text
    text = re.sub(rf'" +(?=[{delimiter}\r\n])', '"', text) if spaced else text
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def _find_header(text: str, required: Columns) -> tuple[str, int] | None:
    for delimiter in _delimiters(text):
        if row := header_of(_rows(text[: 2**16], delimiter), required):
            return delimiter, row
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
