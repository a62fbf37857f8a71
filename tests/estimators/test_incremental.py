import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from shrinkage import ElasticNet, Lasso, LinearRegression, Ridge

N = 60


def make_data():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(N, 6)) + np.array([0, 0, 50, 0, 0, 0])
    X[:30, 3] = 1.0  # Constant in the early batches.
    y = X @ [1, -2, 0, 1, 0, 0] + rng.normal(size=N)
    w = rng.uniform(0.1, 3, N)
    return X, y, w


X, y, w = make_data()


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        LinearRegression(fit_intercept=False),
        Ridge(3, standardize=True),
        Lasso(0.05, warm_start=True),
        ElasticNet(0.1, positive=True),
    ],
    ids=repr,
)
@settings(max_examples=12)
@given(st.sets(st.integers(1, N - 1), max_size=8))
def test_after_every_batch_the_fit_is_that_of_all_rows_so_far(estimator, cuts):
    model, edges = clone(estimator), [0, *sorted(cuts), N]
    for start, stop in pairwise(edges):
        model.partial_fit(X[start:stop], y[start:stop], w[start:stop])
        whole = clone(estimator).fit(X[:stop], y[:stop], w[:stop])
        assert_allclose(model.coef_, whole.coef_, atol=1e-9)
        assert_allclose(model.intercept_, whole.intercept_, atol=1e-8)


@pytest.mark.parametrize("size", [1, 5, 50])
def test_an_ill_conditioned_polynomial_is_recovered(size):
    powers = (np.arange(100)[:, None] % 21.0) ** np.arange(1, 7)
    model = LinearRegression()
    for batch in np.split(powers, 100 // size):
        model.partial_fit(batch, 1 + batch.sum(axis=1))
    assert_allclose([*model.coef_, model.intercept_], 1, rtol=1e-7)
    assert model.rank_ == 6


def test_batches_may_be_sparse_and_the_model_pickled_between_them():
    Y = np.column_stack([y, w])
    model = pickle.loads(pickle.dumps(Ridge().partial_fit(sp.csr_array(X[:25]), Y[:25])))
    assert_allclose(model.partial_fit(X[25:], Y[25:]).coef_, Ridge().fit(X, Y).coef_, atol=1e-10)


def test_fit_starts_afresh_and_partial_fit_goes_on_from_it():
    model = Lasso(0.05).partial_fit(X, -y).fit(X[:40], y[:40]).partial_fit(X[40:], y[40:])
    assert_allclose(model.coef_, Lasso(0.05).fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize(
    "rows", [np.column_stack([X, X]), np.random.default_rng(3).normal(size=(N, 300))]
)
def test_the_rows_of_a_fit_are_never_silently_dropped(rows):
    with pytest.raises(ValueError, match="every batch through partial_fit"):
        Ridge().fit(rows, y).partial_fit(rows, y)


FRAME = pd.DataFrame(X, columns=list("abcdef"))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ((FRAME.assign(d=np.nan), y), "NaN at column 'd'"),
        ((FRAME.assign(d=1e200), y), "too large"),
        ((FRAME, y + np.inf), "infinity"),
        ((FRAME, y, -w), "negative"),
        ((FRAME, np.column_stack([y, y])), "2 targets"),
        ((FRAME[list("fedcba")], y), "feature names"),
        ((FRAME[:0], y[:0]), "0 sample"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(batch, message):
    model = Lasso(0.05).partial_fit(FRAME[:40], y[:40])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*batch)
    assert pickle.dumps(model) == before
    model.partial_fit(FRAME[40:], y[40:])
    assert_allclose(model.coef_, Lasso(0.05).fit(X, y).coef_, atol=1e-10)
