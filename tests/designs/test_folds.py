import numpy as np
import pytest
from sklearn.model_selection import KFold

from shrinkage.designs.folds import split_rows
from shrinkage.designs.rows import Rows
from shrinkage.matrices.dense import Dense


@pytest.mark.parametrize("outlier", [0.0, 1e9])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "p"), [(3000, 7), (2000, 150), (200, 150)])
def test_each_fold_has_the_moments_of_its_own_rows(n, p, order, outlier):
    rng = np.random.default_rng(0)
    table = np.array(rng.normal(size=(n, p + 1)) + 1e4, order=order)
    table[17, 2] += outlier
    weights = rng.integers(0, 3, n).astype(float)
    weights[17] = 1.0
    splits = list(KFold(5, shuffle=True, random_state=0).split(table))
    data = Rows(Dense(table[:, :p]), table[:, p:].T.copy(), weights)
    for (train, _), fold in zip(splits, split_rows(data, splits, True).folds, strict=True):
        expected = np.cov(table[train].T, aweights=weights[train], ddof=0)
        sizes = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
        moments = fold.train().moments()
        np.testing.assert_allclose(moments.covariance / sizes, expected / sizes, atol=1e-11)
        mean = np.average(table[train], axis=0, weights=weights[train])
        np.testing.assert_allclose(moments.mean, mean, rtol=1e-13)
        assert moments.total_weight == weights[train].sum()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("hidden_mean", [0.0, 1e8])
def test_long_plain_runs_have_exact_moments(order, hidden_mean):
    rng = np.random.default_rng(0)
    X = np.array(rng.normal(size=(60_000, 20)) + 2, order=order)
    X[30_000:, 3] += hidden_mean  # Large only within the second fold.
    y = np.array([X[:, 0] + 1e9, np.full(len(X), 0.1)])
    splits = list(KFold(2).split(X))
    folds = split_rows(Rows(Dense(X), y, np.ones(len(X))), splits, True).folds
    for (train, _), fold in zip(splits, folds, strict=True):
        table = np.column_stack([X, y.T])[train]
        expected = np.cov((table - table[0]).T, ddof=0)
        np.testing.assert_allclose(fold.train().moments().covariance, expected, atol=1e-8)
        assert fold.train().design(True).y_square[1] == 0
