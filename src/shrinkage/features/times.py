"""Read a column of numbers or dates, and lengths of time, without losing digits.

Dates are counted in days from 1970-01-01 UTC.
"""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array

ONE_DAY = np.timedelta64(1, "D")
YEAR = 365.2425
DAYS_IN = {
    "y": YEAR,
    "mo": YEAR / 12,
    "w": 7.0,
    "d": 1.0,
    "h": 1 / 24,
    "min": 1 / 1440,
    "s": 1 / 86_400,
    "ms": 1 / 86_400_000,
}

Span = float | str | timedelta | np.timedelta64


@dataclass(frozen=True)
class Times:
    """Times as `whole + fraction`: one float cannot hold a time stamp in nanoseconds."""

    whole: NDArray[Any]
    fraction: Array
    round_off: Array  # how far each time may lie from the one that was meant
    are_dates: bool
    name: str | None

    def since(self, origin: int) -> Array:
        return (self.whole - origin) + self.fraction


def read_times(X: Any) -> Times:
    """Read the only column of an array or frame, or a series."""
    values, name = _only_column(X)
    if values.dtype == object and all(isinstance(value, date) for value in values):
        values = values.astype("datetime64[us]")
    elif values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind not in "iufM":
        raise InputError(
            "X must hold numbers or dates, with none missing, but its first value is "
            f"{values[:1].tolist()[0]!r} ({values.dtype}). Parse text as dates first."
        )
    if not np.isfinite(values).all():
        row = np.argmin(np.isfinite(values))
        raise InputError(f"X has a missing or infinite time in row {row}. Drop or fill that row.")

    zeros = np.zeros(len(values))
    if values.dtype.kind == "M":
        days = values.astype("datetime64[D]")
        return Times(days.astype(np.int64), (values - days) / ONE_DAY, zeros, True, name)
    if values.dtype.kind == "f":
        whole = np.trunc(values, dtype=float)
        round_off = np.where(values == whole, zeros, np.spacing(np.abs(values)))
        return Times(whole, values - whole, round_off, False, name)
    return Times(values.astype(np.int64), zeros, zeros, False, name)


def _only_column(X: Any) -> tuple[NDArray[Any], str | None]:
    if not isinstance(X, np.ndarray):
        X = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(X, nw.DataFrame) and X.shape[1] == 1:
        X = X[:, 0]
    name = X.name if isinstance(X, nw.Series) and isinstance(X.name, str) else None
    values = X.to_numpy() if isinstance(X, nw.Series) else np.asarray(X)
    if values.ndim == 0 or values.size == 0 or values.shape[1:] not in ((), (1,)):
        raise InputError(
            f"X must be one column of times, but has shape {values.shape}. "
            "Select the time column, or use a ColumnTransformer."
        )
    return values.ravel(), name or None


def read_span(span: Span, argument: str, for_dates: bool) -> float:
    """A positive length of time, in days for dates and otherwise in the column's own unit."""
    if isinstance(span, timedelta):
        length, has_unit = span / timedelta(days=1), True
    elif isinstance(span, np.timedelta64):
        unit = {"Y": "y", "M": "mo"}.get(np.datetime_data(span.dtype)[0])
        length = span.astype(float) * DAYS_IN[unit] if unit else span / ONE_DAY
        has_unit = True
    elif isinstance(span, Real):
        length, has_unit = float(span), False
    else:
        pattern = rf"(\d+\.?\d*|\.\d+)(e[-+]?\d+)? *({'|'.join(DAYS_IN)})?"
        match = re.fullmatch(pattern, str(span).strip().lower())
        if match is None:
            raise InputError(
                f"{argument} has {span!r}, which is not a length of time. "
                f"Write a number or, for dates, a number and one of {', '.join(DAYS_IN)}."
            )
        length = float(match[1] + (match[2] or "")) * DAYS_IN.get(match[3], 1.0)
        has_unit = match[3] is not None

    if not 0 < length < np.inf:
        raise InputError(f"{argument} must be positive and finite, but has {span!r}.")
    if for_dates and not has_unit:
        raise InputError(
            f"{argument} has {span!r}, but the times are dates. Add a unit, as in '7d' or '1y'."
        )
    if has_unit and not for_dates:
        raise InputError(
            f"{argument} has {span!r}, but the times are plain numbers. "
            "Give it as a number, in the unit of the times."
        )
    return float(length)
