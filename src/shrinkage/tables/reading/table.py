"""A table that has been read: typed columns, and where in the file each row came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells.dates import Step, holds_dates, regular_step
from shrinkage.tables.cells.spelling import Spelling
from shrinkage.tables.cells.text import as_text
from shrinkage.tables.names import find_columns, quoted
from shrinkage.tables.reading.grid import Grid


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns, with what is needed to tell a user where a value stands in their file."""

    frame: pl.DataFrame
    """Text is `Categorical`, and every missing value is null."""
    lines: pl.Series
    """Each row's line in a text file, or its number in a sheet or Parquet file, from 1."""
    place: str
    """What `lines` counts: "line" or "row"."""
    spellings: dict[str, Spelling]
    """How each column was written, for reading another file in the same way."""
    notes: tuple[str, ...]
    """What was skipped or reinterpreted, in sentences for the user."""
    files: pl.Series | None = None
    """Each row's file, if there are several."""
    records: Grid | None = None
    """Every record of the file, blank ones too, with only the columns of `Reader.verbatim`."""

    def find(self, spelling: str) -> str:
        """The name of the column that a user means, whatever their letter case and spacing."""
        return find_columns([spelling], self.frame.columns)[0]

    def where(self, row: int) -> str:
        """A row's place in the file, such as "line 212"."""
        file = "" if self.files is None else f" of {self.files[row]!r}"
        return f"{self.place} {self.lines[row]}{file}"

    def require(self, name: str, holds: pl.Series, what: str) -> None:
        """Refuse the column, with the line of its first fault, unless `holds` in every row."""
        if len(faults := (~holds.fill_null(False)).arg_true()):
            row = faults[self.lines.gather(faults).arg_min() or 0]
            value = as_text(self.frame[name])[row]
            raise InputError(
                f"Column {quoted(name)} must be {what}, but is not in {len(faults):,} row(s), "
                f"the first on {self.where(row)}: {'empty' if value is None else quoted(value)}. "
                "Correct or remove those rows."
            )

    def take(self, rows: pl.Series) -> Table:
        """The rows at these positions, each still knowing its line."""
        files = None if self.files is None else self.files.gather(rows)
        return replace(self, frame=self.frame[rows], lines=self.lines.gather(rows), files=files)

    def drop_missing(self, spelling: str) -> tuple[Table, int]:
        """The rows that have a value in this column, and how many do not."""
        column = self.frame[self.find(spelling)]
        missing = column.null_count()
        return (self.take(column.is_not_null().arg_true()) if missing else self), missing

    def time_columns(self) -> dict[str, Step]:
        """The date columns that give each row its own day, week or month, with their steps."""
        dates = self.frame.select(pl.selectors.date() | pl.selectors.datetime())
        return {column.name: step for column in dates if (step := regular_step(column))}


def kind_of(column: pl.Series) -> str:
    """What a column that has been read holds, in a word."""
    return (
        "dates" if holds_dates(column) else "text" if column.dtype == pl.Categorical else "numbers"
    )


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames with the same columns, end to end. Where a column is empty, its type is no guide."""
    parts = [frame.cast({c.name: pl.Null for c in frame if not c.count()}) for frame in frames]
    return pl.concat(parts, how="vertical_relaxed").cast({pl.Null: pl.Float64})
