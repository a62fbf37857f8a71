import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from shrinkage import FourierFeatures
from shrinkage.features.periodogram import Periodogram

T = np.arange(300)
NOISE = np.random.default_rng(0).standard_normal(300)


def wave(period, times=T):
    return np.sin(2 * np.pi * times / period + 1)


def periods(times, y, sample_weight=None, n_cycles="auto", **arguments):
    return FourierFeatures(n_cycles=n_cycles, **arguments).fit(times, y, sample_weight).periods_


def test_the_periodogram_is_the_variance_that_a_weighted_fit_explains():
    rng = np.random.default_rng(1)
    times, weights = rng.uniform(size=300), rng.dirichlet(np.ones(300))
    y = NOISE - weights @ NOISE
    periodogram = Periodogram(times, weights, highest=400)
    power = periodogram(y)
    for k in (10, 333, len(power) - 1):
        angles = 2 * np.pi * periodogram.frequencies[k] * times
        X = np.column_stack([np.cos(angles), np.sin(angles)])
        explained = LinearRegression().fit(X, y, weights).score(X, y, weights) * (weights @ y**2)
        assert power[k] == pytest.approx(explained, rel=3e-3)


@pytest.mark.parametrize("n_cycles", [2, "auto"])
def test_the_star_has_periods_of_29_and_24_days_that_forecast_it(data_dir, n_cycles):
    star = pd.read_csv(data_dir / "star.csv")
    X, y = star[["index"]], star["value"]
    assert_allclose(periods(X, y, n_cycles=n_cycles)[:2], [29, 24], atol=0.005)
    model = make_pipeline(FourierFeatures(n_cycles=n_cycles), LinearRegression())
    assert cross_val_score(model, X, y, cv=TimeSeriesSplit()).min() > 0.99


@pytest.mark.parametrize("n_cycles", [1, "auto"])
@pytest.mark.parametrize("power", [0, -2])
def test_the_light_curve_has_its_published_period(data_dir, n_cycles, power):
    curve = pd.read_csv(data_dir / "lightcurve_11375941.csv")
    days = periods(curve["t"], curve["mag"], curve["magerr"] ** power, n_cycles, min_period=1 / 24)
    assert 24 * days[0] == pytest.approx(2.58014, abs=5e-5)


@pytest.mark.parametrize("n_cycles", [1, "auto"])
def test_sunspots_repeat_every_eleven_years(data_dir, n_cycles):
    spots = pd.read_csv(data_dir / "sunspots_monthly.csv", parse_dates=["month"])
    days = periods(spots[["month"]], spots["sunspots"], n_cycles=n_cycles)
    assert days[0] / 365.25 == pytest.approx(11, abs=0.05)


def test_a_curved_trend_and_gaps_do_not_hide_the_seasons(data_dir):
    co2 = pd.read_csv(data_dir / "co2_weekly.csv", parse_dates=["date"]).dropna()
    assert_allclose(periods(co2[["date"]], co2["co2"], n_cycles=2), [365.24, 182.62], rtol=1e-3)


@pytest.mark.parametrize("memory", [0, -0.6, 0.7, 1])
def test_noise_rarely_has_cycles(memory):
    noise = lfilter([1], [1, -memory], np.random.default_rng(2).standard_normal((200, 300)))
    assert np.mean([len(periods(T, y)) > 0 for y in noise]) <= 0.03


@pytest.mark.parametrize("y", [np.full(300, 0.1), 1e6 + T / 7, (T > 100) + NOISE / 20])
def test_a_constant_a_line_and_a_step_have_no_cycles(y):
    assert periods(T, y).size == 0


def test_noiseless_periods_are_exact_however_unequal_their_strength():
    y = wave(6.3) + 1e-3 * wave(18.85) + T
    assert_allclose(periods(T, y), [6.3, 18.85], rtol=1e-8)


def test_a_weak_cycle_is_found_under_a_strong_random_walk():
    assert_allclose(periods(T, NOISE.cumsum() + wave(7)), [7], rtol=0.01)


@pytest.mark.parametrize("day", ["MS", "ME"])
@pytest.mark.parametrize("count", [36, 120])
def test_months_of_unequal_length_do_not_hide_the_year(day, count):
    months = pd.DataFrame({"month": pd.date_range("2019", periods=count, freq=day)})
    for shift in range(12):
        y = T[:count] + 10 * wave(12, T[:count] + shift) + NOISE[:count]
        assert_allclose(periods(months, y), [365.25], rtol=0.02)


def test_a_period_longer_than_half_the_span_is_trend():
    assert_allclose(periods(T, 20 * wave(220) + wave(11), n_cycles=1), [11], rtol=1e-3)


def test_an_alternating_series_has_a_period_of_two_even_if_shorter_ones_are_allowed():
    assert_allclose(periods(T, T % 2 + NOISE / 5, min_period=0.1), [2], rtol=1e-12)


def test_harmonics_of_a_cycle_do_not_count_as_cycles():
    y = 3 * wave(20) + 4 * wave(10) + wave(7) + NOISE / 10
    assert_allclose(periods(T, y, n_cycles=2, harmonics=2), [20, 7], rtol=2e-3)


def test_integer_weights_equal_repeated_rows_in_any_order():
    rng = np.random.default_rng(3)
    counts, y = rng.integers(3, size=300), wave(9.1) + NOISE
    rows = rng.permutation(T.repeat(counts))
    weighted = FourierFeatures(n_cycles=2, trend=1).fit(T, y, counts)
    repeated = FourierFeatures(n_cycles=2, trend=1).fit(T[rows], y[rows])
    assert_allclose(weighted.transform(T), repeated.transform(T), atol=1e-8)


def test_units_and_origins_change_only_the_units_of_the_periods():
    y = wave(9.1) + NOISE
    assert_allclose(periods(1000 * T + 2**60, 1e-9 * y + 1e-3), 1000 * periods(T, y), rtol=1e-8)


@pytest.mark.parametrize(
    ("times", "y", "arguments", "message"),
    [
        (np.exp(NOISE), NOISE, {}, "Give min_period"),
        (np.exp(NOISE), NOISE, {"min_period": 1e-9}, "longer min_period"),
        (T, NOISE, {"min_period": 200, "n_cycles": 1}, "room for only 0"),
        (T[:3], NOISE[:3], {"n_cycles": 1}, "room for only 0"),
        (T, NOISE[:5], {}, "300 and 5"),
        (T, np.where(T == 4, np.nan, NOISE), {}, "row 4"),
        (T, NOISE, {"sample_weight": NOISE}, "sample_weight"),
    ],
)
def test_a_search_that_cannot_be_made_says_why(times, y, arguments, message):
    with pytest.raises(ValueError, match=message):
        periods(times, y, **arguments)
