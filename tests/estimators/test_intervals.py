import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import TimeSeriesSplit, cross_val_predict

from benchmarks import simulations
from shrinkage import GLMCV, Lasso, LassoCV, Ridge, RidgeCV

X, y, _ = simulations.World(99, 5, 2).draw(0)


def half_widths(model, level=0.9):
    limits = model.predict_interval(X, level)
    assert_allclose(limits.mean(axis=1), model.predict(X), atol=1e-12)
    return np.diff(limits)[:, 0] / 2


def test_few_rows_give_the_conformal_quantile_of_the_held_out_errors():
    model = LassoCV().fit(X, y)
    errors = np.sort(np.abs(y - cross_val_predict(Lasso(model.alpha_), X, y)))
    for level, rank in [(0.5, 50), (0.9, 90), (0.99, 99)]:
        assert_allclose(half_widths(model, level), errors[rank - 1])


def test_time_splits_use_forward_errors_alone():
    splits = TimeSeriesSplit(3, test_size=13)
    model = RidgeCV(cv=splits).fit(X, y)
    errors = [
        y[test] - Ridge(model.alpha_).fit(X[train], y[train]).predict(X[test])
        for train, test in splits.split(X)
    ]
    assert_allclose(half_widths(model), np.sort(np.abs(errors), axis=None)[35])


def test_rows_of_zero_weight_do_not_widen_intervals():
    spoilt, weights = np.where(np.arange(99) < 20, 1e6, y), np.arange(99) >= 20
    expected = half_widths(RidgeCV([1.0]).fit(X[20:], y[20:]))
    assert_allclose(half_widths(RidgeCV([1.0]).fit(X, spoilt, weights)), expected)


@pytest.mark.parametrize(
    "case",
    ["Ridge, 200 × 20", "Lasso, 40 × 10", "Heavy-tailed errors", "Serial errors, forward splits"],
)
def test_90_percent_intervals_cover_88_to_94(case):
    assert 0.88 <= simulations.average(simulations.prediction, case, 40)["All rows"] <= 0.94


def test_intervals_widen_where_the_errors_do():
    case = "Errors that grow with y, 1,000 × 20"
    assert simulations.average(simulations.prediction, case, 20).between(0.87, 0.94).all()


def test_the_dearest_houses_are_covered_too(data_dir):
    coverage = simulations.ames(data_dir)
    assert coverage.loc["predict_interval"].between(0.87, 0.94).all()
    assert coverage.loc["A band of constant width", "Highest tenth"] < 0.7


def test_what_intervals_need_stays_small():
    model = RidgeCV().fit(*simulations.World(100_000, 5).draw(0)[:2])
    assert len(pickle.dumps(model.calibration())) < 10_000
    saved = pickle.dumps(model)
    assert len(saved) < 200_000
    assert_array_equal(pickle.loads(saved).predict_interval(X), model.predict_interval(X))


def test_a_refit_forgets_the_old_errors():
    model = RidgeCV([1.0]).fit(X, y)
    before = half_widths(model)
    assert_allclose(half_widths(model.fit(X, 10 * y)), 10 * before)


@pytest.mark.parametrize("level", [0, 1, 90, "high", np.nan, 0.999])
def test_a_level_that_is_bad_or_beyond_the_data_is_named(level):
    with pytest.raises(ValueError, match="level"):
        RidgeCV().fit(X, y).predict_interval(X, level)


def test_models_with_no_intervals_say_why():
    with pytest.raises(NotFittedError):
        RidgeCV().predict_interval(X)
    with pytest.raises(ValueError, match="one target"):
        RidgeCV().fit(X, X[:, :2]).predict_interval(X)
    with pytest.raises(ValueError, match="family='gamma'"):
        GLMCV(family="gamma", alphas=[0.1], cv=2).fit(X, np.exp(y)).predict_interval(X)
