import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from shrinkage import LinearRegression, Ridge, fit_path
from shrinkage.solvers.ridge import path
from shrinkage.solvers.ridge.pencil import RowPencil
from tests.reference import correlated


def test_the_gap_at_the_solvers_dual_point_bounds_the_error_of_a_spoilt_answer(monkeypatch):
    X, y = correlated(0, 20, 90)
    best, duals = Ridge(3.0).fit(X, y), RowPencil.duals
    monkeypatch.setattr(RowPencil, "duals", lambda *given: 1.01 * duals(*given))
    monkeypatch.setattr(path, "precise", lambda design: None)
    with pytest.warns(ConvergenceWarning):
        spoilt = Ridge(3.0).fit(X, y)
    low, high = (((y - m.predict(X)) ** 2).sum() + 3 * m.coef_ @ m.coef_ for m in (best, spoilt))
    assert 0 < high - low <= spoilt.dual_gap_


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize("mean", [0, 50])
def test_degrees_of_freedom_on_wide_data_follow_the_singular_values(count, mean):
    X, y = correlated(0, 20, 90)
    alphas, squares = np.geomspace(0.1, 100, count), np.linalg.svdvals(X - X.mean(axis=0)) ** 2
    exact = (squares / (squares + alphas[:, None])).sum(axis=1)
    np.testing.assert_allclose(fit_path(Ridge(), X + mean, y, alphas).df, exact, rtol=1e-10)


@pytest.mark.parametrize("shape", [(60, 12), (20, 90)])
def test_rank_and_singular_values_are_those_of_the_centred_columns(shape):
    X, y = correlated(0, *shape)
    X[:, 1] = X[:, 0]
    model, centred = LinearRegression().fit(X, y), X - X.mean(axis=0)
    assert model.rank_ == np.linalg.matrix_rank(centred)
    np.testing.assert_allclose(model.singular_, np.linalg.svdvals(centred), atol=1e-6)


def test_a_sparse_fit_by_iteration_claims_no_rank():
    rng = np.random.default_rng(0)
    X = sp.csr_array(np.hstack([np.eye(150)[rng.integers(150, size=2000)] for _ in range(2)]))
    assert not hasattr(LinearRegression().fit(X, rng.normal(size=2000)), "rank_")


def test_a_polynomial_with_large_residuals_has_eight_correct_digits():
    """Sixth differences are orthogonal to quintics, so every coefficient is exactly 1."""
    X = np.arange(21.0)[:, None] ** np.arange(1, 6)
    residuals = np.diff(np.pad(3000 * (-1.0) ** np.arange(15), 6), 6)
    model = LinearRegression().fit(X, 1 + X.sum(axis=1) + residuals)
    np.testing.assert_allclose(np.append(model.coef_, model.intercept_), 1, rtol=1e-8)


@pytest.mark.parametrize("span", [3e7, 3e6, 1e4])
def test_a_column_with_a_large_mean_in_two_units_has_rank_one(span):
    rng = np.random.default_rng(0)
    seconds, other = 1.7e9 + rng.uniform(0, span, 500), rng.normal(size=500)
    y = other + (seconds - 1.7e9) / span + rng.normal(size=500)
    X, single = (
        np.column_stack([seconds, other, seconds / 86400]),
        np.column_stack([seconds, other]),
    )
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 2
    np.testing.assert_allclose(
        model.predict(X), LinearRegression().fit(single, y).predict(single), atol=1e-8
    )


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, da.from_array])
def test_a_float32_total_is_dependent_on_its_parts(convert):
    parts, y = correlated(0, 200, 2)
    parts = parts.astype(np.float32)
    X = np.column_stack([parts, parts.sum(axis=1)])
    exact = np.column_stack([parts, parts.astype(float).sum(axis=1)])
    expected = np.linalg.lstsq(exact - exact.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    np.testing.assert_allclose(LinearRegression().fit(convert(X), y).coef_, expected, atol=1e-5)
