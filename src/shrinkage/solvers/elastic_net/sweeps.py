"""The compiled part of `descent`. Each alpha is a lane, and a lone alpha is a plain number.

`pulls` is W times the residual of the uncentred columns, and `drift` its sum, so centring touches
no further rows.
"""

import numpy as np

from shrinkage.matrices.sparse_kernels import column_dot
from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.jit import kernel
from shrinkage.runtime.lanes import lane_sum, load, store
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER

# The columns of `table`: a feature's penalty, mean, mean square and its root, and allowed miss.
MEAN, SQUARE, ROOT, SLACK = range(4, 8)
# Steps this much longer than a coordinate's best save about a quarter of the sweeps.
OVERSHOOT = 1.15


@kernel
def sweep_round(
    pointers: AnyArray,
    rows: AnyArray,
    values: Array,
    weights: Array,
    columns: Indices,
    table: Array,
    alphas: Array,
    coefs: Array,
    pulls: Array,
    drifts: Array,
    thorough: int,
    trail: Array,
    misses: Array,
) -> int:
    """Sweep once for each entry of `misses`, or until a full sweep misses by at most 1.

    A miss is the worst violation over its slack. Features at zero in every lane are looked at only
    in the first `thorough` sweeps, now and then, and near the end. `trail` gets each lane's
    iterates and their moves. Returns the number of sweeps.
    """
    alpha, drift, width, worst = load(alphas, 0), load(drifts, 0), trail.shape[1], np.inf
    flat = coefs.reshape(-1)
    for turn in range(len(misses)):
        full, worst = worst <= 3 or turn < thorough or turn % 6 == 5, 0.0
        for k, j in enumerate(columns):
            now = load(coefs, k)
            if table[k, SQUARE] == 0 or not (full or lane_sum(now * now) > 0):
                continue
            kink, bend = OVERSHOOT * table[k, L1] * alpha, table[k, L2] * alpha
            curvature = table[k, SQUARE] + bend
            gradient = column_dot(pointers, rows, values, j, pulls) - table[k, MEAN] * drift
            pull = now * curvature + OVERSHOOT * (gradient - bend * now)
            new = (pull - min(max(pull, 0.0 - kink), kink)) * (1.0 / curvature)
            new = min(max(new, table[k, LOWER]), table[k, UPPER])
            step = now - new
            miss = lane_sum(max(step, new - now) * curvature)
            if miss > 0:
                worst, drift = max(worst, miss / table[k, SLACK]), drift + table[k, MEAN] * step
                store(coefs, k, new)
                for entry in range(pointers[j], pointers[j + 1]):
                    i = rows[entry]
                    store(pulls, i, load(pulls, i) + weights[i] * values[entry] * step)
        store(drifts, 0, drift)
        misses[turn] = worst if full else max(worst, 2.0)
        if misses[turn] <= 1:
            return turn + 1
        for lane in range(width):
            before, point, move = (
                trail[0, lane, turn],
                trail[0, lane, turn + 1],
                trail[1, lane, turn],
            )
            for k in range(len(columns)):
                point[k] = flat[np.uintp(k * width + lane)]
                move[k] = (point[k] - before[k]) * table[k, ROOT]
    return len(misses)
