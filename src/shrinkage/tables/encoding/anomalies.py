"""Values in new rows that the training rows do not support, and the sentences that name them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import polars as pl

from shrinkage.runtime.arrays import Mask
from shrinkage.tables.cells.dates import from_days
from shrinkage.tables.cells.missing import MISSING
from shrinkage.tables.encoding.columns import Exposure, Levels, Quantity
from shrinkage.tables.encoding.frames import Columns
from shrinkage.tables.encoding.matching import match_levels
from shrinkage.tables.encoding.values import as_floats, as_labels
from shrinkage.tables.names import find_columns, quoted

MAX_VALUE_COUNT, MAX_LOCATION_COUNT = 10, 5
# Outside the training range, these are codes for a missing value, however near they are.
_SENTINELS = (-1, -9, -99, -999, -9999, 999, 9999, 99999)

type Locator = Callable[[int], str]
"""Describes the row with an index, such as "line 12"."""


class Kind(StrEnum):
    UNSEEN = "unseen"
    VARIANT = "variant"
    OUT_OF_RANGE = "out of range"
    MISSING = "missing"


@dataclass(frozen=True)
class Anomaly:
    column: Levels | Quantity
    kind: Kind
    row_count: int
    examples: dict[str, list[str]]
    """The first values, each with its first locations."""

    @property
    def is_severe(self) -> bool:
        """Whether the predictions may be wrong, so that a note is not enough."""
        return self.kind in (Kind.UNSEEN, Kind.OUT_OF_RANGE)

    def merge_rows(self, later: Anomaly) -> Anomaly:
        """Combine with the same anomaly in later rows."""
        examples = {
            value: [*self.examples.get(value, []), *later.examples.get(value, [])]
            for value in list(self.examples | later.examples)[:MAX_VALUE_COUNT]
        }
        examples = {value: each[:MAX_LOCATION_COUNT] for value, each in examples.items()}
        return replace(self, row_count=self.row_count + later.row_count, examples=examples)

    def format_message(self) -> str:
        return f"{self.describe_problem()} {self._get_problem_and_effect()[1]}"

    def describe_problem(self) -> str:
        parts = [f"{value} ({', '.join(each)})" for value, each in self.examples.items()]
        rest = self.row_count - sum(map(len, self.examples.values()))
        examples = ", ".join(parts) + (f" and {rest:,} more" if rest else "")
        problem = self._get_problem_and_effect()[0]
        return (
            f"Column {quoted(self.column.name)} has {problem} in {self.row_count:,} row(s): "
            f"{examples}."
        )

    def _get_problem_and_effect(self) -> tuple[str, str]:
        column = self.column
        if isinstance(column, Quantity):
            if self.kind == Kind.MISSING or column.range is None:
                return "no value", "The training mean is used."
            low, high = (_format_value(limit, column) for limit in column.range)
            problem = f"a value far outside the training range, {low} to {high},"
            return problem, "Those predictions are extrapolations, and their intervals are invalid."
        if self.kind == Kind.VARIANT:
            return "a new spelling of a level", "It is matched ignoring letter case and spacing."
        if column.has_pool:
            problem = "an unseen or rare level" if column.n_redacted else "an unseen level"
            return problem, "It is treated like the rare levels."
        return "an unseen level", "It gets no effect of its own."


def find_anomalies(
    columns: Iterable[Exposure | Quantity | Levels],
    table: Columns,
    locate: Locator = "row {}".format,
) -> Iterator[Anomaly]:
    columns = list(columns)
    names = find_columns([column.name for column in columns], table.names)
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, Levels):
            yield from _check_levels(column, table.series(name), locate)
        elif isinstance(column, Quantity) and column.has_values:
            yield from _check_quantity(column, table.series(name), locate)


def count_unseen(columns: Iterable[Exposure | Quantity | Levels], table: Columns) -> dict[str, int]:
    """Return the number of rows with an unseen level, for each column that has any."""
    anomalies = find_anomalies((each for each in columns if isinstance(each, Levels)), table)
    return {each.column.name: each.row_count for each in anomalies if each.kind == Kind.UNSEEN}


def _check_levels(column: Levels, values: pl.Series, locate: Locator) -> Iterator[Anomaly]:
    codes, labels = as_labels(values)
    match = match_levels(column, labels)

    def format_row(row: int) -> str:
        label = labels[codes[row]]
        return "a missing value" if label is None or label in MISSING else quoted(label)

    yield from _collect_anomaly(column, Kind.UNSEEN, (match.classes < 0)[codes], format_row, locate)
    yield from _collect_anomaly(column, Kind.VARIANT, match.is_variant[codes], format_row, locate)


def _check_quantity(column: Quantity, values: pl.Series, locate: Locator) -> Iterator[Anomaly]:
    floats = as_floats(values, column.spelling, is_date=column.is_date)
    yield from _collect_anomaly(column, Kind.MISSING, np.isnan(floats), lambda _: "missing", locate)
    if column.range is not None:
        low, high = column.range
        # A new sample exceeds the range now and then, but rarely by the range's own width.
        is_far = np.isfinite(floats) & ((floats < 2 * low - high) | (floats > 2 * high - low))
        for code in _SENTINELS:
            if code < 0 <= low or 0 < high < code:
                is_far |= floats == code
        yield from _collect_anomaly(
            column, Kind.OUT_OF_RANGE, is_far, lambda i: _format_value(floats[i], column), locate
        )


def _collect_anomaly(
    column: Levels | Quantity,
    kind: Kind,
    mask: Mask,
    format_row: Callable[[int], str],
    locate: Locator,
) -> Iterator[Anomaly]:
    rows = np.flatnonzero(mask)
    examples: dict[str, list[str]] = {}
    for row in rows[:1000].tolist():
        if (value := format_row(row)) in examples or len(examples) < MAX_VALUE_COUNT:
            locations = examples.setdefault(value, [])
            if len(locations) < MAX_LOCATION_COUNT:
                locations.append(locate(row))
    if rows.size:
        yield Anomaly(column, kind, rows.size, examples)


def _format_value(value: float, column: Quantity) -> str:
    if column.is_date:
        return str(from_days(pl.Series([value])).dt.date().cast(pl.String).item())
    return f"{value:.10g}"
