import json
import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso

from shrinkage import FourierFeatures

DAY = np.arange(1, 601)
HOURS = pd.date_range("2024-03-01", periods=500, freq="h")


def waves(times, periods):
    angles = 2 * np.pi * np.divide.outer(times, periods)
    return np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(times), -1)


def test_columns_are_cos_then_sin_of_each_harmonic_then_the_trend():
    features = FourierFeatures(periods=[29.2199, 8, 4], harmonics=2, trend=2).fit(DAY)
    periods = [29.2199, 14.60995, 8, 4, 2]
    position = np.linspace(-1, 1, 600)
    expected = np.column_stack([waves(DAY, periods), position, (3 * position**2 - 1) / 2])
    assert_allclose(features.transform(DAY), expected, atol=1e-12)
    assert_allclose(features.pair_periods_, periods)
    assert features.trend_columns_.tolist() == [10, 11]
    names = features.get_feature_names_out()[[0, 5, 11]].tolist()
    assert names == ["cos(period=29.22)", "sin(period=8)", "trend(degree=2)"]


def test_the_grid_of_frequencies_gives_the_known_lasso_fit_of_the_star(data_dir):
    star = pd.read_csv(data_dir / "star.csv")
    X = FourierFeatures(frequencies=np.linspace(1 / 600, 0.5, 200)).fit_transform(star[["index"]])
    coefs = Lasso(alpha=0.2592943797404667, tol=1e-12).fit(X, star["value"]).coef_
    assert np.flatnonzero(coefs).tolist() == [26, 27, 32, 33]
    assert_allclose(coefs[coefs != 0], [8.3294, 3.5023, -2.1809, 6.0227], atol=1e-4)


def test_close_periods_get_distinct_names():
    names = FourierFeatures(periods=[86400, 86400.01]).fit(DAY).get_feature_names_out()
    assert names[::2].tolist() == ["cos(period=86400)", "cos(period=86400.01)"]


def test_later_rows_continue_the_training_columns():
    features = FourierFeatures(periods=[7], trend=1).fit(np.arange(11))
    assert_allclose(features.transform([15]), [[*waves([15], [7])[0], 2]])


@pytest.mark.parametrize(
    ("times", "arguments"),
    [
        (DAY, {"frequencies": [0.5]}),
        (DAY + 1_700_000_000, {"frequencies": [0.1], "harmonics": 5}),
        (DAY * 0.1, {"periods": [0.2]}),
        (1958 + DAY / 12, {"periods": [1], "harmonics": 6}),
        (HOURS, {"periods": ["1d"], "harmonics": 12}),
        (pd.date_range("2024-03-01 17:00", periods=999, freq="s"), {"periods": "2s"}),
    ],
)
def test_a_column_that_is_zero_in_exact_arithmetic_is_exactly_zero(times, arguments):
    X = FourierFeatures(**arguments).fit_transform(times)
    assert not X[:, -1].any()
    assert_array_equal(X[1:, -2] * X[:-1, -2], -1)


@pytest.mark.parametrize("start", [1_700_000_000_000_000_001, 1e15])
def test_large_time_stamps_keep_their_precision(start):
    X = FourierFeatures(periods=[7], trend=1).fit_transform(start + DAY)
    assert_allclose(X[:, :2], waves(int(start) % 7 + DAY, [7]), atol=1e-12)
    assert_allclose(X[:, 2], np.linspace(-1, 1, 600), atol=1e-15)


@pytest.mark.parametrize(
    "span",
    ["36h", "1.5 D", "2160min", timedelta(hours=36), np.timedelta64(36, "h"), pd.Timedelta("36h")],
)
def test_spellings_of_a_span_agree(span):
    features = FourierFeatures(periods=[span]).fit(HOURS)
    hours = HOURS.to_numpy().astype("datetime64[h]").astype(int)
    assert_allclose(features.transform(HOURS), waves(hours % 36, [36]), atol=1e-12)
    assert features.get_feature_names_out()[0] == "cos(period=1.5d)"


@pytest.mark.parametrize(
    "times",
    [
        HOURS.to_numpy().astype("datetime64[ns]")[:, None],
        HOURS.to_pydatetime().tolist(),
        pd.Series(HOURS),
        pd.DataFrame({"t": HOURS.tz_localize("UTC").tz_convert("Europe/Paris")}),
        pl.DataFrame({"t": HOURS.to_numpy()}),
    ],
)
def test_containers_of_the_same_instants_agree(times):
    features = FourierFeatures(periods=["1w", "1y"], trend=1)
    assert_array_equal(features.fit_transform(times), clone(features).fit_transform(HOURS))


def test_dates_further_apart_than_nanoseconds_reach():
    features = FourierFeatures(trend=1).fit([date(1000, 1, 1), date(1400, 1, 1)])
    assert_allclose(features.transform(np.array(["2200-01-01"], "datetime64[ns]")), [[5]])


@pytest.mark.parametrize("times", [HOURS, np.arange(500) + 2**60, np.arange(500) / 7])
def test_a_saved_state_rebuilds_an_equal_transformer(times):
    X = pd.DataFrame({"when": times})
    fitted = FourierFeatures(n_cycles=1, harmonics=2, trend=1).fit(X[:400], np.sin(DAY[:400]))
    rebuilt = FourierFeatures.from_dict(json.loads(json.dumps(fitted.to_dict())))
    for other in (rebuilt, clone(rebuilt).fit(X[:400]), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(other.transform(X), fitted.transform(X))
        assert other.to_dict() == fitted.to_dict()


def test_pandas_output_has_the_names():
    frame = FourierFeatures(periods=["1y"]).set_output(transform="pandas").fit_transform(HOURS)
    assert frame.columns.tolist() == ["cos(period=1y)", "sin(period=1y)"]


@pytest.mark.parametrize(
    ("arguments", "X", "message"),
    [
        ({}, DAY, "Give frequencies"),
        ({"periods": [7], "n_cycles": 1}, DAY, "only one of periods and n_cycles"),
        ({"periods": [0]}, DAY, "periods must be positive"),
        ({"frequencies": [np.nan]}, DAY, "frequencies must be positive"),
        ({"periods": [7], "harmonics": 0}, DAY, "harmonics"),
        ({"trend": 1.5}, DAY, "trend"),
        ({"n_cycles": "all"}, DAY, "n_cycles"),
        ({"n_cycles": 1}, DAY, "y is None"),
        ({"periods": [7], "min_period": 2}, DAY, "needs n_cycles"),
        ({"periods": ["7d"]}, DAY, "plain numbers"),
        ({"periods": [12]}, HOURS, "Add a unit"),
        ({"periods": ["1m"]}, HOURS, "not a length of time"),
        ({"frequencies": [1]}, HOURS, "give periods"),
        ({"trend": 1}, np.ones((3, 2)), "one column"),
        ({"trend": 1}, [], "one column"),
        ({"trend": 1}, ["2024-01-01"], "Parse text"),
        ({"trend": 1}, [0, np.inf], "row 1"),
        ({"trend": 1}, pd.to_datetime(["2024-01-01", None]), "row 1"),
    ],
)
def test_bad_input_is_named(arguments, X, message):
    with pytest.raises(ValueError, match=message):
        FourierFeatures(**arguments).fit(X)


def test_transform_refuses_a_different_column():
    features = FourierFeatures(trend=1)
    with pytest.raises(NotFittedError):
        features.transform(DAY)
    features.fit(pd.DataFrame({"day": DAY}))
    with pytest.raises(ValueError, match="fit saw 'day'"):
        features.transform(pd.DataFrame({"price": DAY}))
    with pytest.raises(ValueError, match="must hold numbers"):
        features.transform(HOURS)
