"""Counts above a limit are rejected at once, and memory below it is linear in the input."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, LeaveOneOut, LeavePOut, RepeatedKFold

import shrinkage as sh
from shrinkage.designs.splits import SplitList
from shrinkage.solvers.ridge import path as ridge_path
from tests.reference import correlated

X, y = correlated(0, 60, 4)


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        (lambda: sh.LassoCV(alphas=10**8).fit(X, y), "alphas"),
        (lambda: sh.RidgeCV(alphas=np.ones(10**6)).fit(X, y), "alphas"),
        (lambda: sh.LogisticRegressionCV(alphas=10**8).fit(X, y > 3), "alphas"),
        (lambda: sh.LogisticRegressionCV(Cs=10**8).fit(X, y > 3), "Cs"),
        (lambda: sh.fit_path(sh.Lasso(), X, y, 10**8), "alphas"),
        (lambda: sh.lasso_path(X, y, n_alphas=10**8), "n_alphas"),
        (lambda: sh.bootstrap(sh.Ridge(), X, y, 10**9), "n_resamples"),
        (lambda: sh.bias_variance(sh.Ridge(), X, y, n_resamples=10**9), "n_resamples"),
        (lambda: sh.stability_selection(sh.Lasso(), X, y, n_pairs=10**9), "n_pairs"),
        (lambda: sh.LassoCV(cv=10**6).fit(X, y), "cv"),
        (lambda: sh.LassoCV(cv=LeavePOut(10)).fit(X, y), "cv"),
        (lambda: sh.compare({"m": sh.Ridge()}, X, y, RepeatedKFold(n_repeats=10**8)), "cv"),
        (lambda: sh.FourierFeatures(periods=[7], harmonics=10**9).fit(X[:, :1]), "harmonics"),
        (lambda: sh.FourierFeatures(trend=10**9).fit(X[:, :1]), "trend"),
    ],
)
def test_a_count_above_its_limit_is_named(call, parameter):
    with pytest.raises(ValueError, match=rf"{parameter} must be at most 10*(,000)+, but is"):
        call()


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 9)), min_size=1))
def test_splits_are_decoded_exactly(runs):
    rows = np.concatenate([np.arange(start, start + length) for start, length in runs])
    splits = SplitList([(rows, rows[::-1])] * 40)
    for train, test in splits[0], splits[-1], *splits[30:32]:
        assert_array_equal(train, rows, strict=True)
        assert_array_equal(test, rows[::-1], strict=True)


def test_leave_one_out_stores_no_index_matrix():
    X, y = correlated(0, 2500, 3)
    model = sh.LassoCV(alphas=[0.0], cv=LeaveOneOut())
    model.fit(X[:20], y[:20])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 5
    design = np.column_stack([X, np.ones(len(X))])
    basis = np.linalg.qr(design)[0]
    expected = (y - basis @ (y @ basis)) / (1 - (basis**2).sum(axis=1))
    assert_allclose(model.mse_path_, expected**2, rtol=1e-6, atol=1e-12)


def test_default_ridge_cv_fits_a_very_sparse_matrix_by_leave_one_out():
    rng = np.random.default_rng(0)
    X = sp.random_array((3100, 20_000), density=0.002, format="csr", rng=rng)
    y = X @ rng.normal(size=20_000) + rng.normal(size=3100)
    model = sh.RidgeCV(store_cv_results=True).fit(X, y)
    expected = sh.Ridge(model.alpha_).fit(X[1:], y[1:]).predict(X[:1])[0] - y[0]
    assert_allclose(model.cv_results_[0, model.cv_mean_.argmax()], expected**2, rtol=1e-6)


def test_ridge_cv_uses_ten_folds_where_x_is_too_large_to_decompose(monkeypatch):
    monkeypatch.setattr(ridge_path, "MAX_GRAM_ORDER", 30)
    X, y = correlated(0, 60, 90, zeros=0.8)
    model = sh.RidgeCV(alphas=[1, 10]).fit(sp.csr_array(X), y)
    folds = KFold(10, shuffle=True, random_state=0)
    expected = sh.RidgeCV(alphas=[1, 10], cv=folds, scoring="neg_mean_squared_error").fit(X, y)
    assert_allclose(model.cv_mean_, expected.cv_mean_)
