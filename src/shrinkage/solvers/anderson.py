"""Anderson's acceleration: the affine mean of an iteration's last points whose mean miss is least.

A miss is any vector that is nearly linear in the point and vanishes at the answer, such as the move
that led there. Points and misses are the rows of two tables, in any order, so these may be rings.
"""

import numpy as np

from shrinkage.runtime.arrays import Array
from shrinkage.runtime.jit import kernel
from shrinkage.runtime.small_systems import dot, solve_symmetric


@kernel
def extrapolate(
    points: Array, misses: Array, dots: Array, newest: int, unseen: int, out: Array
) -> None:
    """Write the mean to `out`, or the newest point if the mean is not finite.

    `dots` keeps the misses' inner products between calls, but for the last `unseen` rows written.
    """
    size, width = misses.shape
    for age in range(unseen):
        a = (newest - age) % size
        for b in range(size):
            if not 0 <= (newest - b) % size < age:
                dots[a, b] = dots[b, a] = dot(misses[a], misses[b], width)
    system, shares, total = np.empty((size, size)), np.empty(size), 0.0
    for a in range(size):
        for b in range(a):
            system[a, b] = dots[a, b]
        system[a, a], shares[a] = dots[a, a] * (1 + 1e-10) + 1e-300, 1.0
    solve_symmetric(system, size, shares)
    for a in range(size):
        total += shares[a]
    latest = points[newest]
    for j in range(len(out)):
        out[j] = latest[j]
    for a in range(size if 0 < abs(total) < np.inf else 0):
        share, other = shares[a] / total, points[a]
        for j in range(len(out)):
            out[j] += share * (other[j] - latest[j])
