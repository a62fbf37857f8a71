"""One view of a pandas frame, a Polars frame or an array, which copies only what is asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shrinkage.errors import InputError
from shrinkage.tables.cells.text import as_text
from shrinkage.tables.names import require_distinct


class Columns:
    """Named columns: the numeric ones as one block, and any one as a Polars series."""

    def __init__(self, table: Any, names: Sequence[str] | None = None) -> None:
        """`names` stand in for the names that an array, or a frame with numbered columns, lacks."""
        self._table = table
        self.height, width = table.shape
        self.is_named = has_names(table)
        if self.is_named:
            names = [str(name) for name in table.columns]
        elif names is None:
            names = [f"x{position}" for position in range(width)]
        elif len(names) != width:
            raise InputError(
                f"X has {width} features, but TableEncoder is expecting {len(names)} features "
                "as input. Columns that have no names are matched by position."
            )
        require_distinct(names)
        self.names = list(names)
        self._positions = {name: position for position, name in enumerate(names)}
        if isinstance(table, pl.DataFrame):
            numeric = [each.is_numeric() or each == pl.Boolean for each in table.dtypes]
        else:
            dtypes = [table.dtype] * width if isinstance(table, np.ndarray) else table.dtypes
            numeric = [each.kind in "biuf" for each in dtypes]
        self.numeric = {name for name, is_so in zip(names, numeric, strict=True) if is_so}

    def block(self, names: Sequence[str]) -> NDArray[np.float64]:
        """Numeric columns, with NaN for missing values. It may be the caller's own memory."""
        table, is_all = self._table, names == self.names
        if not names:
            return np.empty((self.height, 0))
        if isinstance(table, pl.DataFrame):
            table = table if is_all else pl.DataFrame([table[name] for name in names])
            if any(dtype != pl.Float64 for dtype in table.dtypes):
                table = table.cast(pl.Float64)
            return table.to_numpy()
        positions = slice(None) if is_all else [self._positions[name] for name in names]
        if isinstance(table, np.ndarray):
            return np.asarray(table[:, positions], dtype=np.float64)
        return table.iloc[:, positions].to_numpy(dtype=np.float64)

    def series(self, name: str) -> pl.Series:
        """One column, with null for missing values."""
        table, position = self._table, self._positions[name]
        if isinstance(table, pl.DataFrame):
            series = table.to_series(position)
        elif isinstance(table, np.ndarray):
            series = _from_array(table[:, position])
        else:
            series = _from_pandas(table.iloc[:, position])
        return (series.fill_nan(None) if series.dtype.is_float() else series).alias(name)


def is_frame(table: Any) -> bool:
    """Whether this is a Polars or pandas frame."""
    return isinstance(table, pl.DataFrame) or (hasattr(table, "iloc") and table.ndim == 2)


def has_names(table: Any) -> bool:
    """Whether the columns have names, and not just numbers."""
    return is_frame(table) and any(isinstance(name, str) for name in table.columns)


def _from_array(values: NDArray[Any]) -> pl.Series:
    if values.dtype != object:
        # Polars has no unit of time coarser than milliseconds.
        is_time = values.dtype.kind in "mM"
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]") if is_time else values)
    # NaN, NaT and pandas' NA become the words that mark missing values in a file.
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _from_pandas(column: Any) -> pl.Series:
    """Convert the distinct values only, which is quick and needs no Arrow library."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    try:
        codes, distinct = column.factorize()
    except TypeError:
        return pl.Series(column.tolist(), dtype=pl.Object)
    if hasattr(distinct, "to_timestamp"):
        distinct = distinct.to_timestamp()
    values = _from_array(np.asarray(distinct))
    if column.dtype == "category":
        values = as_text(values).cast(pl.Categorical)
    # Missing values have the code -1.
    return values.extend_constant(None, 1).gather(codes)
