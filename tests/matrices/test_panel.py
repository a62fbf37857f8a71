import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from shrinkage.estimators.conversion import as_matrix
from shrinkage.matrices.panel import Panel
from shrinkage.runtime.threads import compute

STORAGE = [np.ascontiguousarray, np.asfortranarray, np.float32, sp.csr_array]


@pytest.mark.parametrize("count", [1, 5, 11])
@pytest.mark.parametrize("share", [1.0, 0.9, 0.3])
@pytest.mark.parametrize("store", STORAGE)
def test_products_equal_those_of_the_block(store, share, count):
    rng, (n, p) = np.random.default_rng(0), (20_000, 30)
    X = rng.integers(-3, 4, (n, p)) * (rng.random((n, p)) < 0.4) / 4
    rows, features = np.flatnonzero(rng.random(n) < share), np.array([1, 2, 7, 29, 30])
    block = np.column_stack([X, np.ones(n)])[np.ix_(rows, features)]
    coefs, weights = rng.normal(size=(count, 5)), rng.random((count, rows.size))

    def check():
        matrix = as_matrix(store(X))
        whole = Panel(matrix, rows, np.arange(p + 1))
        for panel in (Panel(matrix, rows, features), whole.showing(features)):
            swept = panel.sweep(coefs, lambda eta, part: eta * weights[:, part])
            assert_allclose(swept, (coefs @ block.T * weights) @ block, atol=1e-8)
            assert_allclose(panel.squares(weights), weights @ block**2)
            gram = panel.gram(weights[0], np.arange(1, 5), rough=False)
            assert_allclose(gram, (block.T * weights[0] @ block)[1:, 1:], atol=1e-9)
        assert Panel(matrix, rows, features).showing(np.array([3])) is None

    compute(check, np.inf, 2)
