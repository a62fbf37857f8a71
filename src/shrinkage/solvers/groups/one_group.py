"""The minimum over one group whose block of G is diagonal.

With curvatures d and the pull z = gradient + dβ, the minimiser is z / (d + αρ / t). Its norm t
solves Σ z² / (d t + αρ)² = 1, whose reciprocal root is so nearly linear that one Newton step from
the old norm will do.
"""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.runtime.jit import helper
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER

# The rows of `table`: the elastic net's, then the curvature d of each feature, and its weight in
# the length of a move, about √d.
BEND, WEIGHT = range(4, 6)
# A zero group is quiet while its squared pull is under this share of what would move it.
QUIET = 0.96


@helper
def minimise(
    table: Array,
    low: np.uintp,
    high: np.uintp,
    radius: float,
    alphas: Array,
    coefs: Array,
    gradients: Array,
    unit: float,
    lines: AnyArray,
    height: int,
    work: AnyArray,
    offset: np.uintp,
    pulls: Array,
) -> bool:
    """Move features `low` to `high` in each live lane, and say if they are quiet in all.

    Feature j has row j − `offset` of `work`, with a column for each line. It holds how far the
    gradient has fallen, and receives the move, both in the scale of the sweeps' matrix.
    """
    k, quiet, scale = np.uintp(pulls.shape[1]), True, 1 / unit
    for line in range(np.uintp(0), np.uintp(height), k):
        first = lines[line]
        alpha, square, old_square = alphas[first], 0.0, 0.0
        for j in range(low, high):
            kink, gain = alpha * table[L1, j], table[WEIGHT, j] * unit
            for output in range(k):
                old = coefs[first + output, j]
                pull = gradients[first + output, j] + table[BEND, j] * old
                pull -= gain * work[j - offset, line + output]
                pull -= min(max(pull, -kink), kink)
                pulls[j - low, output] = pull = min(max(pull, table[LOWER, j]), table[UPPER, j])
                square += pull * pull
                old_square += old * old
        reach, kept, extra = alpha * radius, 1.0, 0.0
        quiet &= (old_square == 0) & (square < QUIET * reach * reach)
        if square <= reach * reach:
            kept = 0.0
        elif high - low == 1:
            kept = 1 - reach / np.sqrt(square)
        elif reach > 0:
            norm, total, slope = np.sqrt(old_square), 0.0, 0.0
            for j in range(low, high):
                bend = table[BEND, j] + alpha * table[L2, j]
                inverse = 1 / (bend * norm + reach)
                for output in range(k):
                    term = (pulls[j - low, output] * inverse) ** 2
                    total += term
                    slope += term * inverse * bend
            extra = reach / max(norm + total * (np.sqrt(total) - 1) / slope, 0.0)
        for j in range(low, high):
            share = kept / (table[BEND, j] + alpha * table[L2, j] + extra)
            for output in range(k):
                value = pulls[j - low, output] * share
                move, coefs[first + output, j] = value - coefs[first + output, j], value
                work[j - offset, line + output] = move * table[WEIGHT, j] * scale
    return quiet
