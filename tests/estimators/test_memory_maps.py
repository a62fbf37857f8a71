import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from shrinkage import Lasso, LassoCV, LinearRegression, RidgeCV


@pytest.fixture(scope="module", params=[("float64", "C"), ("float32", "F")], ids=str)
def mapped(request, tmp_path_factory):
    dtype, order = request.param
    X = np.random.default_rng(0).standard_normal((100_000, 100), dtype)
    file = tmp_path_factory.mktemp("maps") / "X.npy"
    np.save(file, np.asarray(X, order=order))
    return X, np.load(file, mmap_mode="r")


@pytest.mark.parametrize(
    "estimator",
    [LinearRegression(), Lasso(0.1, standardize=True), LassoCV(alphas=5), RidgeCV([1, 100])],
    ids=repr,
)
def test_a_memory_map_is_never_copied_whole(mapped, estimator):
    X, stored = mapped
    y = X[:, :5].sum(axis=1) + np.sin(np.arange(len(X)))
    held = clone(estimator).fit(X, y)
    tracemalloc.start()
    try:
        predictions = clone(estimator).set_params(n_jobs=2).fit(stored, y).predict(stored)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(predictions, held.predict(X), atol=1e4 * np.finfo(X.dtype).eps)
