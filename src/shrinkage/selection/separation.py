"""Noticing that a fit has run off towards an optimum at infinity."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linprog

from shrinkage.designs.design import MAX_GRAM_ORDER
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.hessian import Hessian
from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.runtime.linalg import eigh
from shrinkage.solvers.solution import Solution

# For a direction and columns of unit length. Smaller margins are within the null space's error.
MIN_MARGIN = 1e-5
MAX_PROGRAMME_SIZE = 10**7


def mark_separation(
    loss: Likelihood, penalty: ElasticNetPenalty, alphas: Array, solution: Solution
) -> Solution:
    """Give such fits an infinite gap. If one positive alpha has no optimum, none has."""
    if alphas.all() and not penalty.unpenalised[:-1].any():
        return solution
    local, separated = penalty.restricted(solution.support), np.zeros(alphas.size, bool)
    for rows, free in [(alphas > 0, local.unpenalised), (alphas == 0, local.movable)]:
        if rows.any() and (solution.support[free] < loss.n_features - 1).any():
            coef = solution.coefs[rows.argmax()]
            endless = free & np.isinf(np.where(coef > 0, local.upper, local.lower))
            signs = np.zeros(coef.shape) + np.isfinite(local.lower) - np.isfinite(local.upper)
            separated[rows] = _is_separated(loss, solution.support, coef, endless, signs)
    gaps = np.where(separated, np.inf, solution.gaps)
    return replace(solution, gaps=gaps, certified=solution.certified & ~separated)


def _is_separated(
    loss: Likelihood, support: Indices, coef: Array, endless: Mask, signs: Array
) -> bool:
    """Whether the `endless` coordinates have a direction that improves rows and worsens none.

    Near the optimum, such a direction can move only rows that are already fitted almost perfectly.
    `signs` is the sign that a coordinate's bound imposes on the direction, or 0.
    """
    family, curvature = loss.family, loss.dual(support, coef[None]).curvature[0]
    perfect = (curvature < 1e-5 * loss.null_curvature) & np.isinf(family.link(loss.y))
    coordinates = np.flatnonzero(endless)
    if not (perfect.any() and endless[:, support < loss.n_features - 1].any()):
        return False
    if coordinates.size > MAX_GRAM_ORDER // 2:
        return bool(perfect.any(axis=0).all())

    # Row weights do not affect separation, and would hide the rank of lightly weighted rows.
    hessian = Hessian(
        loss.panel(support), np.ones(loss.weights.size), family, 1.0 - perfect, coordinates
    )
    squares = hessian.panel.squares(hessian.weights[None])[0]
    scales = np.sqrt(np.where(squares > 0, squares, 1.0))[coordinates % support.size]
    null_space, signs = _compute_null_space(hessian, scales), signs.ravel()[coordinates]

    def compute_margins(direction: Array) -> Array:
        """Return the improvement of each perfectly fitted row, then each bound's slack."""
        change = hessian.panel.times(hessian.unfolded(direction / scales))
        if loss.n_outputs > 1:
            change = change - (change * loss.y).sum(axis=0)
        improvements = change[perfect] * np.sign(family.link(loss.y[perfect]))
        return np.append(improvements, (direction * signs)[signs != 0])

    # The fit has usually diverged along such a direction, which spares the linear programme.
    row_count, direction = (
        perfect.sum(),
        null_space @ (coef.ravel()[coordinates] * scales) @ null_space,
    )
    margins = compute_margins(direction / (np.linalg.norm(direction) or 1.0))
    if margins[:row_count].max() > MIN_MARGIN and margins.min() > -1e-9:
        return True
    if not null_space.size or len(null_space) * margins.size > MAX_PROGRAMME_SIZE:
        return bool(null_space.size)
    constraints = np.array([compute_margins(vector) for vector in null_space]).T
    total = constraints[:row_count].sum(axis=0)
    result = linprog(-total, -constraints, np.zeros(margins.size), bounds=(-1, 1))
    return bool(result.success and (constraints[:row_count] @ result.x).max() > MIN_MARGIN)


def _compute_null_space(hessian: Hessian, scales: Array) -> Array:
    """Return an orthonormal basis, as rows, for the null space of the scaled Hessian."""
    if (root := hessian.root()) is None:
        eigenvalues, eigenvectors = eigh(hessian.matrix() / scales / scales[:, None])
        return eigenvectors[:, eigenvalues < 1e-13 * max(eigenvalues[-1], 1.0)].T
    _, singular_values, vectors = np.linalg.svd(root[:, :-1] / scales)
    return vectors[np.count_nonzero(singular_values > 1e-11) :]
