"""Selecting the column that orders a table in time, when --time does not name one."""

import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.study import column_names
from shrinkage.study.folds import MIN_UNITS
from shrinkage.study.identifiers import could_be_years
from shrinkage.study.request import Request
from shrinkage.study.scattered_dates import has_independent_rows
from shrinkage.tables.cells.dates import holds_dates, regular_step
from shrinkage.tables.names import listed, quoted

_DAY_NUMBERS = 36_526, 73_050
# Rows without a time cannot be fitted, so a column with more nulls would discard too many.
_MAX_NULL_SHARE = 0.1
_MIN_RANK_CORRELATION = 0.9


def find_time(frame: pl.DataFrame, request: Request, notes: list[str]) -> str | None:
    """The time column to use by default. Every decision about a date column is put in `notes`."""
    assigned = request.columns().values()
    columns = [column for column in frame if column.name not in assigned]
    is_used = frame[request.target].is_not_null()
    candidates = []
    for column in (column.filter(is_used) for column in columns if holds_dates(column)):
        if reason := _find_rejection_reason(column):
            notes.append(f"{quoted(column.name)} is a predictor and not the time: {reason}.")
        else:
            candidates.append(column)
    candidates = candidates or [
        column.filter(is_used) for column in columns if _is_numeric_time(column, columns)
    ]
    if not candidates:
        notes += [
            f"{quoted(column.name)} was taken as a number. If it counts days, as a spreadsheet's "
            "dates do, name it with --time."
            for column in columns
            if _could_be_days(column)
        ]
        return None
    needs_time = request.asks_for_cycles or request.trend
    if request.group is not None or (request.shuffle and not needs_time):
        notes.append(
            f"With {'--shuffle' if request.shuffle else '--group'}, the folds ignore the order of "
            f"{listed([column.name for column in candidates])}. Later rows help to predict earlier "
            "ones, so the error is not that of a forecast."
        )
        return None
    name = _select_time(candidates)
    if not needs_time and has_independent_rows(frame, name, request.target):
        notes.append(
            f"{quoted(name)} is a predictor and not the time: its dates are irregular, and the "
            "target shows no trend or serial correlation. --time overrides this."
        )
        return None
    override = "" if request.shuffle else " If the order of the rows is irrelevant, use --shuffle."
    notes.append(f"Took {quoted(name)} as the time.{override}")
    return name


def _find_rejection_reason(column: pl.Series) -> str | None:
    if column_names.is_attribute_date_name(column.name):
        return "its name suggests an attribute, such as a birth date. --time overrides this"
    if (n_times := column.drop_nulls().n_unique()) < MIN_UNITS:
        return (
            f"it has {n_times} distinct value(s) and forward folds need {MIN_UNITS}, so the error "
            "applies only to those dates"
        )
    if column.null_count() > _MAX_NULL_SHARE * len(column):
        return (
            f"it is missing in {column.null_count() / len(column):.0%} of the rows. To test on "
            "later rows, name it with --time, which leaves those rows out"
        )
    return None


def _select_time(candidates: list[pl.Series]) -> str:
    """The date column with most evidence of being the time, if the others do not contradict it."""
    evidence = [
        (column.drop_nulls().is_sorted() or column.drop_nulls().is_sorted(descending=True))
        + column_names.is_time_name(column.name)
        + (regular_step(column) is not None)
        for column in candidates
    ]
    first, *others = (c for c, e in zip(candidates, evidence, strict=True) if e == max(evidence))
    # Columns such as an order date and its delivery date give nearly the same folds.
    for other in others:
        pair = pl.DataFrame({"a": first.to_physical(), "b": other.to_physical()}).drop_nulls()
        if not pair.select(pl.corr("a", "b", method="spearman")).item() >= _MIN_RANK_CORRELATION:
            raise InputError(
                f"Any of {listed([column.name for column in (first, *others)])} could be the time. "
                "Name it with --time, or use --shuffle if the order of the rows is irrelevant."
            )
    return first.name


def _is_numeric_time(column: pl.Series, columns: list[pl.Series]) -> bool:
    """Whether the name and the values both indicate a series, or a panel of calendar years."""
    if not (column.dtype.is_numeric() and column_names.is_time_name(column.name)):
        return False
    times = column.drop_nulls().unique().sort().cast(pl.Float64).to_numpy()
    if times.size < MIN_UNITS or column.null_count() > _MAX_NULL_SHARE * len(column):
        return False
    if column_names.is_timestamp_name(column.name) and (times[0] >= 1e9 or could_be_years(times)):
        return True  # Unix time, or decimal years.
    steps = np.diff(times)
    is_regular = np.isclose(steps, np.median(steps), rtol=0.05).mean() > 0.6
    if times.size >= 0.9 * len(column):
        return bool(is_regular)
    is_years = could_be_years(times) and column_names.is_year_name(column.name)
    # In a panel, another column's values each occur once in most of the years.
    return is_years and any(
        other.n_unique() * times.size <= 2 * len(column)
        and pl.DataFrame([column, other]).n_unique() >= 0.98 * len(column)
        for other in columns
        if other.name != column.name
    )


def _could_be_days(column: pl.Series) -> bool:
    """Whether these are a spreadsheet's numbers for a series of days in this century."""
    if not (column.dtype.is_numeric() and _DAY_NUMBERS[0] <= (column[0] or 0) <= _DAY_NUMBERS[1]):
        return False
    is_day = column.is_between(*_DAY_NUMBERS) & (column % 1 == 0)
    return is_day.all() and regular_step(column.cast(pl.Int32).cast(pl.Date)) is not None
