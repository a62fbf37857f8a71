import numpy as np
import pytest
import scipy.sparse as sp

from shrinkage.designs.normal_equations import NormalEquations
from shrinkage.designs.rows import Rows
from shrinkage.estimators.conversion import as_matrix


def categories(count, n=300):
    """Three levels each and three numbers, so that `count` directions are null once centred."""
    rng = np.random.default_rng(count)
    blocks = [np.eye(3)[rng.integers(3, size=n)] for _ in range(count)]
    X = np.hstack([*blocks, rng.normal(size=(n, 3))])
    return X * 10 ** rng.uniform(-1, 1, X.shape[1]), rng.uniform(0, 2, n), rng


def stated(X, weights, storage):
    design = Rows(as_matrix(storage(X)), X[None, :, 0], weights).row_design(True)
    return design, (X - np.average(X, 0, weights)) * np.sqrt(design.weights)[:, None]


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("nullity", [0, 1, 6, 7, 15, 30])
@pytest.mark.parametrize("n_targets", [1, 8])
def test_the_shortest_solution_is_found_whatever_the_nullity(nullity, n_targets, storage):
    X, weights, rng = categories(nullity)
    design, Z = stated(X, weights, storage)
    y, p = rng.normal(size=(n_targets, len(X))), X.shape[1]
    equations = NormalEquations(design, design.weights, np.arange(p), np.zeros(p), shortest=True)
    exact = y @ np.linalg.pinv(Z, rcond=1e-10).T
    np.testing.assert_allclose(equations.solve(y @ Z, 1e-13, np.inf), exact, atol=1e-7)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("count", [1, 2, 3, 11])
def test_each_row_is_solved_with_its_own_curvature_on_some_columns(count, storage):
    X, weights, rng = categories(5)
    design, Z = stated(X, weights, storage)
    features = np.array([0, 1, 2, 7, 16])
    curvature, rows = rng.uniform(0.1, 1, (count, 5)), rng.normal(size=(count, 5))
    gram = Z[:, features].T @ Z[:, features]
    exact = np.linalg.solve(gram + curvature[:, None] * np.eye(5), rows[..., None])[..., 0]
    solved = NormalEquations(design, design.weights, features, curvature).solve(rows, 1e-13, np.inf)
    np.testing.assert_allclose(solved, exact, atol=1e-11)
