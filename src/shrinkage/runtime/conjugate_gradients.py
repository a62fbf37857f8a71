"""Preconditioned conjugate gradients, for several right-hand sides side by side."""

from collections.abc import Callable

import numpy as np

from shrinkage.runtime.arrays import Array, row_dots
from shrinkage.runtime.jit import kernel
from shrinkage.runtime.threads import checkpoint


def conjugate_gradients(
    times: Callable[[Array], Array], rhs: Array, diagonal: Array, reduction: float, limit: int
) -> Array:
    """Solve Ax = b for each row b, until its preconditioned residual falls by `reduction`."""
    state = np.zeros((4, *rhs.shape))
    solution, residual, direction, inverse = state
    residual[:], inverse[:] = rhs, 1 / diagonal
    direction[:] = residual * inverse
    sizes = row_dots(residual, direction)
    goals = reduction**2 * sizes
    for _ in range(limit if sizes.any() else 0):
        checkpoint()
        if not _advance(state, np.ascontiguousarray(times(direction)), sizes, goals):
            break
    return solution.copy()


@kernel
def _advance(state: Array, images: Array, sizes: Array, goals: Array) -> bool:
    """One step, given A times each direction. True if some row needs another."""
    unfinished = False
    for k in range(len(sizes)):
        solution, residual, direction, inverse = state[0, k], state[1, k], state[2, k], state[3, k]
        image, curvature, length, size = images[k], 0.0, 0.0, 0.0
        for j in range(len(image)):
            curvature += direction[j] * image[j]
            length += direction[j] ** 2 / inverse[j]
        # A direction with no curvature is round-off in the null space: that row is done.
        if sizes[k] > goals[k] and curvature > 1e-15 * length:
            step = sizes[k] / curvature
            for j in range(len(image)):
                solution[j] += step * direction[j]
                residual[j] -= step * image[j]
                size += residual[j] ** 2 * inverse[j]
            turn = size / sizes[k]
            for j in range(len(image)):
                direction[j] = residual[j] * inverse[j] + turn * direction[j]
        sizes[k] = size
        unfinished |= size > goals[k]
    return unfinished
