"""Read and write CSV tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hereabouts.device.files import read_text
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.files import replacing

MAX_TABLE_BYTES = 20 * 2**20
_FORMULA = re.compile(r"'*[=+\-@]")  # or text that would read back as an escaped one
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,200 or 1.200


@dataclass(frozen=True)
class Row:
    where: str  # the file and line, for messages
    cells: dict[str, str]
    decimal_mark: str  # the one that the table is known to use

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


def read_table(path: Path, columns: Sequence[str]) -> list[Row]:
    """Return the rows under the header that holds `columns`, in any order and letter case."""
    if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
        raise HereaboutsError(f"{path}: is over the limit of {MAX_TABLE_BYTES // 2**20} MB.")
    text = read_text(path) + "\n\n"  # an empty last row, unless an open quote swallows it
    missing = set(columns)  # from the row that is most like a header
    for delimiter in ",;\t":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            lines = [(reader.line_num, [cell.strip() for cell in line]) for line in reader]
        except csv.Error as error:
            raise HereaboutsError(f"{path}: is not a CSV table ({error}).") from error
        for at, (_, cells) in enumerate(lines):
            header = [cell.casefold() for cell in cells]
            missing = min(missing, set(columns) - set(header), key=len)
            if not missing:
                return _rows(path, header, columns, lines[at:], delimiter)
    lack = "no row names the columns"
    if len(missing) < len(columns) / 2:
        lack = f"has no column {' or '.join(sorted(missing))}"
    raise HereaboutsError(f"{path}: {lack}. Start it with: {','.join(columns)}")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table in which a spreadsheet takes no text for a formula."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in rows:
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
                for cell in row
            )


def _rows(
    path: Path,
    header: list[str],
    columns: Sequence[str],
    lines: list[tuple[int, list[str]]],
    delimiter: str,
) -> list[Row]:
    """Take the numbered lines from the header on."""
    if lines[-1][1]:
        number = lines[-2][0] + 1 if len(lines) > 1 else 1
        raise HereaboutsError(f"{path}, line {number}: has a quote that is never closed. Mend it.")
    if twice := [column for column in columns if header.count(column) > 1]:
        raise HereaboutsError(f"{path}: has two columns called {twice[0]}. Keep one.")
    decimal_mark, rows = _decimal_mark((c for _, cells in lines for c in cells), delimiter), []
    for number, cells in lines:
        if not any(cells) or [cell.casefold() for cell in cells] == header:
            continue
        padded = cells + [""] * len(header)
        found = {column: padded[header.index(column)] for column in columns}
        row = Row(f"{path}, line {number}", found, decimal_mark)
        if any(cells[len(header) :]):
            raise row.error(f"has more cells than the header. Quote text that holds {delimiter!r}.")
        rows.append(row)
    return rows


def _decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """Between semicolons any comma in a number is a decimal one. Between tabs 1,200 may not be."""
    with_comma = [cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell)]
    if delimiter == "\t":
        with_comma = [cell for cell in with_comma if not _GROUPED.fullmatch(cell)]
    return "," if with_comma and delimiter != "," else "."
