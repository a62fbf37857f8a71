"""Dates written as text, and whether a column of dates is the clock of a regular series."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from shrinkage.errors import InputError

MICROSECONDS_A_DAY = 86400e6
SERIAL = "serial"
"""The format of a spreadsheet's day numbers, which count from 1899-12-30."""

_WITH_YEAR = (
    *("%d/%m/{}", "%m/%d/{}", "%d-%m-{}", "%m-%d-{}", "%d.%m.{}"),
    *("%d %B {}", "%d-%B-{}", "%d%B{}", "%B %d, {}", "%A, %B %d, {}", "%A, %d %B {}"),
    "%B-{}",
)
FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%Y-%B", "%y-%m-%d"),
    *(layout.format(year) for year in ("%Y", "%y") for layout in _WITH_YEAR),
    "%B %d %Y",  # With a short year, this would read Jan 2024 as 20 January 2024.
)
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONED_CLOCKS = (" %H:%M:%S%.f%#z", " %H:%M%#z")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
DATE_LIKE = rf"(?i)^[0-9]{{1,4}}[-/.][0-9]|({_MONTH}).*[0-9]{{2}}|^[0-9]{{4}}[- ]?(q|{_MONTH})"


def holds_dates(column: pl.Series) -> bool:
    """Whether the column's type is a date, with or without a time."""
    return column.dtype in (pl.Date, pl.Datetime)


def from_days(days: pl.Series) -> pl.Series:
    """The times that lie so many days after the start of 1970."""
    return (days * MICROSECONDS_A_DAY).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def check_format(date_format: str) -> None:
    """Refuse a format that cannot read a date that it wrote."""
    example = pl.Series([datetime(2001, 2, 3, tzinfo=UTC)])
    try:
        is_valid = not _parse(example.dt.strftime(date_format), date_format).has_nulls()
    except pl.exceptions.PolarsError:
        is_valid = False
    if not is_valid:
        raise InputError(f"{date_format!r} is not a date format. Give one such as %d/%m/%Y.")


def likely_formats(text: pl.Series) -> list[str]:
    """The formats that read some of an even sample of the values, if most look like dates."""
    sample = text.gather_every(len(text) // 100 + 1)
    if 2 * sample.str.contains(DATE_LIKE).sum() < len(sample):
        return []
    days = _regular(sample.str.replace(r"[T ]\s*[0-9]{1,2}:[0-9]{2}.*$", ""))
    readings = days.to_frame("day").select(_times(pl.col("day"), f).alias(f) for f in FORMATS)
    return [times.name for times in readings if times.count()]


def parse_dates(text: pl.Series, date_format: str) -> pl.Series:
    """Times, with null for what does not fit. A clock time may follow; zones become UTC."""
    if date_format == SERIAL:
        return from_days(text.cast(pl.Float64, strict=False) - 25569)
    times = _parse(text, date_format)
    if times.null_count() > text.null_count() and date_format in FORMATS:
        written = text.filter(times.is_null()).drop_nulls().unique()
        regular, found = _regular(written), times.clear(len(written))
        for clock in _CLOCKS + _ZONED_CLOCKS:
            if len(unread := found.is_null().arg_true()):
                found = found.scatter(unread, _parse(regular.gather(unread), date_format + clock))
        times = times.fill_null(text.replace_strict(written, found, default=None))
    return times


def _regular(text: pl.Series) -> pl.Series:
    """Remove the flourishes that formats cannot express: 1st, Sept, 2024Q3, the T of ISO 8601."""
    text = text.str.replace(r"([0-9])T([0-9])", "$1 $2").str.replace(r" UTC$", "Z")
    text = text.str.replace(r"([0-9])(?:st|nd|rd|th)\b", "$1").str.replace(r"\bSept\b", "Sep")
    if text.str.contains("Q", literal=True).any():
        for quarter in range(4):
            pattern = rf"^([0-9]{{4}})[- ]?Q{quarter + 1}$"
            text = text.str.replace(pattern, f"$1-{3 * quarter + 1:02}")
    return text


def _parse(text: pl.Series, date_format: str) -> pl.Series:
    return (
        text.to_frame("text")
        .select(_times(pl.col("text"), date_format))
        .to_series()
        .alias(text.name)
    )


def _times(text: pl.Expr, date_format: str) -> pl.Expr:
    times = text.str.to_datetime(date_format, time_unit="us", strict=False)
    times = times.dt.replace_time_zone(None)
    # %Y takes any digits, and would read 1/2/24 as the year 24.
    return pl.when(times.dt.year().is_between(1000, 9999)).then(times)


class Step(NamedTuple):
    """The interval between the rows of a series. As text, it is a Polars duration: ``3mo``."""

    size: int
    unit: Literal["d", "w", "mo"]

    def __str__(self) -> str:
        return f"{self.size}{self.unit}"


def regular_step(column: pl.Series) -> Step | None:
    """The step of a date column that gives each row its own day, week or month, or else None.

    Rows may come in any order. Gaps are allowed while most neighbours are one step apart, which
    tells a series from scattered dates, such as birthdays, that merely happen to differ. Up to a
    tenth of the dates may be missing: a blank cell must not hide that the table is a series.
    """
    if column.dtype not in (pl.Date, pl.Datetime) or column.null_count() > len(column) / 10:
        return None
    dates = column.drop_nulls().dt.date().sort().to_numpy()
    if len(dates) < 3:
        return None
    days = dates.astype(np.int64)
    calendars: dict[Literal["d", "w", "mo"], np.ndarray] = {
        "mo": dates.astype("datetime64[M]").astype(np.int64),
        "w": (days + 3) // 7,  # Weeks start on Monday, and day 0 is a Thursday.
        "d": days,
    }
    best, best_share = None, 0.5
    for unit, ticks in calendars.items():
        steps = np.diff(ticks)
        size = int(steps.min())
        share = float(np.mean(steps == size))
        if size > 0 and share > best_share:
            best, best_share = Step(size, unit), share
    return best
