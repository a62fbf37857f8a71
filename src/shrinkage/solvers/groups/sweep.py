"""One sweep of block descent, at several alphas side by side.

Each alpha is a lane, and one pass over the matrix serves them all. `coefs` has a row for each lane
and, within it, each output; `lines` lists the rows of the lanes that are still live. Unsigned
indices spare Numba's check for negative ones.

Exact gradients are given at some origin. What the shift from there adds is computed in single
precision, at twice the speed. The matrix is `left` times the transpose of `right`, or `left` alone
if `right` has no rows; `shifts` holds what `left` multiplies. To keep them in range, rows and
columns are divided by their weights, and shifts are weighted and in multiples of `unit`.
"""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.jit import helper
from shrinkage.solvers.groups.one_group import minimise
from shrinkage.solvers.groups.tiles import add_rows, products

# Groups are taken in panels, whose gradients are one product, until one has this many features.
PANEL = 5
# A group is skipped once it has been quiet for this many sweeps, all that may still be combined.
MEMORY = 6


@helper
def sweep(
    left: AnyArray,
    right: AnyArray,
    table: Array,
    edges: AnyArray,
    radii: Array,
    alphas: Array,
    coefs: Array,
    gradients: Array,
    unit: float,
    shifts: AnyArray,
    lines: AnyArray,
    height: int,
    thorough: bool,
    unrest: Indices,
    panel: AnyArray,
    work: AnyArray,
    pulls: Array,
) -> bool:
    """Minimise over each group in turn, and say whether any was skipped."""
    group, skipped, factored = 0, False, len(right) > 0
    while group < len(radii):
        first, size = group, int(np.intp(0))
        while group < len(radii) and size < PANEL and (size == 0 or size % 3):
            if thorough or unrest[group] > 0:
                for j in range(edges[group], edges[group + 1]):
                    panel[size] = j
                    size += 1
            group += 1
        products(left, panel, size, shifts, lines, height, work)
        done, moved = np.uintp(0), False
        for g in range(first, group):
            if not (thorough or unrest[g] > 0):
                skipped = True
                continue
            low, high = edges[g], edges[g + 1]
            quiet = minimise(
                table, low, high, radii[g], alphas, coefs, gradients, unit,
                lines, height, work, low - done, pulls,
            )  # fmt: skip
            unrest[g] = unrest[g] - 1 if quiet else MEMORY
            start, done, moved = done, done + high - low, moved or not quiet
            for i in range(start, start if quiet else done):
                for line in range(0 if factored else height):
                    shifts[lines[line], panel[i]] += work[i, line]
                for later in range(done, np.uintp(size)):
                    entry = _entry(left, right, panel[later], panel[i])
                    for line in range(height):
                        work[later, line] += entry * work[i, line]
        if factored and moved:
            add_rows(right, panel, size, shifts, lines, height, work)
    return skipped


@helper
def _entry(left: AnyArray, right: AnyArray, i: np.uintp, j: np.uintp) -> np.float32:
    if len(right) == 0:
        return left[i, j]
    total = np.float32(0)
    for column in range(left.shape[1]):
        total += left[i, column] * right[j, column]
    return total
