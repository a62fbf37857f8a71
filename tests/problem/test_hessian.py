import numpy as np
import pytest
from numpy.testing import assert_allclose

from shrinkage.matrices.dense import Dense
from shrinkage.matrices.panel import Panel
from shrinkage.problem.families import Multinomial, Poisson
from shrinkage.problem.hessian import Hessian


@pytest.fixture(params=[(Poisson(), 1), (Multinomial(), 3)], ids=["poisson", "multinomial"])
def example(request):
    """A Hessian that lacks one coordinate, its matrix by definition, residuals and a gradient."""
    (family, k), rng = request.param, np.random.default_rng(0)
    X, weights = rng.normal(2, size=(40, 4)), rng.uniform(size=40)
    y = np.eye(3)[rng.integers(3, size=40)].T[:k]
    _, residuals, curvature = family.evaluate(rng.normal(size=y.shape), y)
    kept, A = np.delete(np.arange(5 * k), 1), np.column_stack([X, np.ones(40)])
    rows = [np.diag(p) - (k > 1) * np.outer(p, p) for p in curvature.T]
    matrix = sum(
        w * np.kron(row, np.outer(x, x)) for w, row, x in zip(weights, rows, A, strict=True)
    )
    hessian = Hessian(
        Panel(Dense(X), np.arange(40), np.arange(5)), weights, family, curvature, kept
    )
    return hessian, matrix[np.ix_(kept, kept)], residuals, (residuals * weights @ A).ravel()[kept]


def test_matrix_and_root_equal_the_definition(example):
    hessian, matrix, residuals, gradient = example
    root = hessian.root(residuals)
    assert_allclose(hessian.matrix(), matrix, atol=1e-11)
    assert_allclose(root[:, :-1].T @ root, np.column_stack([matrix, gradient]), atol=1e-11)


def test_iterating_equals_a_direct_solve(example):
    hessian, matrix, _, gradient = example
    ridge, excess = np.full(gradient.size, 0.3), gradient + 1
    with np.errstate(all="ignore"):
        step, _ = hessian.solve_iteratively(excess, ridge, 1e-13, 200)
    assert_allclose(step, np.linalg.solve(matrix + np.diag(ridge), excess), atol=1e-9)


def test_stiffening_makes_it_regular_and_changes_no_fit(example):
    hessian, matrix, _, gradient = example
    step = np.linalg.solve(hessian.shifts().stiffened(matrix.copy()), gradient)
    assert_allclose(matrix @ step, gradient, atol=1e-10)
    assert_allclose(hessian.shifts().removed(step.copy()), step, atol=1e-10)
