"""Numeric identifiers. A running number in a table sorted by its target leaks the target's rank."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.study import column_names

_MIN_YEAR, _MAX_YEAR = 1700, 2100
_SCREENED_ROWS = 64
_MIN_VALUES = 10
# Fewer consecutive values could be the levels of a designed experiment.
_MIN_COUNTER_VALUES = 30
_MAX_STEPS_PER_ROW = 3
_MAX_UNSORTED_SHARE = 0.05


@dataclass(frozen=True)
class Identifiers:
    excluded: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    """The excluded columns whose names do not confirm that they are identifiers."""
    retained: list[str] = field(default_factory=list)
    """Running numbers that remain predictors, though their names do not suggest quantities."""

    @property
    def reasons(self) -> dict[str, str]:
        return dict.fromkeys(self.excluded, "it is a running number or another numeric identifier")


def holds_integers(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    values = (column if column.dtype.is_float() else column.cast(pl.Float64)).to_numpy()
    # The first rows reject nearly every column of measurements without a full pass.
    return not any((part > np.floor(part)).any() for part in (values[:_SCREENED_ROWS], values))


def could_be_years(values: AnyArray) -> bool:
    return bool(values.min() >= _MIN_YEAR and values.max() <= _MAX_YEAR)


def is_sorted_target(y: Array) -> bool:
    """Whether y is monotonic up to a few exceptions, or has one run for each of a few values."""
    steps, n_values = np.diff(y), np.unique(y).size
    n_changes = np.count_nonzero(steps)
    has_runs = 3 * n_values <= y.size and n_changes < n_values
    n_exceptions = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return bool(has_runs or n_exceptions <= _MAX_UNSORTED_SHARE * n_changes)


def find_identifiers(
    sample: pl.DataFrame, y: Array, predictors: Sequence[str], n_rows: int
) -> Identifiers:
    """`sample` holds all `n_rows` rows, or a random subset of them, in the order of the file."""
    found = Identifiers()
    candidates = [name for name in predictors if holds_integers(sample[name])]
    if not candidates:
        return found
    # A copy of a row repeats its identifier too.
    is_first = sample.hash_rows().is_first_distinct().to_numpy()
    for name in candidates:
        values = sample[name].cast(pl.Float64).to_numpy()
        rows = np.flatnonzero(is_first & (np.abs(values) < 2**62))
        values = values[rows].astype(np.int64)
        distinct, first = np.unique(values, return_index=True)
        if distinct.size < max(_MIN_VALUES, 0.98 * rows.size, 0.8 * is_first.sum()):
            continue
        is_sorted = is_sorted_target(y[rows[first]])
        is_running = _is_running(values, distinct, n_rows)
        is_named = column_names.is_identifier_name(name) or (
            is_running and (column_names.is_counter_name(name) or column_names.is_entity_name(name))
        )
        if is_named and (is_sorted or len(predictors) > 1):
            found.excluded.append(name)
        elif not is_running or column_names.is_quantity_name(name):
            continue
        elif len(predictors) == 1:
            continue  # Nothing else could be meant as the predictor.
        elif is_sorted or _is_counter(distinct, n_rows):
            found.excluded.append(name)
            found.unconfirmed.append(name)
        elif not could_be_years(distinct) and _count_steps(distinct) <= _MAX_STEPS_PER_ROW * n_rows:
            found.retained.append(name)
    return found


def _count_steps(distinct: AnyArray) -> int:
    return int((distinct[-1] - distinct[0]) // np.gcd.reduce(np.diff(distinct)))


def _is_running(values: AnyArray, distinct: AnyArray, n_rows: int) -> bool:
    """Whether the values fill most of a grid, or are monotonic and nearly linear in the row."""
    if _count_steps(distinct) <= 1.25 * n_rows:
        return True
    steps = np.diff(values)
    is_monotonic = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_monotonic and np.corrcoef(distinct, np.arange(distinct.size))[0, 1] > 0.85)


def _is_counter(distinct: AnyArray, n_rows: int) -> bool:
    """Whether the values are nearly consecutive, and not plausible as calendar years."""
    is_consecutive = distinct[-1] - distinct[0] <= 1.25 * n_rows
    return is_consecutive and distinct.size >= _MIN_COUNTER_VALUES and not could_be_years(distinct)
