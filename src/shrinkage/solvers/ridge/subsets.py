"""Solving with many overlapping blocks of one Gram matrix, such as the active sets of a path.

The features that all the blocks share are eliminated once. Each half of the list then does the same
to the Schur complement, so a hundred blocks cost little more than the largest.
"""

from collections.abc import Callable

import numpy as np

from shrinkage.runtime.arrays import Array, Mask
from shrinkage.runtime.linalg import cholesky, solve_triangular
from shrinkage.runtime.threads import checkpoint

# Up to this order, factorising every block costs less than the calls that would share the work.
SMALL = 40


def subset_solver(gram: Array, subsets: Mask) -> Callable[[Array], Array]:
    """A function from a right-hand side for each subset to the solutions, zero outside it.

    Where Cholesky's method fails, the solution is NaN.
    """
    checkpoint()
    if len(gram) <= SMALL:
        blocks = np.where(subsets[:, None] & subsets[:, :, None], gram, np.eye(len(gram)))
        return lambda rows: np.linalg.solve(blocks, (rows * subsets)[..., None])[..., 0].astype(
            float
        )
    in_all = subsets.all(axis=0)
    shared, others = np.flatnonzero(in_all), np.flatnonzero(subsets.any(axis=0) & ~in_all)
    factor, lines = gram[shared].take(shared, axis=1), gram[others]
    if not cholesky(factor):
        return lambda rows: np.full(rows.shape, np.nan)
    border = solve_triangular(factor, lines.take(shared, axis=1), transposed=True)
    halves = []
    if others.size:
        complement, middle = lines.take(others, axis=1) - border @ border.T, len(subsets) // 2
        for half in slice(middle), slice(middle, None):
            halves.append((half, subset_solver(complement, subsets[half, others])))

    def solve(rows: Array) -> Array:
        solved = np.zeros(rows.shape)
        forward = solve_triangular(factor, rows[:, shared], transposed=True)
        for half, solve_half in halves:
            solved[half, others] = outer = solve_half(rows[half, others] - forward[half] @ border.T)
            forward[half] -= outer @ border
        solved[:, shared] = solve_triangular(factor, forward)
        return solved

    return solve
