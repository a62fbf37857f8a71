"""What a square-root lasso on all the other columns leaves of a column, for many columns at once.

The residual r is wanted only for a property that can be checked, |x'r| ≤ λ‖r‖ for every other
column x, and a few percent's slack does no harm. So coordinate descent is enough, on the features
that one matrix product, shared by the whole block, finds to be in violation.
"""

import numpy as np

from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.jit import helper, kernel
from shrinkage.runtime.threads import checkpoint

SLACK = 0.02
# A shorter residual counts as this long, or a column that the others make up would never settle.
SHORTEST = 2e-3
MOST_ROUNDS, SWEEPS = 500, 100


def nodewise_scores(columns: Array, targets: Indices, limit: float) -> Array:
    """The residuals, scaled to unit length, of the `targets` among unit `columns`, one a row.

    One that misses the `limit` λ by half, as that of a column with a duplicate does, is zero.
    """
    residuals, coefs = columns[targets], np.zeros((targets.size, len(columns)))
    worst, pending = np.zeros(targets.size), np.arange(targets.size)
    for passes in range(MOST_ROUNDS + 1):
        checkpoint()
        products = residuals[pending] @ columns.T
        sweeps = min(4 * passes + 4, SWEEPS) * (passes < MOST_ROUNDS)
        pending = descend(
            columns, targets, pending, products, limit, sweeps, coefs, residuals, worst
        )
        if not pending.size:
            break
    lengths = np.linalg.norm(residuals, axis=1)
    return residuals * np.where(worst < 1.5 * limit * lengths, 1 / lengths, 0.0)[:, None]


@helper
def working_set(products: Array, coef: Array, alpha: float, span: int, found: Indices) -> int:
    """List the features in use, and the worst violator in each `span` of the others."""
    count = 0
    for first in range(0, len(coef), span):
        best, top = -1, alpha
        for j in range(first, min(first + span, len(coef))):
            if coef[j] != 0:
                found[count] = j
                count += 1
            elif abs(products[j]) > top:
                best, top = j, abs(products[j])
        if best >= 0:
            found[count] = best
            count += 1
    return count


@helper
def penalty(residual: Array, limit: float) -> float:
    square = 0.0
    for value in residual:
        square += value * value
    return limit * max(np.sqrt(square), SHORTEST)


@helper
def sweep(columns: Array, features: Indices, alpha: float, coef: Array, residual: Array) -> float:
    """One pass of the lasso's coordinate descent. Returns the largest change."""
    largest = 0.0
    for j in features:
        column, goal = columns[j], coef[j]
        for i in range(len(residual)):
            goal += column[i] * residual[i]
        change = goal - min(max(goal, -alpha), alpha) - coef[j]
        if change != 0:
            coef[j] += change
            largest = max(largest, abs(change))
            for i in range(len(residual)):
                residual[i] -= change * column[i]
    return largest


@kernel
def descend(
    columns: Array,
    targets: Indices,
    pending: Indices,
    products: Array,
    limit: float,
    sweeps: int,
    coefs: Array,
    residuals: Array,
    worst: Array,
) -> Indices:
    """Note each pending target's `worst` product, improve those that need it, and return them."""
    p, n = columns.shape
    found, span, n_left = np.empty(p, np.intp), max(p // max(n // 4, 32), 1), 0
    for k in range(len(pending)):
        row = pending[k]
        product, coef, residual = products[k], coefs[row], residuals[row]
        product[targets[row]] = 0.0
        alpha = penalty(residual, limit)
        count = working_set(product, coef, alpha, span, found)
        top, least = 0.0, alpha
        for j in found[:count]:
            top = max(top, abs(product[j]))
            least = min(least, product[j] * np.sign(coef[j])) if coef[j] != 0 else least
        worst[row] = top
        if top <= (1 + SLACK) * alpha and least >= (1 - SLACK) * alpha:
            continue
        for _ in range(sweeps):
            if sweep(columns, found[:count], alpha, coef, residual) < SLACK / 10 * alpha:
                break
            alpha = penalty(residual, limit)
        pending[n_left] = row
        n_left += 1
    return pending[:n_left]
