"""Linear algebra for kernels, on systems so small that calling LAPACK would cost more."""

from shrinkage.runtime.arrays import Array
from shrinkage.runtime.jit import helper


@helper
def dot(first: Array, second: Array, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += first[i] * second[i]
    return total


@helper
def solve_symmetric(lower: Array, size: int, vector: Array) -> None:
    """LDL' without pivoting, in place, which suits definite and quasi-definite matrices."""
    for i in range(size):
        row, pivot = lower[i], lower[i, i]
        for j in range(i):
            row[j] -= dot(row, lower[j], j)
        for j in range(i):
            ratio = row[j] / lower[j, j]
            pivot, row[j] = pivot - ratio * row[j], ratio
        row[i] = pivot
        vector[i] -= dot(row, vector, i)
    for i in range(size):
        vector[i] /= lower[i, i]
    for i in range(size - 1, 0, -1):
        for j in range(i):
            vector[j] -= lower[i, j] * vector[i]
