"""Ridge on far more columns than rows, as the same fit on a rows × rows matrix."""

import numpy as np

from shrinkage.designs.rows import Rows
from shrinkage.matrices.dense import Dense
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import EPS, Array, as_slice, spread
from shrinkage.runtime.linalg import cholesky, solve_triangular
from shrinkage.solvers.glm.method import GlmMethod
from shrinkage.solvers.glm.proof import certified
from shrinkage.solvers.solution import Solution, Solver, Stopping


def suits_rows(loss: Likelihood, penalty: ElasticNetPenalty, alphas: Array) -> bool:
    """Whether this is plain ridge, so wide that a rows × rows matrix costs less than iterating."""
    n, free = loss.weights.size, penalty.movable[:-1]
    if np.count_nonzero(free) < 2 * n + 50 or penalty.l1.any() or not alphas[-1] > 0:
        return False
    plain = penalty.l2[:-1][free].all() and np.isinf(penalty.table[2:, penalty.movable]).all()
    X, passes = loss.design.X, 100 * np.sqrt(alphas.size)
    building = X.n_stored * n / 150 if isinstance(X, Dense) else X.n_stored**2 / free.size * 20
    return bool(plain and not penalty.rest.any() and building + n**3 / 10 < passes * X.n_stored)


def through_rows(
    loss: Likelihood, penalty: ElasticNetPenalty, alphas: Array, stopping: Stopping
) -> Solution | None:
    """Ridge sees X only through K = XD⁻¹X' = R'R, so the columns of R' can stand in for X's."""
    design, n, k = loss.design, loss.weights.size, loss.n_outputs
    spans = np.where(penalty.movable[:-1], 1 / penalty.l2[:-1], 0.0)
    triangle = design.X.row_gram(as_slice(design.rows), design.offsets, np.sqrt(spans))
    triangle.flat[:: n + 1] += 4 * n * EPS * triangle.diagonal().max()
    if not cholesky(triangle):
        return None
    narrow = Rows(Dense(np.triu(triangle).T), loss.y, loss.weights).row_design(design.centred)
    table = np.column_stack([np.tile([[0.0], [1.0], [-np.inf], [np.inf]], n), penalty.table[:, -1]])
    method = GlmMethod(
        Likelihood(narrow, loss.y, loss.family), ElasticNetPenalty(table), stopping, alphas
    )
    start = np.column_stack([np.zeros((k, n)), loss.level])
    found, n_iters, _ = method.solve(np.arange(n + 1), alphas, start)

    duals = solve_triangular(triangle, found[..., :n].reshape(-1, n))
    coefs = design.X.correlate(spread(duals, design.rows, design.weights.size))
    coefs = spans * (coefs - duals.sum(axis=1, keepdims=True) * design.offsets)
    intercepts = found[..., n].ravel() - coefs @ design.offsets
    coefs = np.column_stack([coefs, intercepts]).reshape(alphas.size, k, -1)
    solvers = Solver.KERNEL_NEWTON.repeat(alphas.size)
    solution = certified(loss, penalty, alphas, coefs, n_iters, solvers, stopping)
    return solution if solution.certified.all() else None
