"""Columns of numbers from a CSV file, as spreadsheets save them.

The header is the first row that holds every wanted name, which settles the separator too. Rows are numbered as a
spreadsheet shows them.
"""

import csv
import math
import re
import unicodedata
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from symbayes.errors import InputError
from symbayes.read.limits import MAX_DATA_BYTES
from symbayes.read.spelling import quoted
from symbayes.read.vocabulary import nearest

_SEPARATORS = ",;\t|"
_HEADER_ROWS = 100
_BATCH = 2_000
_TRUTH = {"true": 1.0, "false": 0.0}
_SUMMARY = re.compile(r"\W*(grand |sub-?)?(totals?|sum|mean|average)\W*", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")

# Row numbers, and the cells of each wanted column in those rows.
Batch = tuple[Sequence[int], list[list[str]]]


def read_columns(path: Path, headers: Mapping[str, str], mark: str | None = None) -> dict[str, Sequence[Any]]:
    """For each name, the numbers under its header. The decimal `mark` is found from the numbers if not given."""
    try:
        if not path.is_file():
            raise InputError("there is no such file")
        if path.stat().st_size > MAX_DATA_BYTES:
            raise InputError(f"a data file may have at most {MAX_DATA_BYTES // 10**6} MB")
        sheet = _find_header(path, list(headers.values()))
        mark = mark or _decimal_mark(sheet)
        columns = [array("d") for _ in headers]
        for rows, cells in sheet.batches():
            for column, texts, header in zip(columns, cells, headers.values()):
                column.extend(_numbers(texts, rows, header, mark))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (csv.Error, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    return {name: _narrowed(column) for name, column in zip(headers, columns)}


def _rows(path: Path, separator: str) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        yield from csv.reader(file, delimiter=separator, skipinitialspace=True)


@dataclass(frozen=True)
class _Sheet:
    path: Path
    separator: str
    header_row: int
    header: list[str]
    positions: list[int]

    def batches(self) -> Iterator[Batch]:
        rows, start, width = islice(_rows(self.path, self.separator), self.header_row, None), self.header_row + 1, 0
        while batch := list(islice(rows, _BATCH)):
            numbers: Sequence[int] = range(start, start + len(batch))
            start += len(batch)
            if len(batch) < _BATCH or not self._is_tidy(batch):
                kept = [(number, row) for number, row in zip(numbers, batch) if self._holds_data(number, row)]
                numbers, width = [number for number, _ in kept], len(self.header)
                batch = [row + [""] * (width - len(row)) for _, row in kept]
            yield numbers, [[row[position] for row in batch] for position in self.positions]

    def _is_tidy(self, batch: list[list[str]]) -> bool:
        """Whether full rows of data are all that the batch holds, so that they need no look one by one."""
        if set(map(len, batch)) != {len(self.header)} or self.header in batch:
            return False
        firsts = "\n".join([row[0] for row in batch]).lower()
        if any(word in firsts for word in ("#", "total", "sum", "mean", "average")):
            return False
        return all(row[self.positions[0]].strip() for row in batch)

    def _holds_data(self, number: int, row: list[str]) -> bool:
        if not "".join(row).strip() or row == self.header:
            return False
        if row[0].startswith(("#", "```")) and not "".join(row[1:]).strip():
            return False
        if _SUMMARY.fullmatch(row[0]):
            raise InputError(f"row {number} is a summary ({quoted(row[0])}) and not an observation; remove it")
        if "".join(row[len(self.header) :]).strip():
            raise InputError(f"row {number} has more cells than the header; is a comma in a number unquoted?")
        return True


def _key(header: str) -> str:
    return "_".join(re.split(r"[\s_-]+", header.strip().lstrip("#").strip())).casefold()


def _find_header(path: Path, wanted: list[str]) -> _Sheet:
    tops = {separator: list(islice(_rows(path, separator), _HEADER_ROWS)) for separator in _SEPARATORS}
    found = []
    for separator, rows in tops.items():
        for number, row in enumerate(rows, 1):
            if {*map(_key, wanted)} <= {*map(_key, row)}:
                found.append((-len(row), number, separator, row))
    if not found:
        raise InputError(_no_header(wanted, [row for rows in tops.values() for row in rows]))
    _, number, separator, row = min(found)
    if len(row) == 1:  # a lone column, in which a comma can only be part of a number
        separator = "|"
    return _Sheet(path, separator, number, row, [_position(name, row) for name in wanted])


def _position(name: str, header: list[str]) -> int:
    matches = [k for k, cell in enumerate(header) if cell.strip() == name]
    matches = matches or [k for k, cell in enumerate(header) if _key(cell) == _key(name)]
    if len(matches) > 1:
        raise InputError(f"two columns are called {quoted(name)}; rename one")
    return matches[0]


def _no_header(wanted: list[str], rows: list[list[str]]) -> str:
    cells = [cell.strip() for row in rows for cell in row if re.search(r"[^\W\d]", cell)]
    if any("\0" in cell for cell in cells):
        return "this is not UTF-8 text; save it as CSV UTF-8"
    missing = [name for name in wanted if _key(name) not in {*map(_key, cells)}]
    if not missing:
        return f"no row holds all the headers {', '.join(map(quoted, wanted))}"
    close = nearest(missing[0], [cell for cell in cells if not set(cell) & set(_SEPARATORS)])
    hint = f"the nearest header is {quoted(close)}" if close else "the file needs a header row"
    return f"there is no column {quoted(missing[0])}; {hint}"


def _decimal_mark(sheet: _Sheet) -> str:
    """The mark that the first telling number shows. `1,234` alone could be either, and is refused."""
    doubt = None
    for rows, columns in sheet.batches():
        for cells in columns:
            joined = "".join(cells)
            for row, cell in zip(rows, map(str.strip, cells)) if "." in joined or "," in joined else ():
                marks = re.findall("[.,]", cell)
                if not marks or not re.fullmatch(r"[-+−\d.,\seE%]+", cell):
                    continue
                if not _GROUPED.fullmatch(cell):
                    return marks[-1]
                if len(marks) > 1:
                    return "." if marks[0] == "," else ","
                if marks == [","] or sheet.separator == ";":
                    doubt = doubt or (row, cell)
    if doubt:
        raise InputError(
            f"row {doubt[0]}: the mark in {quoted(doubt[1])} could be decimal or could group thousands; "
            'add decimal = "." or decimal = "," to the data\'s keys'
        )
    return "."


def _numbers(cells: list[str], rows: Sequence[int], header: str, mark: str) -> list[float]:
    joined = "".join(cells)
    if "_" not in joined and (mark == "." or "." not in joined):
        try:
            numbers = [*map(float, cells if mark == "." else [cell.replace(",", ".") for cell in cells])]
            if math.isfinite(sum(numbers)):
                return numbers
        except ValueError:
            pass
    return [_number(cell, mark, f"row {row}, column {quoted(header)}") for row, cell in zip(rows, cells)]


def _number(cell: str, mark: str, where: str) -> float:
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if not text:
        raise InputError(f"{where} is empty; fill it in or remove the row")
    if text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    group = r"[\s'’.]" if mark == "," else r"[\s'’,]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*"
    parts = re.fullmatch(rf"([-+]?)({whole})(?:{re.escape(mark)}(\d*))?(?:[eE]([-+]?\d{{1,4}}))?\s*(%?)", text)
    if parts and (parts[2] or parts[3]):
        exponent = int(parts[4] or 0) - 2 * len(parts[5])
        number = float(f"{parts[1]}{re.sub(group, '', parts[2])}.{parts[3] or 0}e{exponent}")
        if math.isfinite(number):
            return number
    raise InputError(f"{where}: {quoted(cell)} is not a number")


def _narrowed(column: "array[float]") -> Sequence[Any]:
    """The column as integers, where that is what it holds."""
    if all(map(float.is_integer, column)) and max(map(abs, column), default=0) < 2**53:
        return array("q", map(int, column))
    return column
