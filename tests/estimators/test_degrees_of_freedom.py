"""`Path.df` against the trace of the hat matrix, computed from its definition."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from shrinkage import GLM, Lasso, LogisticRegression, LogisticRegressionCV, Ridge, fit_path
from tests.reference import correlated

ALPHAS = [100.0, 3.0, 0.1]
SHAPES = [(80, 6), (20, 50)]


def compute_trace(X, row_hessians, ridge, free):
    """`row_hessians` is (rows, outputs, outputs), and `free` is (outputs, features)."""
    X, k = np.column_stack([X, np.ones(len(X))]), len(free)
    free = np.column_stack([free, np.ones(k, bool)]).ravel()
    hessian = np.einsum("iab,ij,il->ajbl", row_hessians, X, X).reshape(free.size, -1)[free][:, free]
    penalty = np.diag(np.tile(np.append(ridge, 0), k)[free])
    return np.trace(np.linalg.pinv(hessian + penalty, rtol=1e-11) @ hessian) - max(k - 1, 1)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("bounds", [None, (-0.05, 0.1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_logistic_ridge(shape, bounds, class_count, convert):
    X, signal = correlated(0, *shape, zeros=0.3)
    y, weights = signal.argsort().argsort() * class_count // len(X), np.linspace(0.5, 2, len(X))
    factors = np.linspace(0.5, 2, shape[1])
    model = LogisticRegression(bounds=bounds, penalty_factor=factors)
    path = fit_path(model, convert(X), y, ALPHAS, sample_weight=weights)
    for index, alpha in enumerate(ALPHAS):
        p = path.predict(X)[:, index].reshape(len(X), -1, 1)
        row_hessians = weights[:, None, None] * (p * np.eye(p.shape[1]) - p * p.mT)
        free = ~np.isin(np.atleast_2d(path.coefs[index]), bounds or [])
        expected = compute_trace(X, row_hessians, alpha * factors, free)
        assert_allclose(path.df[index].sum(), expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_with_an_offset_and_an_unpenalised_feature(shape, family):
    X, signal = correlated(0, *shape)
    y, factors = np.abs(signal).round(), np.r_[1, 0, np.ones(shape[1] - 2)]
    model = GLM(family=family, l1_ratio=0, offset=0, penalty_factor=factors)
    path, free = fit_path(model, X, y, ALPHAS), np.arange(shape[1])[None] > 0
    curvatures = path.predict(X).T ** (family == "poisson") / len(X)
    expected = [
        compute_trace(X, curvature[:, None, None], alpha * factors, free)
        for alpha, curvature in zip(ALPHAS, curvatures, strict=True)
    ]
    assert_allclose(path.df, expected, rtol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_non_negative_ridge(shape):
    X, y = correlated(0, *shape)
    path, row_hessians = fit_path(Ridge(positive=True), X, y, ALPHAS), np.ones((len(X), 1, 1))
    expected = [
        compute_trace(X, row_hessians, np.full(shape[1], alpha), coef[None] > 0)
        for alpha, coef in zip(ALPHAS, path.coefs, strict=True)
    ]
    assert_allclose(path.df, expected, rtol=1e-8)


@pytest.mark.parametrize("model", [Lasso(), GLM(offset=0), GLM(family="poisson", offset=0)])
def test_a_lasso_counts_neither_offsets_nor_coefficients_at_a_bound(model):
    X, signal = correlated(0, 80, 8)
    path = fit_path(model.set_params(bounds=(-0.1, 0.1)), X, np.abs(signal).round(), [1e3, 0.01])
    assert (np.abs(path.coefs) == 0.1).any()
    assert path.df.tolist() == ((path.coefs != 0) & (np.abs(path.coefs) < 0.1)).sum(axis=1).tolist()


def test_cross_validation_reports_the_trace_only_where_it_is_cheap():
    X, signal = correlated(0, 1000, 500)
    y = signal > np.median(signal)
    narrow, wide = (LogisticRegressionCV(alphas=ALPHAS, cv=2).fit(X[:, :p], y) for p in (10, 500))
    assert_allclose(narrow.path_.df, fit_path(LogisticRegression(), X[:, :10], y, ALPHAS).df)
    assert np.isnan(wide.path_.df).all()
