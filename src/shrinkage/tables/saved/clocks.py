"""Where a series ends and how it goes on, which is what a forecast needs to know of its times."""

from datetime import datetime
from typing import Annotated

import msgspec
import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells.dates import MICROSECONDS_A_DAY, holds_dates, regular_step
from shrinkage.tables.cells.spelling import whole_days
from shrinkage.tables.encoding.columns import Plain


class NumberClock(Plain, frozen=True, tag="numbers"):
    """Where a series of plain numbers ends, and how it goes on."""

    last: float
    step: Annotated[float, msgspec.Meta(gt=0)]

    def future(self, count: int) -> pl.Series:
        times = pl.Series(self.last + self.step * np.arange(1, count + 1))
        is_whole = self.last % 1 == self.step % 1 == 0 and abs(times[-1]) < 2**53
        return times.cast(pl.Int64) if is_whole else times


class DateClock(Plain, frozen=True, tag="dates"):
    """Where a series of dates ends, and how it goes on."""

    last: Annotated[datetime, msgspec.Meta(tz=False)]
    step: Annotated[int, msgspec.Meta(gt=0, lt=2**62)]
    unit: Annotated[str, msgspec.Meta(pattern="^(us|d|w|mo)$")]
    month_ends: bool = False

    def future(self, count: int) -> pl.Series:
        days = (
            {"us": 1 / MICROSECONDS_A_DAY, "d": 1, "w": 7, "mo": 30.44}[self.unit]
            * self.step
            * count
        )
        if self.last.year + days / 365 > 9999:
            raise InputError(f"A horizon of {count:,} steps passes the year 9999. Ask for fewer.")
        offsets = (pl.int_range(1, count + 1, eager=True) * self.step).cast(pl.String) + self.unit
        times = pl.repeat(self.last, count, eager=True).dt.offset_by(offsets)
        return whole_days(times.dt.month_end() if self.month_ends else times)


def clock_of(column: pl.Series) -> NumberClock | DateClock:
    """The calendar step of these times if they have one, and otherwise their median step."""
    times = column.unique().sort()
    if not holds_dates(times):
        return NumberClock(float(times[-1]), float(f"{np.median(np.diff(times.to_numpy())):.12g}"))
    ticks = times.dt.epoch("us")
    times = ticks.cast(pl.Datetime("us"))
    if (step := regular_step(times)) is None:
        return DateClock(times[-1], max(int(np.median(np.diff(ticks.to_numpy()))), 1), "us")
    month_ends = step.unit == "mo" and (times == times.dt.month_end()).all()
    return DateClock(times[-1], step.size, step.unit, month_ends)
