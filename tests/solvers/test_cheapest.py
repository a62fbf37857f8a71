"""Each method that large problems are sent to must give what the Gram-block solver gives."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from shrinkage import ElasticNet, Lasso, Ridge, fit_path
from shrinkage.solvers.elastic_net import cheapest
from shrinkage.solvers.elastic_net.descent import Descent
from shrinkage.solvers.elastic_net.dual_newton import DualNewton
from tests.reference import correlated, lasso_gaps


def counted(monkeypatch, method):
    calls, solve = [], method.solve
    monkeypatch.setattr(method, "solve", lambda *given: calls.append(1) or solve(*given))
    return calls


def options(p):
    factors = np.ones(p)
    factors[:3], factors[3] = 0.0, np.inf
    return {
        "plain": {},
        "no intercept": {"fit_intercept": False},
        "standardised": {"standardize": True},
        "unpenalised": {"penalty_factor": factors},
        "bounded": {"bounds": (np.r_[0.01, np.full(p - 1, -0.02)], 0.3)},
    }


def counts(n, p, density):
    rng = np.random.default_rng(0)
    X = sp.random_array((n, p), density=density, format="csc", rng=rng)
    return X, X[:, :50] @ rng.normal(size=50) + 0.3 * rng.normal(size=n) + 1


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("case", options(4))
def test_descent_agrees_with_the_dense_fit(monkeypatch, case, l1_ratio):
    X, y = counts(1500, 1100, 0.01)
    weights = np.random.default_rng(1).integers(0, 4, y.size)
    model = ElasticNet(l1_ratio=l1_ratio, **options(1100)[case])
    calls = counted(monkeypatch, Descent)
    ours = fit_path(model, X, y, 30, sample_weight=weights)
    exact = fit_path(model, X.toarray(), y, ours.alphas, sample_weight=weights)
    assert calls
    np.testing.assert_allclose(ours.coefs, exact.coefs, atol=1e-6)
    np.testing.assert_allclose(ours.intercepts, exact.intercepts, atol=1e-6)


def test_a_large_sparse_active_set_needs_no_gram_block():
    X, y = counts(12_000, 8000, 0.002)
    Lasso(1e-5).fit(X[:2000], y[:2000])  # Compiling allocates too.
    tracemalloc.start()
    active = np.count_nonzero(Lasso(2e-5).fit(X, y).coef_)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert active > 4000
    assert peak < 8 * active**2 / 4


def test_descent_hands_correlated_columns_to_a_direct_method(monkeypatch):
    X, y = counts(1500, 600, 0.01)
    twins = X.copy()
    twins.data *= 1 + 1e-3 * np.random.default_rng(2).normal(size=X.nnz)
    X, calls = sp.hstack([X, twins], format="csc"), counted(monkeypatch, Descent)
    path = fit_path(Lasso(), X, y, 40)
    assert calls
    assert lasso_gaps(X, y, path.alphas, path.coefs).max() < 1e-8


def test_descent_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(cheapest, "MAX_GRAM_ORDER", 10)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        Lasso(1e-5, max_iter=2).fit(*counts(1500, 1100, 0.01))


@pytest.mark.parametrize("storage", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("case", options(4))
def test_newton_on_the_rows_agrees_with_the_gram_block(monkeypatch, case, storage):
    X, y = correlated(0, 60, 900, zeros=0.3)
    weights = np.random.default_rng(1).integers(0, 4, y.size)
    model = ElasticNet(l1_ratio=0.01, **options(900)[case])
    calls = counted(monkeypatch, DualNewton)
    ours = fit_path(model, storage(X), y, 20, sample_weight=weights)
    assert calls
    monkeypatch.setattr(cheapest.Cheapest, "_has_dual", lambda *_: False)
    exact = fit_path(model, X, y, ours.alphas, sample_weight=weights)
    np.testing.assert_allclose(ours.coefs, exact.coefs, atol=1e-7)


def test_an_active_set_far_larger_than_the_rows_stays_on_the_small_side():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 20_000)), rng.normal(size=50)
    Ridge(positive=True).fit(X[:, :2000], y)
    tracemalloc.start()
    model = Ridge(1e3, positive=True).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.count_nonzero(model.coef_) > 2000
    assert peak < 4 * X.nbytes
    pull = (y - model.predict(X)) @ X
    np.testing.assert_allclose(model.coef_, np.maximum(pull, 0) / 1e3, atol=1e-10)


@pytest.mark.parametrize("shape", [(2000, 600), (600, 2000)])
@pytest.mark.parametrize("alpha", [0.0, 0.3])
@pytest.mark.parametrize("spread", [0, 4])
def test_sparse_ridge_is_exact_whether_or_not_iteration_suffices(shape, alpha, spread):
    X, y = counts(*shape, 0.01)
    X = sp.hstack([X, X[:, :3]]) @ sp.diags_array(np.logspace(0, spread, shape[1] + 3))
    centred = X.toarray() - X.mean(axis=0)
    left, values, right = np.linalg.svd(centred, full_matrices=False)
    filters = np.where(values > 1e-11 * values[0], values / (values**2 + alpha), 0.0)
    exact = (filters * ((y - y.mean()) @ left)) @ right
    np.testing.assert_allclose(Ridge(alpha).fit(X, y).coef_, exact, atol=1e-8 * np.abs(exact).max())


def test_targets_fitted_together_equal_those_fitted_apart():
    X, _ = correlated(0, 40, 12)
    Y = np.random.default_rng(0).normal(size=(40, 6)) * np.logspace(-1, 3, 6)
    apart = [Lasso(0.05).fit(X, y).coef_ for y in Y.T]
    np.testing.assert_allclose(Lasso(0.05).fit(X, Y).coef_, apart, atol=1e-9)


def test_a_small_sparse_fit_at_one_alpha_agrees_with_the_dense_fit(monkeypatch):
    X, y = counts(300, 900, 0.02)
    calls = counted(monkeypatch, Descent)
    ours, exact = (Lasso(1e-3, positive=True).fit(form, y) for form in (X, X.toarray()))
    assert len(calls) == 1
    np.testing.assert_allclose(ours.coef_, exact.coef_, atol=1e-6)
