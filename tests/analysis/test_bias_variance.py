import numpy as np
import pytest
from numpy.testing import assert_allclose

from shrinkage import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    bias_variance,
    bootstrap,
)

TRUTH = np.array([1.0, -2.0, 0.0])
X = np.random.default_rng(0).normal(size=(50, 3))
y = X @ TRUTH + np.random.default_rng(1).normal(size=50)


@pytest.mark.parametrize("model", [Ridge, Lasso])
@pytest.mark.parametrize("method", ["pairs", "block"])
def test_each_alpha_agrees_with_a_bootstrap_at_that_alpha(model, method):
    alphas, settings = [0.1, 1.0, 0.01], {"n_resamples": 30, "method": method, "random_state": 0}
    result = bias_variance(model(), X, y, alphas, **settings)
    reference = LinearRegression().fit(X, y).coef_
    for i, alpha in enumerate(alphas):
        resamples = bootstrap(model(alpha), X, y, **settings)
        assert_allclose(result.variance[i], resamples.variance.sum())
        assert_allclose(result.squared_bias[i], ((resamples.mean - reference) ** 2).sum())
        assert_allclose(result.total[i], ((resamples.coefs - reference) ** 2).sum(axis=1).mean())
    assert "against least squares" in repr(result)


def test_ridge_has_its_textbook_bias_and_variance_about_the_truth():
    result = bias_variance(Ridge(), X, y, [20], 1000, true_coef=TRUTH, random_state=0)
    centred, errors = X - X.mean(axis=0), y - X @ TRUTH
    solver = np.linalg.solve(centred.T @ centred + 20 * np.eye(3), centred.T)
    assert_allclose(result.squared_bias, ((solver @ X @ TRUTH - TRUTH) ** 2).sum(), rtol=0.05)
    variance = (solver**2 @ (errors - errors.mean()) ** 2).sum() * 50 / 49
    assert_allclose(result.variance, variance, rtol=0.08)
    assert "against the true coefficients" in repr(result)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"alphas": 0}, "alphas"),
        ({"alphas": [-1]}, "alphas"),
        ({"true_coef": [1, 2]}, "true_coef"),
        ({"true_coef": [1, 2, np.nan]}, "true_coef"),
        ({"X": np.eye(50)}, "Pass true_coef"),
        ({"n_resamples": -1}, "n_resamples"),
        ({"estimator": LinearRegression()}, "must have a penalty"),
        ({"estimator": LogisticRegression(), "y": X[:, 0] > 0}, "separable"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        bias_variance(**{"estimator": Ridge(), "X": X, "y": y} | arguments)
