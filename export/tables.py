"""Read, edit and write CSV tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hereabouts.device.files import read_text
from hereabouts.device.outputs import replacing
from hereabouts.models.errors import HereaboutsError

MAX_TABLE_BYTES = 20 * 2**20
_ENCODING, _LINE_END = "utf-8-sig", "\r\n"  # what every spreadsheet opens rightly
_FORMULA = re.compile(r"'*[=+\-@]")  # or text that would read back as an escaped one
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,200 or 1.200

Cells = Mapping[str, object]  # by column


@dataclass(frozen=True)
class Row:
    where: str  # the file and line, for messages
    cells: dict[str, str]
    decimal_mark: str  # the one that the table is known to use
    index: int  # among the table's records

    def error(self, message: str) -> HereaboutsError:
        return HereaboutsError(f"{self.where}: {message}")

    def text(self, column: str) -> str:
        text = self.cells[column]
        return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text

    def number(self, column: str) -> float:
        text = self.cells[column].replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(text):
            raise self.error(f"{column} is {text!r}, which is not a number. Write it like 12.5.")
        grouped = _GROUPED.fullmatch(text)
        if grouped and grouped[1] != self.decimal_mark:
            raise self.error(
                f"{column} is {text!r}, which could be thousands or decimals. "
                "Write it with no thousands mark, and with one or two decimals."
            )
        return float(text.replace(",", "."))

    def seconds(self, column: str) -> float:
        """Read a time given in seconds, as m:ss or as h:mm:ss."""
        clock = _CLOCK.fullmatch(self.cells[column])
        if not clock:
            return self.number(column)
        hours, minutes, seconds = clock.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


@dataclass(frozen=True)
class _Record:
    """A line of a table, or several if a quoted cell holds line breaks."""

    line: int  # its last
    text: str
    cells: list[str]

    @property
    def as_header(self) -> list[str]:
        return [cell.casefold() for cell in self.cells]


class Table:
    """The rows under the header that holds `columns`, in any order and letter case.

    An edit leaves the rest as the user had it: titles, their own columns, and every other row.
    """

    def __init__(self, path: Path, text: str, columns: Sequence[str]) -> None:
        self._delimiter, self._records, at = _find_header(path, text, columns)
        self._header = self._records[at].as_header
        if twice := [column for column in columns if self._header.count(column) > 1]:
            raise HereaboutsError(f"{path}: has two columns called {twice[0]}. Keep one.")
        self._path, self._columns = path, columns
        cells = (cell for record in self._records[at:] for cell in record.cells)
        decimal_mark = _decimal_mark(cells, self._delimiter)
        self.rows: list[Row] = []
        for index, record in enumerate(self._records[at:], at):
            if not any(record.cells) or record.as_header == self._header:
                continue
            padded = record.cells + [""] * len(self._header)
            found = {column: padded[self._header.index(column)] for column in columns}
            row = Row(f"{path}, line {record.line}", found, decimal_mark, index)
            if any(record.cells[len(self._header) :]):
                raise row.error(
                    f"has more cells than the header. Quote text that holds {self._delimiter!r}."
                )
            self.rows.append(row)
        self._last = self.rows[-1].index if self.rows else at
        # A spreadsheet that saves semicolons would take 2.5 for a date, unless it wrote one so.
        dotted = any("." in c and _is_numeric(c) for row in self.rows for c in row.cells.values())
        self._writes_commas = decimal_mark == "," or (self._delimiter == ";" and not dotted)
        self._ahead: dict[int, list[str]] = {}  # the new lines ahead of a record
        self._removed: set[int] = set()

    @classmethod
    def read(cls, path: Path, columns: Sequence[str]) -> "Table":
        if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
            raise HereaboutsError(f"{path}: is over the limit of {MAX_TABLE_BYTES // 2**20} MB.")
        return cls(path, read_text(path), columns)

    @classmethod
    def read_or_start(cls, path: Path, columns: Sequence[str]) -> "Table":
        return cls.read(path, columns) if path.exists() else cls(path, ",".join(columns), columns)

    def add(self, cells: Cells, at: Row | None = None) -> None:
        """Add a row at the end, or just ahead of the row `at`."""
        index = at.index if at else self._last + 1
        self._ahead.setdefault(index, []).append(self._written([], cells))

    def add_copy(self, row: Row, changes: Cells) -> None:
        """Add a copy of a row just ahead of it, with some cells changed."""
        old = self._records[row.index].cells
        self._ahead.setdefault(row.index, []).append(self._written(old, changes))

    def remove(self, row: Row) -> None:
        self._removed.add(row.index)

    def change(self, row: Row, changes: Cells) -> None:
        self.add_copy(row, changes)
        self.remove(row)

    def content(self) -> bytes:
        """Return the file as edited."""
        return f"{self._joined(_LINE_END)}{_LINE_END}".encode(_ENCODING)

    def reread(self) -> "Table":
        """Return the table as edited, whose `rows` are the new ones."""
        return Table(self._path, self._joined("\n"), self._columns)

    @property
    def is_bare(self) -> bool:
        """Tell whether it holds nothing but the usual header."""
        return [r.as_header for r in self._records if any(r.cells)] == [list(self._columns)]

    def _joined(self, line_end: str) -> str:
        lines = []
        for index, record in enumerate(self._records):
            lines += self._ahead.get(index, []) + ([] if index in self._removed else [record.text])
        return line_end.join(lines).rstrip(line_end)

    def _written(self, old: list[str], changes: Cells) -> str:
        cells: list[object] = [*old, *[""] * (len(self._header) - len(old))]
        for column, cell in changes.items():
            with_comma = isinstance(cell, float) and self._writes_commas
            new = str(cell).replace(".", ",") if with_comma else _as_text(cell)
            cells[self._header.index(column)] = new
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter).writerow(cells)
        return line.getvalue().removesuffix(_LINE_END)


def read_table(path: Path, columns: Sequence[str]) -> list[Row]:
    return Table.read(path, columns).rows


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding=_ENCODING) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from taking text for a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _is_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _CLOCK.fullmatch(cell))


def _find_header(path: Path, text: str, columns: Sequence[str]) -> tuple[str, list[_Record], int]:
    """Return the delimiter, the records, and which of them is the header."""
    missing = set(columns)  # from the row that is most like a header
    for delimiter in ",;\t":
        # The last record is an empty one, unless an open quote swallows it.
        records = _records(path, f"{text}\n\n", delimiter)
        for at, record in enumerate(records):
            missing = min(missing, set(columns) - set(record.as_header), key=len)
            if missing:
                continue
            if records[-1].cells:
                line = records[-2].line + 1 if len(records) > 1 else 1
                raise HereaboutsError(
                    f"{path}, line {line}: has a quote that is never closed. Mend it."
                )
            return delimiter, records, at
    lack = "no row names the columns"
    if len(missing) < len(columns) / 2:
        lack = f"has no column {' or '.join(sorted(missing))}"
    raise HereaboutsError(f"{path}: {lack}. Start it with: {','.join(columns)}")


def _records(path: Path, text: str, delimiter: str) -> list[_Record]:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    records: list[_Record] = []
    try:
        for cells in reader:
            typed = "".join(lines[records[-1].line if records else 0 : reader.line_num])
            records.append(_Record(reader.line_num, typed[:-1], [cell.strip() for cell in cells]))
    except csv.Error as error:
        raise HereaboutsError(f"{path}: is not a CSV table ({error}).") from error
    return records


def _decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """Between semicolons any comma in a number is a decimal one. Between tabs 1,200 may not be."""
    with_comma = [cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell)]
    if delimiter == "\t":
        with_comma = [cell for cell in with_comma if not _GROUPED.fullmatch(cell)]
    return "," if with_comma and delimiter != "," else "."
