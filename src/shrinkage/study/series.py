"""The order of a series' rows, and which cycles and trend to fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.features.cycles import grid_step
from shrinkage.features.fourier import FourierFeatures
from shrinkage.features.times import read_span, read_times
from shrinkage.study.request import Request
from shrinkage.study.target import Target
from shrinkage.tables.cells.dates import holds_dates
from shrinkage.tables.names import quoted
from shrinkage.tables.reading.table import Table

# Just under two, since months differ in length.
_FEWEST_STEPS = 1.95
_MOST_SPANS = 4


def in_time_order(table: Table, name: str) -> Table:
    times = table.frame[name]
    if not (holds_dates(times) or times.dtype.is_numeric()):
        raise InputError(
            f"--time needs dates or numbers, but {quoted(name)} has {quoted(str(times[0]))} on "
            f"{table.where(0)}. If those are dates, give their --date-format."
        )
    order = np.argsort(times.to_physical().to_numpy(), kind="stable")
    return table if times.is_sorted() else table.take(pl.Series(order))


def fourier_for(
    table: Table, request: Request, target: Target, is_alone: bool, notes: list[str]
) -> FourierFeatures | None:
    """The transformer for the time column. A table with nothing else gets cycles unasked."""
    if request.time is None:
        if request.asks_for_cycles or request.trend:
            raise InputError("Cycles and trends need a time column. Name it with --time.")
        return None
    trend = 1 if request.trend is None else request.trend
    trend_only = FourierFeatures(trend=trend) if trend else None
    shape: dict[str, Any] = {"harmonics": request.harmonics or 1, "trend": trend}
    if request.periods:
        _require_visible(request.periods, table.frame[request.time])
        return FourierFeatures(periods=list(request.periods), **shape)
    if request.cycles == 0:
        return trend_only
    if not (request.asks_for_cycles or is_alone):
        notes.append("No cycles were searched for. Give --period or --cycles if there are seasons.")
        return trend_only
    search = FourierFeatures(
        n_cycles=request.cycles or "auto", min_period=request.min_period, **shape
    )
    if len(target.classes) > 2:
        if request.asks_for_cycles:
            raise InputError("Cycles cannot be searched for in classes. Give them with --period.")
        return trend_only
    if not request.asks_for_cycles:
        try:
            search.fit(table.frame[request.time], np.zeros(table.frame.height))
        except InputError as error:
            notes.append(f"No cycles were searched for. {in_options(error)}")
            return trend_only
    return search


def _require_visible(periods: Sequence[str], column: pl.Series) -> None:
    """Refuse cycles that these times cannot show, since they would pass for something else."""
    times = read_times(column)
    elapsed = np.unique(times.since(int(times.whole.min())))
    elapsed -= elapsed[0]
    step, unit = grid_step(elapsed) or 0.0, " in days" * times.are_dates
    for text in periods:
        period = read_span(text, "--period", times.are_dates)
        if period < _FEWEST_STEPS * step:
            raise InputError(
                f"--period {text} is too short for these times, whose step{unit} is {step:.4g}. A "
                "cycle must last two steps or more."
            )
        if period > _MOST_SPANS * elapsed[-1]:
            raise InputError(
                f"--period {text} is over {_MOST_SPANS} times the length of the series, so it "
                "cannot be told from a trend. Use --trend."
            )


def in_options(error: ValueError) -> str:
    """A message from `FourierFeatures`, in the words of the command line."""
    message = str(error).replace(", or use n_cycles='auto'", "")
    return message.replace("min_period", "--min-period").replace("n_cycles", "--cycles")
