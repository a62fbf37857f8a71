"""Passes over a matrix in compressed columns: `pointers`, `rows` and `values`."""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.jit import helper, kernel
from shrinkage.runtime.lanes import WIDTH, Lanes, load, store, zero_like


@helper
def column_dot(pointers: AnyArray, rows: AnyArray, values: Array, j: int, lanes: Array) -> Lanes:
    """Column j times each lane. Two running sums hide the latency of an addition."""
    even = odd = zero_like(lanes)
    entry, end, one = pointers[j], pointers[j + 1], np.uint64(1)
    while entry + one < end:
        even = even + values[entry] * load(lanes, rows[entry])
        odd = odd + values[entry + one] * load(lanes, rows[entry + one])
        entry += one + one
    if entry < end:
        even = even + values[entry] * load(lanes, rows[entry])
    return even + odd


@kernel
def correlate(
    pointers: AnyArray,
    rows: AnyArray,
    values: Array,
    start: int,
    stop: int,
    lanes: Array,
    out: Array,
) -> None:
    sums = np.empty((1, WIDTH))
    for j in range(start, stop):
        store(sums, 0, column_dot(pointers, rows, values, j, lanes))
        for lane in range(len(out)):
            out[lane, j] = sums[0, lane]


@kernel
def times(
    pointers: AnyArray, rows: AnyArray, values: Array, columns: Indices, coefs: Array, out: Array
) -> None:
    for position, j in enumerate(columns):
        coef = load(coefs, position)
        for entry in range(pointers[j], pointers[j + 1]):
            store(out, rows[entry], load(out, rows[entry]) + values[entry] * coef)


@kernel
def gram_times(
    pointers: AnyArray,
    indices: AnyArray,
    values: Array,
    weights: Array,
    scratch: Array,
    centre: Array,
    columns: Indices,
    vectors: Array,
    out: Array,
) -> None:
    """Multiply each vector by the block of the centred X'WX that covers `columns`.

    Here X is in compressed rows, and each is read once for all the lanes of `scratch`.
    """
    p, flat = len(centre), scratch.reshape(-1)
    given, sums, width = scratch[:p], scratch[p:], len(flat) // (2 * p)
    for first in range(0, len(vectors), width):
        count, shift, total = min(width, len(vectors) - first), zero_like(given), zero_like(given)
        for lane in range(count):
            for k, j in enumerate(columns):
                flat[np.uintp(j * width + lane)] = vectors[first + lane, k]
        for j in range(p):
            shift = shift + centre[j] * load(given, j)
            store(sums, j, total)
        for i in range(len(weights)):
            fitted = weights[i] * (column_dot(pointers, indices, values, i, given) - shift)
            total = total + fitted
            for entry in range(pointers[i], pointers[i + 1]):
                store(sums, indices[entry], load(sums, indices[entry]) + values[entry] * fitted)
        for j in range(p):
            store(sums, j, load(sums, j) - centre[j] * total)
        for lane in range(count):
            for k, j in enumerate(columns):
                out[first + lane, k] = flat[np.uintp((p + j) * width + lane)]


@kernel
def statistics(
    pointers: AnyArray,
    rows: AnyArray,
    values: Array,
    weights: Array,
    n_weighted: int,
    mean: Array,
    variance: Array,
) -> None:
    """Two passes a column, with its zeros as one term, so that nothing cancels."""
    for j in range(len(mean)):
        total, covered, count = 0.0, 0.0, 0
        for entry in range(pointers[j], pointers[j + 1]):
            weight = weights[rows[entry]]
            total += weight * values[entry]
            covered += weight
            count += weight > 0
        square, drift = 0.0, 0.0
        for entry in range(pointers[j], pointers[j + 1]):
            drift += weights[rows[entry]] * (values[entry] - total)
            square += weights[rows[entry]] * (values[entry] - total) ** 2
        if count == n_weighted:
            mean[j], variance[j] = total + drift, max(square - drift**2, 0.0)
        else:
            mean[j], variance[j] = total, square + max(1 - covered, 0.0) * total**2


@kernel
def add_gram(
    pointers: AnyArray,
    rows: AnyArray,
    values: Array,
    columns: Indices,
    row_pointers: AnyArray,
    row_columns: AnyArray,
    row_values: Array,
    weights: Array,
    out: Array,
) -> None:
    """Add X[:, columns]' W B to `out`, where B is given in compressed rows."""
    for position, j in enumerate(columns):
        sums = out[position]
        for entry in range(pointers[j], pointers[j + 1]):
            i = np.intp(rows[entry])
            scale = weights[i] * values[entry]
            if scale != 0:
                for other in range(row_pointers[i], row_pointers[i + 1]):
                    sums[row_columns[other]] += scale * row_values[other]
