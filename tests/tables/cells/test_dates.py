from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from shrinkage.tables.cells.dates import regular_step
from shrinkage.tables.reading import read_table


def days(step):
    return pl.date_range(date(1960, 1, 1), date(1999, 1, 1), step, eager=True)


@pytest.mark.parametrize("step", ["1d", "10d", "1w", "2w", "4w", "1mo", "3mo", "12mo"])
def test_the_step_is_found_despite_gaps_and_shuffling(step):
    assert str(regular_step(days(step).sample(fraction=0.85, shuffle=True, seed=0))) == step


def test_working_days_month_ends_and_a_blank_cell_are_regular():
    every = days("1d")
    assert str(regular_step(every.filter(every.dt.weekday() <= 5))) == "1d"
    assert str(regular_step(days("1mo").dt.month_end())) == "1mo"
    assert str(regular_step(days("1w").scatter(7, None))) == "1w"


@pytest.mark.parametrize("size", [20, 200, 2000])
def test_scattered_dates_are_not_a_series(size):
    assert regular_step(days("1d").sample(size, seed=1)) is None


def test_shared_days_and_numbers_are_not_a_series():
    assert regular_step(pl.concat([days("1d")] * 2)) is None
    hours = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 1, 9), "1h", eager=True)
    assert regular_step(hours) is None
    assert regular_step(pl.Series(np.arange(50))) is None


@pytest.mark.parametrize(
    ("file", "name", "step"),
    [("co2_weekly.csv", "date", "1w"), ("sunspots_monthly.csv", "month", "1mo")],
)
def test_real_series_have_their_published_steps(data_dir, file, name, step):
    found = read_table(data_dir / file).time_columns()
    assert {name: str(step) for name, step in found.items()} == {name: step}
