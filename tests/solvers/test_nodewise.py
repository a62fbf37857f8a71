import numpy as np
import pytest

from benchmarks.simulations import World
from shrinkage.solvers.elastic_net.nodewise import nodewise_scores
from tests.reference import cp


@pytest.mark.cvxpy
@pytest.mark.parametrize("correlation", [0.0, 0.9, 0.9995])
def test_scores_keep_the_limit_and_lose_no_more_than_the_exact_ones(correlation):
    X = World(30, 60, correlation=correlation).draw(0)[0]
    X /= np.linalg.norm(X, axis=0)
    scores = nodewise_scores(X.T.copy(), np.arange(60), 0.27)
    assert np.abs(scores @ X)[~np.eye(60, dtype=bool)].max() <= 0.27 * 1.02
    for j in (0, 30):
        others, coef = np.delete(X, j, axis=1), cp.Variable(59)
        residual = X[:, j] - others @ coef
        cp.Problem(cp.Minimize(cp.norm2(residual) + 0.27 * cp.norm1(coef))).solve()
        # A standard error is in proportion to one over this product.
        exact = X[:, j] @ residual.value / np.linalg.norm(residual.value)
        assert X[:, j] @ scores[j] == pytest.approx(exact, rel=0.02)
