"""How far each coordinate is from optimal, and how far it may be. `table` is the elastic net's."""

import numpy as np

from shrinkage.runtime.arrays import EPS, Array
from shrinkage.runtime.jit import helper, kernel
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER


@helper
def urge(table: Array, j: int, alpha: float, value: float, pull: float) -> float:
    """By how much the gradient misses the subdifferential of the lasso part and the bounds."""
    kink = alpha * table[L1, j]
    low = -np.inf if value <= table[LOWER, j] else kink if value > 0 else -kink
    high = np.inf if value >= table[UPPER, j] else -kink if value < 0 else kink
    return pull - min(max(pull, low), high)


@kernel
def violations(table: Array, alpha: float, coef: Array, gradient: Array, out: Array) -> float:
    """Write each coordinate's urge, and return the penalty."""
    penalty = 0.0
    for j, value in enumerate(coef):
        slope = alpha * table[L2, j] * value
        out[j] = urge(table, j, alpha, value, gradient[j] - slope)
        penalty += alpha * table[L1, j] * abs(value) + slope * value / 2
    return penalty


@kernel
def tolerances(
    table: Array,
    kinks: Array,
    norms: Array,
    alpha: float,
    tol: float,
    size: float,
    loss: float,
    out: Array,
) -> None:
    """Violations that leave the duality gap within `tol`, where the residuals have this `size`."""
    share = 0.02 * size
    for j, kink in enumerate(kinks):
        if kink > 0 and alpha * kink < share * norms[j]:
            share = alpha * kink / norms[j]
    for j, kink in enumerate(kinks):
        wanted = 0.7 * tol * max(alpha * kink, share * norms[j])
        room = alpha * table[L2, j] * tol * loss / len(kinks)
        if kink == 0 and 0 < room < wanted**2:  # Under ridge, the gap sums their squares.
            wanted = np.sqrt(room)
        out[j] = max(wanted, (4 * EPS * size + 1e-150) * norms[j])
