"""A Newton step from β, where the gradient is g, is least squares with the linear term g + Gβ.

These hand it to one of the least-squares methods.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from shrinkage.designs.design import factorise
from shrinkage.designs.root import precise
from shrinkage.designs.rows import Rows
from shrinkage.matrices.dense import Dense
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.group import GroupPenalty
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.linalg import cholesky
from shrinkage.solvers.elastic_net.active_set import ActiveSet
from shrinkage.solvers.elastic_net.orthogonal import solve_by_qr
from shrinkage.solvers.groups.block_path import BlockPath, polish
from shrinkage.solvers.groups.problem import GramProblem, RootProblem

# From alpha, β and g, to the minimum of the model.
Minimiser = Callable[[float, Array, Array], Array]


def by_factor(gram: Array, ridge: Array) -> Minimiser:
    matrix = gram + np.diag(ridge)
    triangle = matrix.copy()
    if cholesky(triangle) and (triangle.diagonal() ** 2 > 1e-11 * matrix.diagonal()).all():
        return lambda _, start, gradient: (
            start + lapack.dpotrs(triangle.T, gradient - ridge * start, 1)[0]
        )
    factor = factorise(matrix)
    return lambda _, start, gradient: start + factor.solve((gradient - ridge * start)[None])[0]


@dataclass
class _Whole:
    """A matrix, in the form that `ActiveSet` takes."""

    whole_gram: Array | None
    n_features: int

    def gram(self, rows: Indices, columns: Indices) -> Array:
        assert self.whole_gram is not None
        return self.whole_gram[np.ix_(rows, columns)]


def by_pivoting(gram: Array, penalty: ElasticNetPenalty, first: Array) -> Minimiser:
    solver = ActiveSet(_Whole(gram, first.size), np.zeros(first.size), penalty, None)
    solver.focus(np.arange(first.size), first)

    def minimise(alpha: float, start: Array, gradient: Array) -> Array:
        solver.aim(gradient + gram @ start)
        return solver.run(np.array([alpha]))[0][0]

    return minimise


def by_groups(gram: Array, root: Array | None, penalty: GroupPenalty, tol: float) -> Minimiser:
    """From a `root`, if there is one, as `by_qr`."""
    order, normalised = penalty.normalised()
    scales = 1 / penalty.units[order]
    # Curvature can underflow on every row of a column, and the sweeps divide by it.
    flat = np.flatnonzero(gram.diagonal() == 0)
    gram[flat, flat] = 1e-20 * gram.diagonal().min(initial=1.0, where=gram.diagonal() > 0)
    path = BlockPath(GramProblem(gram, order, scales, np.zeros((1, order.size)), normalised), 2**62)

    def minimise(alpha: float, start: Array, gradient: Array) -> Array:
        coefs, alphas, end = (start[order] / scales)[None, None], np.array([alpha]), start.copy()
        if root is None:
            path.problem.linear = (gradient + gram @ start)[None, order] * scales
            coefs = path.solve(alphas, coefs, np.array([tol / 150]))[0]
        else:
            Z, y = (root[:, order] * scales).T, root @ np.append(start, 1.0)
            polish(RootProblem(Z, y[None], normalised), alphas, coefs)
        end[order] = coefs.ravel() * scales
        return end

    return minimise


def by_qr(root: Array, penalty: ElasticNetPenalty) -> Minimiser:
    """From `Hessian.root`, for when G has lost too many digits. It serves for one step."""
    root = np.sqrt(len(root)) * root

    def minimise(alpha: float, start: Array, gradient: Array) -> Array:
        rows = Rows(Dense(root[:, :-1]), (root @ np.append(start, 1.0))[None], np.ones(len(root)))
        design = precise(rows.row_design(centred=False))
        return start if design is None else solve_by_qr(design, 0, penalty, alpha, start)

    return minimise
