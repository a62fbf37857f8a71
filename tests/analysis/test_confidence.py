import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import simulations
from shrinkage import (
    GLM,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    confidence_intervals,
)

X, y, _ = simulations.World(40, 4, 2).draw(0)
WIDE, WIDE_Y, WIDE_TRUTH = simulations.World(60, 100, 3).draw(0)


def test_one_feature_agrees_with_scipy():
    result = confidence_intervals(LinearRegression(), X[:, :1], y, level=0.9)
    line = stats.linregress(X[:, 0], y)
    assert_allclose([result.std_error[0], result.p_value[0]], [line.stderr, line.pvalue])
    limits = stats.t.interval(0.9, 38, line.slope, line.stderr)
    assert_allclose([result.lower[0], result.upper[0]], limits)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_standard_errors_follow_the_textbook(form, intercept):
    weights = np.arange(40.0) % 4
    design = np.column_stack([X, np.ones((40, int(intercept)))])
    inverse = np.linalg.inv(design.T * weights @ design)
    coef = inverse @ design.T @ (weights * y)
    variance = weights @ (y - design @ coef) ** 2 / (30 - len(coef))
    model = LinearRegression(fit_intercept=intercept)
    result = confidence_intervals(model, form(X), y, sample_weight=weights)
    assert_allclose(result.estimate, coef[:4])
    assert_allclose(result.std_error, np.sqrt(variance * inverse.diagonal()[:4]))


def test_adjusted_p_values_are_holms():
    result = confidence_intervals(LinearRegression(), X, y)
    ranked = np.sort(result.p_value)
    expected = [min(1, max(ranked[: k + 1] * [4, 3, 2, 1][: k + 1])) for k in range(4)]
    assert_allclose(result.p_adjusted[result.p_value.argsort()], expected)


@pytest.mark.parametrize("estimator", [Ridge(100), Lasso(0.5)])
def test_with_rows_to_spare_removing_the_bias_gives_least_squares(estimator):
    expected = confidence_intervals(LinearRegression(), X, y).to_frame()
    assert_allclose(confidence_intervals(estimator, X, y).to_frame(), expected)


@pytest.mark.parametrize(("table", "target"), [(X, y), (WIDE, WIDE_Y)], ids=["tall", "wide"])
def test_duplicate_and_constant_columns_get_endless_intervals(table, target):
    table = np.column_stack([table, -2 * table[:, 0], np.ones(target.size)])
    result = confidence_intervals(LassoCV(), table, target)
    p = table.shape[1]
    assert np.flatnonzero(np.isinf(result.std_error)).tolist() == [0, p - 2, p - 1]
    assert result.p_value[0] == 1
    assert not result.to_frame().isna().any(axis=None)


def test_debiased_intervals_find_the_true_features_whatever_the_units():
    units, model = np.geomspace(1e-3, 1e3, 100), LassoCV(standardize=True)
    plain = confidence_intervals(model, WIDE, WIDE_Y)
    scaled = confidence_intervals(model, sp.csc_array(WIDE * units + units), 10 * WIDE_Y)
    assert set(plain.p_value.argsort()[:3]) == set(np.flatnonzero(WIDE_TRUTH))
    assert_allclose(scaled.upper * units / 10, plain.upper, atol=1e-6)


@pytest.mark.parametrize("case", ["Lasso", "Ridge"])
def test_95_percent_intervals_cover_92_to_98_with_more_features_than_rows(case):
    coverage = simulations.average(simulations.confidence, case, 10)
    assert 0.92 <= coverage["All features"] <= 0.98
    assert coverage["True features"] >= 0.85  # Of only fifty intervals.


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"level": 1}, "level"),
        ({"level": 95}, "level"),
        ({"estimator": LogisticRegression(), "y": y > 0}, "least squares"),
        ({"estimator": Lasso(positive=True)}, "positive"),
        ({"estimator": Lasso(bounds=(-1, 1))}, "bounds"),
        ({"estimator": GLM(offset=0)}, "offset"),
        ({"y": X[:, :2]}, "y has 2 columns"),
        ({"X": WIDE, "y": WIDE_Y}, "Pass LassoCV"),
        ({"estimator": Lasso(), "X": WIDE[:5], "y": y[:5]}, "at least 10 rows"),
        ({"estimator": Lasso(), "X": sp.eye_array(40, 10**6)}, "at most"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        confidence_intervals(**{"estimator": LinearRegression(), "X": X, "y": y} | arguments)
