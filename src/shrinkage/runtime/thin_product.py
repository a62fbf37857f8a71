"""A few vectors times a large matrix.

BLAS first copies the matrix into tiles, which for so few vectors costs more than the arithmetic.
This reads it once, where it lies, in any layout.
"""

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, chunks
from shrinkage.runtime.jit import kernel
from shrinkage.runtime.lanes import WIDTH, lane_rows, load, prefetch, store


@kernel
def _accumulate(matrix: AnyArray, height: int, lanes: Array, sums: Array) -> None:
    """Add matrix'lanes to `sums`, four columns at a time, which share each load of a lane."""
    n, p = matrix.shape
    # Short columns end before the processor has learnt to fetch ahead, so it is told to.
    pace = 32 if matrix.strides[1] <= 8192 else 0
    for top in range(0, n, height):
        for j in range(0, p, 4):
            k, m, q = min(j + 1, p - 1), min(j + 2, p - 1), min(j + 3, p - 1)
            a, b, c, d = load(sums, j), load(sums, k), load(sums, m), load(sums, q)
            ahead = (j + 4) * matrix.strides[1] + top * matrix.strides[0]
            for i in range(np.uintp(top), np.uintp(min(top + height, n))):
                prefetch(matrix, ahead)
                ahead, lane = ahead + pace, load(lanes, i)
                a = a + np.float64(matrix[i, np.uintp(j)]) * lane
                b = b + np.float64(matrix[i, np.uintp(k)]) * lane
                c = c + np.float64(matrix[i, np.uintp(m)]) * lane
                d = d + np.float64(matrix[i, np.uintp(q)]) * lane
            store(sums, j, a)
            store(sums, k, b)
            store(sums, m, c)
            store(sums, q, d)


def thin_product(left: Array, right: AnyArray, out: Array) -> None:
    matrix = right.view()
    matrix.flags.writeable = False  # Or the kernel would be compiled for each state of the flag.
    height = 2048 if abs(right.strides[0]) < abs(right.strides[1]) else 16
    for group in chunks(len(left), WIDTH):
        count = group.stop - group.start
        lanes, sums = lane_rows(len(right)), lane_rows(right.shape[1])
        lanes[:, :count] = left[group].T
        _accumulate(matrix, height, lanes, sums)
        out[group] = sums[:, :count].T
