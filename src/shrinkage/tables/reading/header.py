"""Which of a sheet's first rows holds the column names, below any title or export details."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from shrinkage.errors import InputError
from shrinkage.tables.cells.missing import MISSING
from shrinkage.tables.names import require_distinct, tidy_name

SAMPLE_ROWS = 100
"""How many rows are looked at to find the layout of a file."""

_VALUE = re.compile(r"[-+−(]?[$€£¥₹]?[.,]?\d[-+\d\s.,:/%)eETZ]*")
_SAMPLE_COLUMNS = 200
MAX_HEADER_ROW = 100_000

Row = Sequence[str]


@dataclass(frozen=True)
class HeaderOptions:
    row: int | None = None
    """The header's line or row in the file, from 1."""
    is_absent: bool = False

    def __post_init__(self) -> None:
        if self.row is not None and self.is_absent:
            raise InputError("--header-row and --no-header contradict each other. Use one.")
        if self.row is not None and not 1 <= self.row <= MAX_HEADER_ROW:
            raise InputError(f"--header-row must be from 1 to {MAX_HEADER_ROW:,}, not {self.row}.")

    def find_header(self, rows: Sequence[Row], lines: Sequence[int]) -> tuple[int, list[str]]:
        """Return the header's index among the first rows, or −1 if it is absent, and the names."""
        if not any(cell.strip() for row in rows for cell in row):
            raise InputError("The table is empty.")
        if self.is_absent:
            width = statistics.mode(len(row) for row in rows if any(row))
            return -1, [f"column_{number}" for number in range(1, width + 1)]
        if self.row is None:
            index = _find_header(rows, lines)
        elif self.row not in lines or not any(rows[index := lines.index(self.row)]):
            raise InputError(f"--header-row is {self.row}, but that row has no column names.")
        return index, column_names(rows[index], len(rows[index]))


def _find_header(rows: Sequence[Row], lines: Sequence[int]) -> int:
    """The position of the header among the first rows.

    It is the first row of about the table's width, unless a row of labels (words above the columns
    of numbers) follows before the data starts and is fuller, or stands after an empty row.
    """
    grid = [dict(_filled(row[:_SAMPLE_COLUMNS])) for row in rows]
    used = [position for position, cells in enumerate(grid) if cells]
    if not used:
        raise InputError("The first columns are empty. Give the header's row with --header-row.")
    lower = [grid[position] for position in used[len(used) // 2 :]]
    numeric = {
        column
        for column in set().union(*lower)
        if 2 * sum(_is_value(cells.get(column, "")) for cells in lower) > len(lower)
    }

    def is_labels(cells: dict[int, str]) -> bool:
        # The first column often has no name: it holds the row names.
        words = [cells.get(column, "") for column in numeric if column or column in cells]
        return bool(words) and all(word not in MISSING and not _is_value(word) for word in words)

    width = sorted(map(len, lower))[len(lower) // 2]
    header = next(row for row in used if 2 * (len(grid[row]) + (0 not in grid[row])) > width)
    for row in used[used.index(header) + 1 :]:
        if is_labels(grid[row]):
            if len(grid[row]) > len(grid[header]) or not grid[row - 1]:
                header = row
        elif _has_no_values(grid[header]) and len(grid[header]) > 1 and len(grid[row]) >= width:
            break
    if _is_data(grid[header], [grid[row] for row in used if row > header], numeric):
        raise InputError(
            f"The table starts with values, on line {lines[header]}, and not with column names. "
            "Pass --no-header to name the columns column_1, column_2 and so on, or "
            f"--header-row {lines[header]} if these are the names."
        )
    return header


def column_names(header: Row, width: int) -> list[str]:
    """A distinct name for each of `width` columns; those that have none are numbered."""
    names = [tidy_name(name) for name in [*header, *[""] * (width - len(header))]]
    names = [name or f"(column {position})" for position, name in enumerate(names, 1)]
    require_distinct(names)
    return names


def is_unnamed(name: str) -> bool:
    """Whether `column_names` made the name up."""
    return re.fullmatch(r"\(column \d+\)", name) is not None


def _filled(row: Row) -> list[tuple[int, str]]:
    return [(column, cell.strip()) for column, cell in enumerate(row) if cell.strip()]


def _is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _has_no_values(cells: dict[int, str]) -> bool:
    return not any(map(_is_value, cells.values()))


def _is_data(cells: dict[int, str], below: Sequence[dict[int, str]], numeric: set[int]) -> bool:
    """Whether a row resembles those below it. Numbers can be names too: years or wavelengths."""
    if all(map(_is_value, cells.values())):
        numbers = list(map(_to_number, cells.values()))
        if len(numbers) < 3 or not all(a < b for a, b in pairwise(numbers)):
            return True
    if not all(
        _is_value(cells[column]) or cells[column] in MISSING for column in numeric & cells.keys()
    ):
        return False
    columns = {j: [row[j] for row in below if j in row and row != cells] for j in cells}
    words = [j for j, cell in cells.items() if not _is_value(cell) and cell not in MISSING]
    if words and 2 * sum(cells[j] in columns[j] for j in words) > len(words):
        return True
    by_column = {j: n for j, cell in cells.items() if j in numeric and (n := _to_number(cell)) == n}
    steps = {b - a for a, b in pairwise(by_column.values())}
    if not by_column or steps == {1} or (len(steps) == 1 and len(by_column) > 2 and steps != {0}):
        return False
    typical_count = sum(_is_typical(number, columns[j]) for j, number in by_column.items())
    return 2 * typical_count > len(by_column)


def _is_typical(number: float, column: list[str]) -> bool:
    others = [other for cell in column if (other := _to_number(cell)) == other]
    low, high = min(others, default=0), max(others, default=0)
    return len(others) > 2 and low - (high - low) / 2 <= number <= high + (high - low) / 2


def _to_number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return float("nan")
