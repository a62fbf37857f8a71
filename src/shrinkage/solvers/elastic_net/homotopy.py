"""The first features to enter the lasso's path, by following it from kink to kink.

Only the order of entry is wanted, so X is read in single precision, which halves the cost of the
one product that each kink needs. Two features that tie to six digits may therefore swap.
"""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.jit import helper, kernel

# Below this share of the largest alpha, single precision no longer tells the features apart.
LOWEST = 1e-3
# A column with less than this share of its square outside the active ones' span is dependent.
DEPENDENT = 1e-6


@helper
def factorise(columns: Array, factor: Array, first: int, size: int) -> bool:
    """Renew the rows of the lower Cholesky factor from `first` on; false if it is singular."""
    for i in range(first, size):
        for j in range(i + 1):
            entry = 0.0
            for k in range(columns.shape[1]):
                entry += columns[i, k] * columns[j, k]
            rest = entry
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if i == j and not rest > DEPENDENT * entry:
                return False
            factor[i, j] = np.sqrt(rest) if i == j else rest / factor[j, j]
    return True


@helper
def solve(factor: Array, size: int, right: Array, out: Array) -> None:
    for i in range(size):
        rest = right[i]
        for k in range(i):
            rest -= factor[i, k] * out[k]
        out[i] = rest / factor[i, i]
    for i in range(size - 1, -1, -1):
        out[i] /= factor[i, i]
        for k in range(i):
            out[k] -= factor[i, k] * out[i]


@helper
def correlate(X: AnyArray, rows: Indices, vector: Array, gains: AnyArray, out: AnyArray) -> None:
    """gains × X[rows]'vector, four rows at a time so that `out` is seldom rewritten."""
    out[:] = 0
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        a, b, c, d = X[rows[i]], X[rows[i + 1]], X[rows[i + 2]], X[rows[i + 3]]
        s, t = np.float32(vector[i]), np.float32(vector[i + 1])
        u, v = np.float32(vector[i + 2]), np.float32(vector[i + 3])
        for j in range(len(out)):
            out[j] += s * a[j] + t * b[j] + u * c[j] + v * d[j]
    for i in range(whole, len(rows)):
        a, s = X[rows[i]], np.float32(vector[i])
        for j in range(len(out)):
            out[j] += s * a[j]
    for j in range(len(out)):
        out[j] *= gains[j]


@helper
def soonest(gradient: AnyArray, slope: AnyArray, alpha: float, rates: AnyArray) -> int:
    """The feature whose gradient first meets ±alpha. `rates` are one over each one's wait."""
    level, tiny, one = np.float32(alpha), np.float32(1e-9 * alpha), np.float32(1)
    for j in range(len(rates)):
        up = (one - slope[j]) / max(level - gradient[j], tiny)
        down = (one + slope[j]) / max(level + gradient[j], tiny)
        rates[j] = max(up, down)
    # The greater of the two is positive, and positive floats sort as their bits do, in vectors.
    bits = rates.view(np.int32)
    top = bits[0]
    for j in range(len(bits)):
        top = max(top, bits[j])
    j = 0
    while bits[j] != top:
        j += 1
    return j


@kernel
def first_to_enter(
    X: AnyArray, rows: Indices, y: Array, weights: Array, gains: AnyArray, centred: bool, count: int
) -> tuple[AnyArray, bool]:
    """Mark the first `count` features to enter, and say whether the path could be followed so far.

    The lasso is of y on X[rows] × gains, with `weights` that sum to one. All are near unit size.
    """
    n, p = len(rows), X.shape[1]
    entered, resting = np.zeros(p, np.bool_), gains.copy()  # An active feature's gain is zeroed.
    gradient, slope, rates = np.empty_like(gains), np.empty_like(gains), np.empty_like(gains)
    columns, factor = np.empty((count, n)), np.empty((count, count))
    active, signs = np.empty(count, np.intp), np.empty(count)
    coefs, direction, roots = np.empty(count), np.empty(count), np.sqrt(weights)

    correlate(X, rows, weights * (y - centred * (weights * y).sum()), resting, gradient)
    new = int(np.abs(gradient).argmax())
    alpha = top = float(abs(gradient[new]))
    size = found = changed = 0
    for _ in range(8 * count):
        if not alpha > max(LOWEST * top, 1e-6):
            break
        if new >= 0:
            mean = 0.0
            for i in range(n):
                mean += centred * weights[i] * X[rows[i], new]
            for i in range(n):
                columns[size, i] = (X[rows[i], new] - mean) * roots[i] * gains[new]
            active[size], signs[size], coefs[size] = new, np.sign(gradient[new]), 0.0
            found += not entered[new]
            entered[new], resting[new], gradient[new] = True, 0, 0
            changed, size = size, size + 1
        if not factorise(columns, factor, changed, size):
            break
        if found == count:
            return entered, True

        solve(factor, size, signs, direction)
        motion = np.zeros(n)
        for k in range(size):
            for i in range(n):
                motion[i] += direction[k] * columns[k, i] * roots[i]
        correlate(X, rows, motion, resting, slope)
        new = soonest(gradient, slope, alpha, rates)
        step = 1.0 / rates[new]
        for k in range(size):
            if 0 < -coefs[k] / direction[k] < step:
                step, changed, new = -coefs[k] / direction[k], k, -1
        alpha -= step
        for k in range(size):
            coefs[k] += step * direction[k]
        for j in range(p):
            gradient[j] -= np.float32(step) * slope[j]
        if new < 0:  # A coefficient reached zero: the last active feature takes its place.
            old, size = active[changed], size - 1
            resting[old], gradient[old] = gains[old], signs[changed] * alpha
            active[changed], signs[changed], coefs[changed] = active[size], signs[size], coefs[size]
            for i in range(n):
                columns[changed, i] = columns[size, i]
    return entered, False
