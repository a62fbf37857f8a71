"""The columns of a Parquet file, with pandas' index and periods as their writer meant them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells.dates import holds_dates
from shrinkage.tables.cells.spelling import whole_days
from shrinkage.tables.reading.grid import Grid
from shrinkage.tables.reading.header import column_names


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start[:1024]


@contextmanager
def parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError("This is a damaged or incomplete Parquet file.") from error


def make_grid(frame: pl.DataFrame, skipped: int = 0) -> Grid:
    """`skipped` rows of the file come before those of `frame`."""
    columns = [_convert_column(column) for column in frame]
    # An unnamed index holds row labels, unless it is the time of a series.
    columns = [c for c in columns if not c.name.startswith("__index_level_") or holds_dates(c)]
    rows = pl.int_range(skipped + 1, skipped + frame.height + 1, eager=True)
    frame = pl.DataFrame(columns)
    frame.columns = column_names(frame.columns, frame.width)
    return Grid(frame, rows, "row")


def _convert_column(column: pl.Series) -> pl.Series:
    if column.dtype.is_decimal():
        return column.cast(pl.Float64)
    if column.dtype == pl.Enum:
        return column.cast(pl.Categorical)
    if not isinstance(column.dtype, pl.Extension):
        return column
    if column.dtype.ext_name() != "pandas.period":
        return column.ext.storage()
    import pandas as pd  # Slow to import, and needed only for its own type.

    frequency = json.loads(column.dtype.ext_metadata() or "{}")["freq"]
    ordinals = column.ext.storage().fill_null(-(2**63)).to_numpy()  # The ordinal of NaT.
    times = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp()
    return whole_days(pl.Series(column.name, times.as_unit("us").to_numpy()))
