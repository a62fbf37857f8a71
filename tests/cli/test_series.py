from datetime import date
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.commands import fit, predict, refusal, saved

NOISE = np.random.default_rng(0).normal(0, 0.5, 210)
DAYS = pl.date_range(date(2023, 1, 1), date(2023, 7, 29), eager=True)


def weekly(steps):
    return 50 + 0.1 * steps + 5 * np.sin(2 * np.pi * steps / 7)


SALES = pl.DataFrame({"day": DAYS, "y": weekly(np.arange(210)) + NOISE})


def test_the_star_has_periods_of_29_and_24_days():
    result = fit(files("shrinkage.datasets") / "star.csv", "--time", "index", target="value")
    assert np.round(result["periods"][:2], 2).tolist() == [29.0, 24.0]
    assert [each["name"] for each in result["findings"][:2]] == ["cycle of 29.00", "cycle of 24.00"]
    assert result["held_out"]["r2"] > 0.99


def test_a_table_of_days_is_a_series_whatever_its_order_and_gaps(tmp_path):
    gappy = SALES.filter(np.arange(210) % 17 != 5)
    result = fit(saved(gappy.sample(fraction=1, shuffle=True, seed=0), tmp_path / "a.csv"))
    assert result == fit(saved(gappy, tmp_path / "b.csv"))
    assert result["time"] == "day"
    assert result["periods"] == [pytest.approx(7, abs=0.01)]


def test_a_horizon_continues_the_calendar_and_the_pattern(tmp_path):
    fit(saved(SALES, tmp_path / "t.csv"), "--save", tmp_path / "m.json")
    forecast = predict(tmp_path / "m.json", "--horizon", 14, "--interval", 0.9)
    assert forecast.columns == ["day", "prediction", "lower", "upper"]
    assert (forecast["day"][0], forecast["day"][-1]) == (date(2023, 7, 30), date(2023, 8, 12))
    assert_allclose(forecast["prediction"], weekly(np.arange(210, 224)), atol=0.5)
    again = predict(tmp_path / "m.json", saved(forecast[["day"]], tmp_path / "days.csv"))
    assert_allclose(again["prediction"], forecast["prediction"])


def test_month_ends_are_followed_by_month_ends(tmp_path):
    rng = np.random.default_rng(1)
    ends = pl.date_range(date(2020, 1, 1), date(2023, 12, 1), "1mo", eager=True).dt.month_end()
    table = saved({"month": ends, "y": np.arange(48) + rng.normal(size=48)}, tmp_path / "t.csv")
    fit(table, "--save", tmp_path / "m.json")
    expected = [date(2024, 1, 31), date(2024, 2, 29), date(2024, 3, 31)]
    assert predict(tmp_path / "m.json", "--horizon", 3)["month"].to_list() == expected


def test_other_predictors_stop_a_horizon_and_an_unasked_search(tmp_path):
    rng = np.random.default_rng(1)
    table = saved(SALES.with_columns(price=rng.normal(size=210)), tmp_path / "t.csv")
    unasked = fit(table, "--save", tmp_path / "m.json")
    assert unasked["periods"] == []
    assert any("Give --period or --cycles" in note for note in unasked["notes"])
    assert "'price'" in refusal("predict", tmp_path / "m.json", "--horizon", 3)
    assert fit(table, "--cycles", 1)["periods"] == [pytest.approx(7, abs=0.01)]


def test_a_period_of_dates_needs_its_unit(tmp_path):
    table = saved(SALES, tmp_path / "t.csv")
    names = [each["name"] for each in fit(table, "--period", "1w")["findings"]]
    assert "cycle of 7 days" in names
    assert "--period has '7'" in refusal("fit", table, "--target", "y", "--period", 7)


def test_a_spreadsheets_day_numbers_are_dates_or_are_pointed_out(tmp_path):
    numbers = SALES.with_columns(day=44927 + np.arange(210))
    expected = fit(saved(SALES, tmp_path / "dates.csv"), "--save", tmp_path / "m.json")
    named = fit(saved(numbers.rename({"day": "SaleDate"}), tmp_path / "a.csv"))
    assert named["coefficients"] == pytest.approx(expected["coefficients"])
    unnamed = fit(saved(numbers.rename({"day": "sold"}), tmp_path / "b.csv"))
    assert "name it with --time" in unnamed["notes"][0]
    spelled = SALES.with_columns(pl.col("day").dt.strftime("%d %b %Y"))
    for frame in (numbers, spelled):
        found = predict(tmp_path / "m.json", saved(frame, tmp_path / "new.csv"))
        assert_allclose(found, predict(tmp_path / "m.json", tmp_path / "dates.csv"))


@pytest.mark.parametrize("pattern", [[5, 0, 1, 2, -3], [3, -2, -2, 3, -2], [2, -3, 0, 3, -2]])
def test_a_pattern_of_business_days_is_one_cycle_of_a_week(tmp_path, pattern):
    days = DAYS.filter(DAYS.dt.weekday() <= 5)
    y = np.take(pattern, days.dt.weekday() - 1) + np.random.default_rng(0).normal(0, 0.3, len(days))
    cycle, *others = fit(saved({"day": days, "y": y}, tmp_path / "t.csv"))["findings"]
    assert cycle["name"] == "cycle of 7 days"
    assert float(cycle["effect"].split()[0]) == pytest.approx(np.ptp(pattern), abs=0.5)
    assert {each["name"] for each in others} <= {"trend"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--period 1d", "too short for these times, whose step in days is 1."),
        ("--period 1e9d", "cannot be told from a trend"),
        ("--trend 30", "--trend must be from 0 to 10"),
    ],
)
def test_a_shape_that_the_times_cannot_show_is_refused(tmp_path, options, cause):
    table = saved(SALES, tmp_path / "t.csv")
    assert cause in refusal("fit", table, "--target", "y", *options.split())


def test_a_cycle_may_last_two_months_of_a_monthly_series(tmp_path):
    months = pl.date_range(date(2020, 1, 1), date(2023, 12, 1), "1mo", eager=True)
    table = saved(
        {"month": months, "y": np.arange(48) % 2 * 3 + np.arange(48) / 50}, tmp_path / "t.csv"
    )
    assert fit(table, "--period", "2mo")["held_out"]["r2"] > 0.9
