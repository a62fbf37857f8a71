"""The steps of reading: split the file into cells, type them, and remove what is not data."""

import io
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells.spelling import Spelling
from shrinkage.tables.cells.text import tidy
from shrinkage.tables.names import find_columns, listed
from shrinkage.tables.reading import delimited, margins, parquet, workbook
from shrinkage.tables.reading.cleaning import (
    build_table,
    merge_levels,
    reject_sentinels,
    remove_rows,
)
from shrinkage.tables.reading.content import decode_text, read_bytes
from shrinkage.tables.reading.delimited import Dialect
from shrinkage.tables.reading.grid import Grid
from shrinkage.tables.reading.header import HeaderOptions
from shrinkage.tables.reading.interpreting import Interpreter
from shrinkage.tables.reading.summaries import ScanState
from shrinkage.tables.reading.table import Table

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class NoRowsError(InputError):
    """A file among several, or a block of one, may well be empty."""


@dataclass(frozen=True)
class Reader:
    """How to read a table. The options apply alike to a whole file and to a block of one.

    Parameters
    ----------
    encoding, decimal, date_format, sheet
        The text's encoding; its decimal mark; a strftime format; a sheet's name or position.
    columns, drop
        The only columns to keep, and those to leave out. What is not kept is never judged.
    categorical
        Columns to keep as text, exactly as written, even if they look like numbers.
    spellings
        The `Table.spellings` of an earlier file, to read this one in the same way.
    constants
        Further columns, each with one value.
    delimiter, header_row, no_header
        The character between fields; the header's line, from 1; whether there is no header.
    na_values
        Further text or numbers that stand for a missing value.
    reject_sentinels
        Whether a number that looks like a code for a missing value, such as -999, is an error.
    verbatim
        If not None, `Table.records` holds every record, with these columns as they were written.
    """

    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    columns: Collection[str] | None = None
    drop: Collection[str] = ()
    categorical: Collection[str] = ()
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    constants: Mapping[str, str] = field(default_factory=dict)
    delimiter: str | None = None
    header_row: int | None = None
    no_header: bool = False
    na_values: Collection[str] = ()
    reject_sentinels: bool = False
    verbatim: Sequence[str] | None = None

    def read(self, data: bytes) -> Table:
        if data.startswith(WORKBOOK_SIGNATURES):
            return self.from_grid(workbook.read_sheet(data, self.sheet, self._header_options))
        if self.sheet is not None:
            raise InputError("Only a workbook has sheets, and this file is not one. Omit --sheet.")
        if parquet.is_parquet(data):
            with parquet.parquet_errors():
                frame = pl.read_parquet(io.BytesIO(data))
            return self.from_grid(parquet.make_grid(frame))
        data = decode_text(data, self.encoding)
        return self.from_text(data, self.detect_dialect(data), ScanState())

    @property
    def _header_options(self) -> HeaderOptions:
        return HeaderOptions(self.header_row, self.no_header)

    def detect_dialect(self, data: bytes) -> Dialect:
        return delimited.detect_dialect(data, self.delimiter, self._header_options)

    def from_text(self, data: bytes, dialect: Dialect, state: ScanState) -> Table:
        """`data` is UTF-8, and `state` comes from the file's earlier blocks."""
        # A single column shows no delimiter, so it says nothing against an earlier decimal comma.
        has_commas = dialect.delimiter == "," and (len(dialect.names) > 1 or not self.spellings)
        usual_point = has_commas or dialect.delimiter == delimited.WHITESPACE
        return self.from_grid(delimited.split_records(data, dialect), state, usual_point)

    def from_grid(
        self, grid: Grid, state: ScanState | None = None, usual_point: bool = True
    ) -> Table:
        """Build the table. The grid's frame is modified, so that its text is freed early."""
        frame = grid.frame
        for name, text in self.constants.items():
            if name not in frame:
                frame.insert_column(
                    frame.width, pl.repeat(text, frame.height, eager=True).alias(name)
                )
        if self.no_header and self.columns is not None:
            _require_positions([*self.columns, *self.drop], frame.columns)
        blank_rows = margins.find_blank_rows(frame.drop(self.constants, strict=False))
        records = self._get_records(grid, blank_rows)
        dropped, kept = set(find_columns(self.drop, frame.columns)), frame.columns
        if self.columns is not None:
            kept = find_columns(self.columns, frame.columns)
        interpreter = self._make_interpreter(frame.columns, usual_point)
        interpreter.cast_plain_numbers(frame)
        cells = pl.DataFrame([tidy(c) if c.dtype == pl.String else c for c in frame])
        cells, lines = remove_rows(cells, grid.lines, blank_rows.to_list())
        empty = set() if self.columns else set(margins.find_empty_columns(cells))
        if cells.is_empty() and records is None:
            raise NoRowsError("The table has column names but no rows.")

        names = [name for name in dict.fromkeys(kept) if name not in dropped | empty]
        table = build_table(
            cells, lines, names, grid, interpreter, state or ScanState(), self.columns is not None
        )
        if self.columns is None and (numbering := [*filter(margins.is_row_numbers, table.frame)]):
            frame = table.frame.drop(column.name for column in numbering)
            note = "An unnamed column of row numbers was left out."
            table = replace(table, frame=frame, notes=(*table.notes, note))
        if self.reject_sentinels:
            reject_sentinels(table)
        return replace(table, records=records)

    def _make_interpreter(self, names: list[str], usual_point: bool) -> Interpreter:
        spellings = dict(self.spellings)
        if self.columns is not None:  # The file may write their names in another letter case.
            pairs = zip(find_columns(self.columns, names), self.columns, strict=True)
            spellings |= {own: spellings[name] for own, name in pairs if name in spellings}
        categorical = set(find_columns(self.categorical, names))
        na_values = [text.strip() for text in self.na_values if text.strip()]
        return Interpreter(
            self.decimal, self.date_format, spellings, categorical, na_values, usual_point
        )

    def _get_records(self, grid: Grid, blank_rows: pl.Series) -> Grid | None:
        if self.verbatim is None:
            return None
        # Empty lines at the end of a file are not records, but one of only delimiters is.
        count, blank = len(grid.lines), set(blank_rows)
        while count - 1 in blank and (
            grid.lines[count - 1] in grid.field_counts
            or (grid.frame.width == 1 and grid.frame.item(count - 1, 0) is None)
        ):
            count -= 1
        names = dict.fromkeys(find_columns(self.verbatim, grid.frame.columns))
        frame = pl.DataFrame([grid.frame[name][:count] for name in names])
        return Grid(frame, grid.lines[:count], grid.place)


def _require_positions(expected: list[str], names: list[str]) -> None:
    absent = [name for name in expected if name.startswith("column_") and name not in names]
    if absent:
        raise InputError(
            f"The table has {len(names)} columns, so it lacks {listed(absent)}. With --no-header, "
            "each column must keep its position: leave the target's column in, even if it is empty."
        )


def read_table(source: str | os.PathLike[str], **options: Any) -> Table:
    """Read a path, or ``-`` for standard input, with the options of `Reader`.

    The format is known from the content. A ValueError names its cause and what would settle it.
    """
    reader = Reader(**options)
    return merge_levels(reader.read(read_bytes(source)), reader.categorical)
