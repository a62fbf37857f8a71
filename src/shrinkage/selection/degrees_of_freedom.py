"""The effective degrees of freedom of a generalised linear model with a ridge penalty.

They are the trace of (H + Λ)⁻¹H over the free coefficients, where H is the Hessian of the loss at
the fit and Λ is that of the penalty. The intercepts are free, but are not counted.
"""

import numpy as np

from shrinkage.designs.design import factorise
from shrinkage.designs.rows import Rows
from shrinkage.matrices.dense import Dense
from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import Array, Indices, Mask, as_slice
from shrinkage.runtime.linalg import eigh
from shrinkage.runtime.threads import parallel_map

# Added to Λ, relative to H's diagonal, so that classes share the null space of H equally.
REGULARISATION = 1e-11


def compute_ridge_degrees_of_freedom(
    loss: Likelihood,
    weights: Array,
    alphas: Array,
    support: Indices,
    coefs: Array,
    free: Mask,
    max_cost_ratio: float,
) -> Array:
    """Return an array of shape (alphas, outputs), or NaN if the Hessians would cost too much.

    Λ is alpha × `weights`. `coefs` are the coefficients of `support`, whose last feature is the
    intercept. `free` has shape (alphas, outputs, features), without the intercept.
    `max_cost_ratio` bounds one alpha's operations, relative to a pass over X.
    """
    design, (k, n) = loss.design, loss.y.shape
    shared = free.all(axis=(0, 1)) & (weights > 0)
    is_wide = np.count_nonzero(shared) > n
    others = np.flatnonzero(free.any(axis=(0, 1)) & ~(shared & is_wide))
    order = k * (others.size + n * is_wide + 1)
    cost = order**3 + k * order * (n * order / k if is_wide else design.X.n_stored)
    if cost > max_cost_ratio * (k * design.X.n_stored + 1e6):
        return np.full((alphas.size, k), np.nan)

    narrow, features = loss, others
    weights, free = weights[others] if not is_wide else weights, free[..., others]
    if is_wide:
        narrow = _compress_columns(loss, np.where(shared, 1 / np.sqrt(weights), 0.0), others)
        features, weights = np.arange(n + others.size), np.append(np.ones(n), weights[others])
        free = np.dstack([np.ones((alphas.size, k, n), bool), free])
    free = np.dstack([free, np.full((alphas.size, k, 1), design.centred)])
    weights = np.append(weights, 0.0)
    fitted_panel, panel = (
        loss.panel(support),
        narrow.panel(np.append(features, narrow.n_features - 1)),
    )

    def compute_trace(index: int) -> Array:
        coordinates = np.flatnonzero(free[index])
        curvature = loss.family.evaluate(fitted_panel.times(coefs[index]), loss.y)[2]
        matrix = narrow.hessian(panel, curvature, coordinates).matrix()
        ridge = (
            alphas[index] * np.tile(weights, k)[coordinates] + REGULARISATION * matrix.diagonal()
        )
        matrix.flat[:: len(matrix) + 1] += ridge
        shares = np.zeros(free[index].shape)
        shares.flat[coordinates] = factorise(matrix).compute_hat_diagonal(ridge)
        return shares[:, :-1].sum(axis=1)

    return np.array(parallel_map(compute_trace, range(alphas.size)))


def _compress_columns(loss: Likelihood, scales: Array, others: Indices) -> Likelihood:
    """Replace the scaled columns by one for each row, with the same ZZ'; `others` follow them."""
    design, rows = loss.design, as_slice(loss.design.rows)
    values, vectors = eigh(design.X.row_gram(rows, design.offsets, scales))
    values[values < 1e-14 * values.max()] = 0.0
    columns = np.hstack([vectors * np.sqrt(values), design.X.take(rows, as_slice(others))])
    narrow = Rows(Dense(columns), loss.y, loss.weights).row_design(design.centred)
    return Likelihood(narrow, loss.y, loss.family)
