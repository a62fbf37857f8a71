"""Ridge and least squares by QR, for problems too ill-conditioned for a Gram matrix."""

import numpy as np
from scipy.linalg import qr, solve_triangular

from shrinkage.designs.root import RootDesign, independent_columns, rank_tolerance
from shrinkage.runtime.arrays import EPS, Array, Indices
from shrinkage.runtime.linalg import pivoted_qr
from shrinkage.runtime.threads import checkpoint


def solve_by_qr(
    design: RootDesign, features: Indices, weights: Array, alphas: Array, targets: Indices
) -> Array:
    """Solve for each pair of an alpha and a target."""
    coefs = np.zeros((alphas.size, features.size))
    # With no penalty, only the rank stops a fit to the rounding errors in the input.
    for selected, errors in (alphas == 0, design.input_errors[features]), (alphas > 0, 0.0):
        if selected.any():
            coefs[selected] = _solve_on_independent_columns(
                design, features, weights, alphas[selected], targets[selected], errors
            )
    return coefs


def _solve_on_independent_columns(
    design: RootDesign,
    features: Indices,
    weights: Array,
    alphas: Array,
    targets: Indices,
    errors: Array | float,
) -> Array:
    """Solve in the space of a largest independent set of columns, where round-off cannot grow."""
    X = design.X[:, features]
    triangle, order, scales, rotated = independent_columns(X, design.y.T, errors)
    rank = len(triangle)
    coefs = np.zeros((alphas.size, features.size))
    if not rank:
        return coefs
    weights = weights[order] / scales**2
    shares = np.eye(rank) if rank == features.size else _cheapest_shares(triangle, weights, scales)
    below = np.linalg.qr(np.sqrt(weights)[:, None] * shares, mode="r")
    for alpha in np.unique(alphas):
        checkpoint()
        rows = np.flatnonzero(alphas == alpha)
        upper, pivots, y = triangle[:, :rank], np.arange(rank), rotated[:, targets[rows]]
        if alpha > 0:
            stack = np.vstack([upper, np.sqrt(alpha) * below])
            heavy = np.argsort(-np.abs(stack).max(axis=1))
            upper, pivots, y = pivoted_qr(stack[heavy], np.pad(y, [(0, rank), (0, 0)])[heavy])
        basic = solve_triangular(upper, y).T
        coefs[np.ix_(rows, order)] = basic @ shares[:, pivots].T / scales
        if alpha == 0 and rank < features.size:
            # The least norm can multiply a dependent column's round-off enough to spoil the fit.
            unshared = np.zeros((rows.size, features.size))
            unshared[:, order[:rank]] = basic / scales[:rank]
            y = design.y[targets[rows]]
            loss, least = (((y - each @ X.T) ** 2).sum(axis=1) for each in (coefs[rows], unshared))
            spoilt = loss > (1 + 1e-9) * least + EPS / 4 * (y**2).sum(axis=1)
            coefs[rows[spoilt]] = unshared[spoilt]
    return coefs


def _cheapest_shares(triangle: Array, weights: Array, scales: Array) -> Array:
    """For each independent column, the least penalised coefficients that add up to it.

    Between coefficients that cost nothing, the least norm decides.
    """
    rank, p = triangle.shape
    recipes = solve_triangular(triangle[:, :rank], triangle)
    recipes[np.abs(recipes) < rank_tolerance(p) * np.abs(recipes).max(axis=0)] = 0.0
    costs = 1 / scales**2
    if weights.any():
        costs = np.where(
            weights > 0, weights, 1e-20 * weights[weights > 0].min() * costs / costs.max()
        )
    spans = 1 / np.sqrt(costs)
    heavy = np.argsort(-spans)
    orthogonal, upper, pivots = qr((recipes * spans).T[heavy], mode="economic", pivoting=True)
    shares = np.empty((p, rank))
    shares[np.ix_(heavy, pivots)] = solve_triangular(upper, orthogonal.T).T * spans[heavy, None]
    return shares
