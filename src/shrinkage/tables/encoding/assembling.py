"""Applying an `Encoding` to a table, to make a dense or sparse design within the limit on size."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.tables.encoding.columns import Encoding, Exposure, Levels, Quantity
from shrinkage.tables.encoding.frames import Columns
from shrinkage.tables.encoding.matching import compute_indicators
from shrinkage.tables.encoding.values import Labelled, as_floats, as_labels
from shrinkage.tables.names import find_columns, quoted

MAX_VALUES = 1_000_000_000
"""The most values that a design may store: 8 GB of floats."""
MAX_FEATURES = 1_000_000

type Design = Array | scipy.sparse.csr_array


class Values:
    """A table's columns as encoding needs them, each extracted once."""

    def __init__(self, table: Columns, numeric: list[str]) -> None:
        self.table, self.names = table, numeric
        self.block = table.block(numeric)
        self.floats: dict[str, Array] = dict(zip(numeric, self.block.T, strict=True))
        self.labelled: dict[str, Labelled] = {}

    def floats_of(self, name: str, column: Exposure | Quantity) -> Array:
        if name in self.floats:
            return self.floats[name]
        quantity = column if isinstance(column, Quantity) else Quantity(name, 0.0)
        return as_floats(self.table.series(name), quantity.spelling, is_date=quantity.is_date)

    def labels_of(self, name: str) -> Labelled:
        return self.labelled.get(name) or as_labels(self.table.series(name))


def encode(encoding: Encoding, table: Columns, values: Values | None = None) -> Design:
    """The design for a table that has the encoding's columns, in any order, among any others."""
    width = sum(map(width_of, encoding.columns))
    slots = sum(1 if isinstance(each, Levels) else width_of(each) for each in encoding.columns)
    check_size(table.height * (slots if encoding.sparse else width), width)
    sources = _sources(encoding, table)
    if values is None:
        numeric = [
            name
            for name, column in sources
            if isinstance(column, Quantity) and not column.is_date and name in table.numeric
        ]
        values = Values(table, numeric)
    is_block = [name for name, _ in sources] == values.names and not any(
        isinstance(column, Quantity) and column.has_flag for column in encoding.columns
    )
    with np.errstate(invalid="ignore", over="ignore"):
        if is_block and not encoding.sparse and np.isfinite(values.block.sum()):
            return values.block
    entries = _entries(sources, values)
    shape = (table.height, width)
    return _sparse(entries, shape, slots) if encoding.sparse else _dense(entries, shape)


def check_size(n_values: int, n_features: int) -> None:
    """Refuse a design that is too large, before any of it is made."""
    if n_values > MAX_VALUES or n_features > MAX_FEATURES:
        raise InputError(
            f"The encoded table would hold {n_values:,} values in {n_features:,} columns; the "
            f"limits are {MAX_VALUES:,} and {MAX_FEATURES:,}. Use a sample of the rows, or leave "
            "out some columns, starting with the categories that have most levels."
        )


def require_finite(column: Array, name: str) -> None:
    """Refuse infinities, which no mean can stand in for."""
    if (infinite := np.isinf(column)).any():
        raise InputError(
            f"Column {quoted(name)} has infinite values, the first on row {infinite.argmax()}. "
            "Correct them, or make them missing."
        )


_Source = tuple[str, Exposure | Quantity | Levels]
# One value a row: its column of the design (or each row's own), and the values.
_Entry = tuple[int | Indices, Array | Mask]


def _sources(encoding: Encoding, table: Columns) -> list[_Source]:
    names = find_columns([column.name for column in encoding.columns], table.names)
    return list(zip(names, encoding.columns, strict=True))


def width_of(column: Exposure | Quantity | Levels) -> int:
    if isinstance(column, Levels):
        return column.n_classes - column.first_class
    return column.has_values + column.has_flag if isinstance(column, Quantity) else 1


def _entries(sources: list[_Source], values: Values) -> Iterator[_Entry]:
    start = 0
    for name, column in sources:
        if isinstance(column, Levels):
            labelled = values.labels_of(name)
            offsets, marks = compute_indicators(column, labelled.labels)
            yield start + offsets[labelled.codes], marks[labelled.codes]
        elif isinstance(column, Exposure):
            yield start, _log_exposure(values.floats_of(name, column), name)
        else:
            floats = values.floats_of(name, column)
            is_missing = ~np.isfinite(floats)
            if is_missing.any():
                require_finite(floats, name)
                floats = np.where(is_missing, column.fill, floats)
            if column.has_values:
                yield start, floats
            if column.has_flag:
                yield start + column.has_values, is_missing
        start += width_of(column)


def _log_exposure(exposure: Array, name: str) -> Array:
    if (unusable := ~(np.isfinite(exposure) & (exposure > 0))).any():
        raise InputError(
            f"The exposure {quoted(name)} must be positive, but is missing, zero, negative or "
            f"infinite in {unusable.sum():,} row(s), the first being row {unusable.argmax()}. "
            "Correct those rows or leave them out."
        )
    return np.log(exposure)


def _dense(entries: Iterator[_Entry], shape: tuple[int, int]) -> Array:
    design, rows = np.zeros(shape, order="F"), np.arange(shape[0])
    for columns, values in entries:
        design[slice(None) if isinstance(columns, int) else rows, columns] = values
    return design


def _sparse(
    entries: Iterator[_Entry], shape: tuple[int, int], slots: int
) -> scipy.sparse.csr_array:
    indices, data = np.empty((shape[0], slots), np.int32), np.empty((shape[0], slots))
    for slot, (columns, values) in enumerate(entries):
        indices[:, slot], data[:, slot] = columns, values
    starts = np.arange(0, data.size + 1, slots, dtype=np.int32)
    design = scipy.sparse.csr_array((data.ravel(), indices.ravel(), starts), shape=shape)
    design.eliminate_zeros()
    return design
