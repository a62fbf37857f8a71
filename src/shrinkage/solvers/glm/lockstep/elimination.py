"""The kernels that eliminate the base of a `Tableau`, for eight vectors at a time."""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.jit import helper, kernel
from shrinkage.runtime.lanes import WIDTH, Lanes, load, store, zero_like

# The bits of a coordinate's role.
BASE, LISTED = 1, 2


@kernel
def gather(matrix: Array, places: Indices, diagonal: Array, base: Indices, out: Array) -> None:
    """The upper triangle of the base's block of matrix[places, places] + diag(diagonal)."""
    sources = np.empty(len(base), np.uintp)
    for b, j in enumerate(base):
        sources[b] = places[j]
    for a, j in enumerate(base):
        source, target = matrix[places[j]], out[a]
        for b in range(np.uintp(a), np.uintp(len(base))):
            target[b] = source[sources[b]]
        target[a] += diagonal[j]


@helper
def combine(weights: Array, lanes: Array, start: int) -> Lanes:
    """Σ weights[i] lanes[i], from `start` on."""
    even, odd, last = zero_like(lanes), zero_like(lanes), len(weights) - 1
    for i in range(start, last, 2):
        even = even + weights[np.uintp(i)] * load(lanes, i)
        odd = odd + weights[np.uintp(i + 1)] * load(lanes, i + 1)
    if (last - start) % 2 == 0:
        even = even + weights[last] * load(lanes, last)
    return even + odd


@helper
def subtract(lanes: Array, weights: Array, value: Lanes, start: int) -> None:
    for i in range(start, len(weights)):
        store(lanes, i, load(lanes, i) - weights[np.uintp(i)] * value)


@helper
def forward(factor: Array, lanes: Array) -> None:
    """Multiply by R⁻ᵀ."""
    for i in range(len(factor)):
        solved = 1 / factor[i, i] * load(lanes, i)
        store(lanes, i, solved)
        subtract(lanes, factor[i], solved, i + 1)


@helper
def backward(factor: Array, lanes: Array) -> None:
    """Multiply by R⁻¹."""
    for i in range(len(factor) - 1, -1, -1):
        rest = load(lanes, i) - combine(factor[i], lanes, i + 1)
        store(lanes, i, 1 / factor[i, i] * rest)


@kernel
def extend(
    matrix: Array,
    places: Indices,
    diagonal: Array,
    roles: AnyArray,
    base: Indices,
    listed: Indices,
    old: int,
    factor: Array,
    border: Array,
    core: Array,
) -> None:
    """Fill in `border` and `core` for the coordinates listed after the first `old`."""
    lanes, products = np.zeros((len(base), WIDTH)), np.empty((1, WIDTH))
    for first in range(old, len(listed), WIDTH):
        new = listed[first : first + WIDTH]
        for lane, j in enumerate(new):
            source = matrix[places[j]]
            for i, other in enumerate(base):
                lanes[i, lane] = (
                    source[np.uintp(places[other])] if roles[j] == LISTED else other == j
                )
        forward(factor, lanes)
        for lane in range(len(new)):
            for i in range(len(base)):
                border[first + lane, i] = lanes[i, lane]
        for a in range(first + len(new)):
            store(products, 0, combine(border[a], lanes, 0))
            for lane, j in enumerate(new):
                entry, other = products[0, lane], listed[a]
                if roles[j] == roles[other] == LISTED:
                    entry -= matrix[places[j], places[other]] + diagonal[j] * (j == other)
                core[a, first + lane] = core[first + lane, a] = entry
