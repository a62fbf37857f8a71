"""Coordinate descent on the quadratic model of a Newton step, over compressed columns."""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.runtime.jit import kernel
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER

MOST_SWEEPS = 20


@kernel
def descend(
    pointers: AnyArray,
    rows: AnyArray,
    values: Array,
    weights: Array,
    curvature: Array,
    table: Array,
    alpha: float,
    free: AnyArray,
    centred: bool,
    gradient: Array,
    reduction: float,
    stop: AnyArray,
    coef: Array,
) -> int:
    """Minimise the quadratic model a coordinate at a time, in place. Returns the sweeps taken.

    With several outputs, a row's Hessian is diag(p) − pp' for its `curvature` p. If `centred`, the
    last column is the ones, and each move takes it along, which is to centre the column.
    """
    (outputs, n), width = curvature.shape, len(pointers) - 1
    change, mean = np.zeros((outputs, n)), np.zeros(n)
    bends, pulls, before = np.empty(n), np.zeros(n), np.empty(n)
    means, squares = np.zeros(len(coef)), np.zeros(len(coef))
    first = 0.0
    for sweep in range(MOST_SWEEPS):
        moved = 0.0
        for k in range(outputs):
            # `pulls` is what the moves so far have taken from the weighted residuals.
            mass, total = 1e-300, 0.0
            for i in range(n):
                bends[i] = weights[i] * curvature[k, i]
                if outputs > 1:
                    before[i] = pulls[i] = bends[i] * (change[k, i] - mean[i])
                    bends[i] = bends[i] * (1 - curvature[k, i]) + 1e-300
                mass, total = mass + bends[i], total + pulls[i]
            for j in range(width):
                c = k * width + j
                if not free[c]:
                    continue
                entries = range(pointers[j], pointers[j + 1])
                if sweep == 0:
                    for entry in entries:
                        means[c] += values[entry] * bends[rows[entry]]
                        squares[c] += values[entry] ** 2 * bends[rows[entry]]
                shift = means[c] / mass if centred and j < width - 1 else 0.0
                pull = gradient[c] - shift * (gradient[k * width + width - 1] - total)
                for entry in entries:
                    pull -= values[entry] * pulls[rows[entry]]
                square = max(squares[c] - shift * means[c], 1e-8 * squares[c]) + 1e-300
                value, kink = pull + square * coef[c], alpha * table[L1, c]
                value = (value - min(max(value, -kink), kink)) / (square + alpha * table[L2, c])
                value = min(max(value, table[LOWER, c]), table[UPPER, c])
                step, coef[c] = value - coef[c], value
                if step != 0:
                    moved, total = moved + square * step**2, total + step * means[c]
                    for entry in entries:
                        pulls[rows[entry]] += step * values[entry] * bends[rows[entry]]
            for i in range(n if outputs > 1 else 0):
                step = (pulls[i] - before[i]) / bends[i]
                change[k, i] += step
                mean[i] += step * curvature[k, i]
        first = max(first, moved)
        if moved <= reduction**2 * first or stop[0]:
            return sweep + 1
    return MOST_SWEEPS
