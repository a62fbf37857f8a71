"""The kernel that minimises the model of a `Tableau` in each lane."""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices, Mask
from shrinkage.runtime.jit import kernel
from shrinkage.runtime.lanes import WIDTH, load, store
from shrinkage.runtime.small_systems import dot, solve_symmetric
from shrinkage.solvers.glm.lockstep.elimination import (
    BASE,
    LISTED,
    backward,
    combine,
    forward,
    subtract,
)
from shrinkage.solvers.glm.lockstep.lanes import BETA, PULL, SIDE, SLOPE, START
from shrinkage.solvers.glm.optimality import urge
from shrinkage.solvers.penalty_table import L1, confined

MOST_PIVOTS = 60


@kernel
def pivot(
    table: Array,
    tolerances: Array,
    alpha: float,
    roles: AnyArray,
    listed: Indices,
    core: Array,
    offset: Array,
    state: Array,
    lane: int,
    lower: Array,
    inputs: Array,
) -> None:
    """Settle which listed coordinates are active in one lane, by block principal pivoting.

    Outside the base a coordinate's input is its move, and its output, offset + core × inputs, is
    its slope. In the base the input is the change in its slope, and the output is minus its move.
    """
    count = len(listed)
    start, beta, side, slope = (
        state[START, lane],
        state[BETA, lane],
        state[SIDE, lane],
        state[SLOPE, lane],
    )
    unknown, vector, goals = np.empty(count, np.intp), np.empty(count), np.empty((2, count))
    fewest, patience = count + 1, 3
    for _ in range(MOST_PIVOTS):
        size = 0
        for i, j in enumerate(listed):
            inner, inputs[i] = roles[j] != LISTED, 0.0
            if inner == (side[j] == 0):
                unknown[size] = i
                vector[size] = start[j] - beta[j] if inner else alpha * table[L1, j] * side[j]
                size += 1
            else:
                inputs[i] = (
                    alpha * table[L1, j] * side[j] - slope[j] if inner else beta[j] - start[j]
                )
        for a in range(size):
            row = core[unknown[a]]
            vector[a] -= offset[unknown[a]] + dot(row, inputs, count)
            for b in range(a + 1):
                lower[a, b] = row[np.uintp(unknown[b])]
        solve_symmetric(lower, size, vector)
        for a in range(size):
            inputs[unknown[a]] = vector[a]

        wrong = 0
        for i, j in enumerate(listed):
            inner, output = roles[j] != LISTED, offset[i] + dot(core[i], inputs, count)
            value = start[j] + (-output if inner else inputs[i])
            pull = slope[j] + inputs[i] if inner else output
            goals[0, i], goals[1, i] = value, pull
            if (
                confined(table, j, side[j], value) != value
                if side[j] != 0
                else abs(urge(table, j, alpha, beta[j], pull)) > 0.5 * tolerances[j]
            ):
                unknown[wrong] = i
                wrong += 1
        if wrong == 0:
            break
        # Changing all at once can cycle; changing only the first cannot.
        fewest, patience = min(wrong, fewest), 3 if wrong < fewest else patience - 1
        for a in range(wrong if patience > 0 else 1):
            i = unknown[a]
            j = listed[i]
            if side[j] != 0:
                beta[j], side[j] = confined(table, j, side[j], goals[0, i]), 0.0
            else:
                side[j] = 1.0 if (beta[j] if beta[j] != 0 else goals[1, i]) > 0 else -1.0
    for i, j in enumerate(listed):
        slope[j] = goals[1, i]
        if side[j] != 0:
            beta[j] = confined(table, j, side[j], goals[0, i])


@kernel
def step(
    table: Array,
    tolerances: Array,
    alphas: Array,
    live: Indices,
    roles: AnyArray,
    base: Indices,
    listed: Indices,
    factor: Array,
    border: Array,
    core: Array,
    state: Array,
    wanted: Mask,
) -> bool:
    """Solve for the base, settle the listed coordinates, and correct the base for their moves."""
    size, count = len(base), len(listed)
    moves, outer = np.zeros((size, WIDTH)), np.zeros((count, WIDTH))
    for lane in live:
        for i, j in enumerate(base):
            state[SLOPE, lane, j] = alphas[lane] * table[L1, j] * state[SIDE, lane, j]
            moves[i, lane] = state[PULL, lane, j] - state[SLOPE, lane, j]
    forward(factor, moves)
    for i in range(count):
        store(outer, i, combine(border[i], moves, 0))

    offset, inputs, lower = np.empty(count), np.empty(count), np.empty((count, count))
    for lane in live:
        for i, j in enumerate(listed):
            offset[i] = (state[PULL, lane, j] if roles[j] == LISTED else 0.0) - outer[i, lane]
        pivot(
            table, tolerances[lane], alphas[lane], roles, listed, core, offset, state, lane,
            lower, inputs,
        )  # fmt: skip
        for i in range(count):
            outer[i, lane] = inputs[i]

    for i in range(count):
        subtract(moves, border[i], load(outer, i), 0)
    backward(factor, moves)
    complete = True
    for lane in live:
        for i, j in enumerate(base):
            if roles[j] == BASE:
                value = state[START, lane, j] + moves[i, lane]
                state[BETA, lane, j] = confined(table, j, state[SIDE, lane, j], value)
                if abs(state[BETA, lane, j] - value) > 0:
                    wanted[j], complete = True, False
    return complete
