"""The state of each alpha, or lane: where it starts, and what it makes of each pass."""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices, Mask
from shrinkage.runtime.jit import kernel
from shrinkage.solvers.anderson import extrapolate
from shrinkage.solvers.glm.optimality import urge
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER

# The rows of `state`: a step goes from START, where the smooth part's gradient is PULL, to BETA,
# where the model's is SLOPE. SIDE is the sign of an active coordinate, and 0 for a resting one.
START, PULL, BETA, SLOPE, SIDE = range(5)
# `history` has the last few of START and PULL, and of what the model missed by.
MISS, MEMORY = 2, 6


@kernel
def prepare(
    table: Array,
    alphas: Array,
    anchor: Array,
    coefs: Array,
    gradients: Array,
    state: Array,
    steady: Mask,
    wanted: Mask,
    possible: Mask,
) -> None:
    """Start each lane at its guess, with the active set of `anchor`, and sort the coordinates.

    The `steady` should stay active, the `wanted` may enter or leave, and only the `possible` need
    be in the Hessian.
    """
    for j, value in enumerate(anchor):
        kink, lower, upper = table[L1, j], table[LOWER, j], table[UPPER, j]
        free = lower < value < upper and (value != 0 or kink == 0)
        entry, moves, shrinks = 0.0, False, False
        for lane, alpha in enumerate(alphas):
            pull = gradients[lane, j] - alpha * table[L2, j] * coefs[lane, j]
            state[START, lane, j], state[PULL, lane, j] = coefs[lane, j], pull
            state[BETA, lane, j], state[SIDE, lane, j] = value, free * (-1.0 if value < 0 else 1.0)
            entry, moves = (
                max(entry, abs(pull) / alpha * (lower < upper)),
                moves or coefs[lane, j] != value,
            )
            shrinks |= kink > 0 and coefs[lane, j] * value < 0.5 * value**2
        steady[j] = free and not shrinks
        wanted[j] = (free or moves or entry > 0.98 * kink) and not steady[j]
        possible[j] = free or moves or entry > 0.85 * kink


@kernel
def assess(
    table: Array,
    norms: Array,
    tolerances: Array,
    alphas: Array,
    live: Indices,
    gradients: Array,
    roles: AnyArray,
    count: int,
    state: Array,
    history: Array,
    dots: Array,
    errors: Array,
    wanted: Mask,
) -> None:
    """Measure each lane's error, and mix its last few points into the start of its next step.

    The mixture is the one whose gradient the model would have missed by least.
    """
    size, newest = min(count + 1, MEMORY), count % MEMORY
    for lane in live:
        past, alpha, worst = history[lane], alphas[lane], 0.0
        for j in range(len(norms)):
            value = state[BETA, lane, j]
            pull = gradients[lane, j] - alpha * table[L2, j] * value
            error = abs(urge(table, j, alpha, value, pull)) / tolerances[lane, j]
            worst = max(worst, error) if error < np.inf else np.inf
            if error > 1 and roles[j] == 0:
                wanted[j] = True
            past[START, newest, j], past[PULL, newest, j] = value, pull
            active = state[SIDE, lane, j] != 0
            past[MISS, newest, j] = (pull - state[SLOPE, lane, j]) / norms[j] if active else 0.0
        errors[lane] = worst
        for row in (START, PULL):
            points, misses, unseen = past[row, :size], past[MISS, :size], int(row == START)
            extrapolate(points, misses, dots[lane], newest, unseen, state[row, lane])
