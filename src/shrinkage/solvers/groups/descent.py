"""Sweeps until each lane is done, with Anderson's method combining its last few.

The arrays are those of sweep.py. A lane stops before the rounding of single precision can matter.
"""

import numpy as np

from shrinkage.runtime.arrays import EPS, AnyArray, Array, Indices
from shrinkage.runtime.jit import helper, kernel
from shrinkage.solvers.anderson import extrapolate
from shrinkage.solvers.groups.one_group import WEIGHT
from shrinkage.solvers.groups.sweep import MEMORY, PANEL, sweep
from shrinkage.solvers.groups.tiles import add_rows

# Rounding falsifies a move by less than this share of the shift.
ROUNDING = 1e-6
# A lane that is WAITING has yet to see a sweep that skips no group. One that is BLURRED needs exact
# gradients again.
LIVE, WAITING, BLURRED, DONE = range(4)


@kernel
def descend(
    left: AnyArray,
    right: AnyArray,
    table: Array,
    edges: AnyArray,
    radii: Array,
    alphas: Array,
    goals: Array,
    rough: float,
    coefs: Array,
    gradients: Array,
    unit: float,
    largest: int,
    limit: int,
    stop: AnyArray,
    states: Indices,
    counts: Indices,
) -> None:
    """Sweep until each lane's move is shorter than its goal, or its count reaches the limit.

    `alphas` has an entry for each row, and `largest` is the size of the largest group. While a move
    is longer than `rough` × alpha, no group is skipped.
    """
    (n_rows, width), n_lanes, weights = coefs.shape, len(goals), table[WEIGHT]
    k, room, thorough = n_rows // n_lanes, largest + 2 * PANEL + 4, bool(np.bool_(True))
    origin, begun = coefs.copy(), coefs.copy()
    shifts = np.zeros((n_rows, left.shape[1]), np.float32)
    work, pulls = np.zeros((room, n_rows + 3), np.float32), np.empty((largest, k))
    images, moves = np.empty((n_lanes * MEMORY, k * width)), np.empty((n_lanes * MEMORY, k * width))
    dots, mean = np.empty((n_lanes * MEMORY, MEMORY)), np.empty((1, k * width))[0]
    lines, panel = np.zeros(n_rows + 3, np.uintp), np.zeros(room, np.uintp)
    unrest, ages = np.zeros(len(radii), np.intp), np.zeros(n_lanes, np.intp)

    while not stop[0]:
        state, height = WAITING, int(np.intp(0))
        for lane in range(n_lanes):
            state = min(state, states[lane] if counts[lane] < limit else DONE)
        for row in range(n_rows):
            if states[row // k] == state and counts[row // k] < limit:
                lines[height] = row
                height += 1
        if height == 0:
            return
        skipped = sweep(
            left, right, table, edges, radii, alphas, coefs, gradients, unit, shifts,
            lines, height, thorough or state == WAITING, unrest, panel, work, pulls,
        )  # fmt: skip

        thorough = False
        for line in range(0, height, k):
            first = int(np.intp(lines[line]))
            lane, square, norm, shift = first // k, 0.0, 0.0, 0.0
            ring, age = lane * MEMORY, ages[lane]
            slot, last = ring + age % MEMORY, (age - 1) % MEMORY
            for row in range(first, first + k):
                at = np.uintp((row - first) * width)
                for j in range(np.uintp(width)):
                    images[slot, at + j] = value = coefs[row, j]
                    moves[slot, at + j] = move = (value - begun[row, j]) * weights[j]
                    square += move * move
                    norm += abs(value) * weights[j]
                    shift += ((value - origin[row, j]) * weights[j]) ** 2
            move, noise = np.sqrt(square), ROUNDING * np.sqrt(shift)
            goal = max(goals[lane], 4 * EPS * norm)
            thorough |= move > rough * alphas[first]
            states[lane], counts[lane], ages[lane] = LIVE, counts[lane] + 1, 0
            if max(move, noise) <= goal:
                states[lane] = WAITING if skipped else DONE
            elif noise > goal and move < 3 * noise:
                states[lane] = BLURRED
            elif counts[lane] < limit:
                # The combination starts afresh when a squared move doubles.
                if age and not square < 2 * dots[ring + last, last]:
                    age = 0
                    for j in range(k * width):
                        images[ring, j], moves[ring, j] = images[slot, j], moves[slot, j]
                newest, end, ages[lane] = age % MEMORY, ring + min(age + 1, MEMORY), age + 1
                extrapolate(images[ring:end], moves[ring:end], dots[ring:end], newest, 1, mean)
                _adopt(mean, moves[ring + newest], weights, coefs[first : first + k])
            for row in range(first, first + k):
                for j in range(width):
                    begun[row, j] = coefs[row, j]
        _measure_shifts(right, weights, coefs, origin, unit, shifts, lines, height, panel, work)


@helper
def _adopt(mean: Array, move: Array, weights: Array, coefs: Array) -> None:
    """Go to Anderson's mean, unless that is a long step against the last move.

    Along a null direction the moves are all alike, and such steps could run uphill without end.
    """
    (k, width), onward, excess = coefs.shape, 0.0, 0.0
    for output in range(k):
        at = np.uintp(output * width)
        for j in range(np.uintp(width)):
            step = (mean[at + j] - coefs[output, j]) * weights[j]
            onward += step * move[at + j]
            excess += abs(step) - 0.01 * abs(coefs[output, j]) * weights[j]
    for output in range(k if onward > 0 or excess < 0 else 0):
        at = np.uintp(output * width)
        for j in range(np.uintp(width)):
            coefs[output, j] = mean[at + j]


@helper
def _measure_shifts(
    right: AnyArray,
    weights: Array,
    coefs: Array,
    origin: Array,
    unit: float,
    shifts: AnyArray,
    lines: AnyArray,
    height: int,
    panel: AnyArray,
    work: AnyArray,
) -> None:
    """Afresh, since combining them like the coefficients would magnify their rounding."""
    width, size, scale = len(weights), int(np.intp(0)), 1 / unit
    for line in range(height):
        row = lines[line]
        for j in range(shifts.shape[1] if len(right) else 0):
            shifts[row, j] = 0.0
        for j in range(0 if len(right) else width):
            shifts[row, j] = (coefs[row, j] - origin[row, j]) * weights[j] * scale
    for j in range(len(right)):
        panel[size], moved = j, False
        for line in range(height):
            row = lines[line]
            work[size, line] = (coefs[row, j] - origin[row, j]) * weights[j] * scale
            moved |= work[size, line] != 0
        size += moved
        if size == 2 * PANEL or j == width - 1:
            add_rows(right, panel, size, shifts, lines, height, work)
            size = 0
