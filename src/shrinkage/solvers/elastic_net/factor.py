"""The Cholesky factor of the active features, kept up to date as they enter and leave.

For the active features, in `order`, R'R = G + α diag(l2) with R the upper triangle of `factor`.
`carried` holds R⁻ᵀc and R⁻ᵀ(l1 × side), so a Newton step is one back substitution.
"""

from typing import Any

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.jit import fortran_routine, helper
from shrinkage.runtime.small_systems import dot
from shrinkage.solvers.penalty_table import L1, L2

# The rows of `table` that follow the penalty's.
LINEAR, BETA, SIDE = range(4, 7)
# A column with less than this share of its square outside the active columns' span is dependent.
DEPENDENT = 1e-10

_dtrsm = fortran_routine("dtrsm", 11)
_dpotrf = fortran_routine("dpotrf", 5)
_LETTERS = np.frombuffer(b"LN", np.uint8)


@helper
def subtract(target: Array, scale: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] -= scale * source[i]


@helper
def forward(factor: Array, size: int, rows: Array, count: Any, numbers: AnyArray) -> None:
    """Overwrite each of the first `count` rows b with R⁻ᵀb."""
    if count <= 4 or size <= 32:
        for i in range(size):
            for k in range(count):
                rows[k, i] /= factor[i, i]
                subtract(rows[k, i + 1 : size], rows[k, i], factor[i, i + 1 : size])
        return
    numbers[0], numbers[1], numbers[2], numbers[3] = size, count, factor.shape[1], rows.shape[1]
    at, letter = numbers.ctypes.data, _LETTERS.ctypes.data
    _dtrsm(
        letter, letter, letter + 1, letter + 1, at, at + 4, at + 24,
        factor.ctypes.data, at + 8, rows.ctypes.data, at + 12,
    )  # fmt: skip


@helper
def refactor(
    gram: Array,
    table: Array,
    factor: Array,
    order: Indices,
    size: int,
    alpha: float,
    numbers: AnyArray,
) -> int:
    """Factorise afresh. Features from the first dependent one on are left to enter again."""
    for i in range(size):
        source, row, columns = gram[order[i]], factor[i, i:size], order[i:size]
        for k in range(len(row)):
            row[k] = source[np.uintp(columns[k])]
        row[0] += alpha * table[L2, order[i]]
    numbers[0], numbers[1], numbers[2] = size, factor.shape[1], 0
    at = numbers.ctypes.data
    _dpotrf(_LETTERS.ctypes.data, at, factor.ctypes.data, at + 4, at + 8)
    kept = 0
    while kept < size and kept + 1 != numbers[2]:
        if not factor[kept, kept] ** 2 > DEPENDENT * gram[order[kept], order[kept]]:
            break
        kept += 1
    for i in range(kept, size):
        table[SIDE, order[i]] = 0.0
    return kept


@helper
def append(
    gram: Array,
    table: Array,
    factor: Array,
    carried: Array,
    order: Indices,
    size: int,
    alpha: float,
    entering: Indices,
    pull: Array,
    force: bool,
    rows: Array,
    numbers: AnyArray,
) -> int:
    """Activate features, a block of columns at a time, passing over dependent ones.

    With `force`, a dependent one gets a tiny pivot instead. The next step is then a long one along
    the null direction, which stops where another coefficient reaches zero: a swap.
    """
    for first in range(0, len(entering), len(rows)):
        block, old = entering[first : first + len(rows)], size
        for k in range(len(block)):
            source, row = gram[block[k]], rows[k]
            for i in range(old):
                row[i] = source[np.uintp(order[i])]
        forward(factor, old, rows, len(block), numbers)
        for k in range(len(block)):
            j, row = block[k], rows[size - old]
            if k > size - old:
                for i in range(old):
                    row[i] = rows[k, i]
            for i in range(old, size):
                row[i] = (gram[j, order[i]] - dot(row, rows[i - old], i)) / rows[i - old, i]
            square = gram[j, j] + alpha * table[L2, j]
            pivot = square - dot(row, row, size)
            if not (square > 0 and (force or pivot > DEPENDENT * square)):
                continue
            row[size] = np.sqrt(max(pivot, 1e-14 * square))
            side = 1.0 if (table[BETA, j] if table[BETA, j] != 0 else pull[j]) > 0 else -1.0
            carried[0, size] = (table[LINEAR, j] - dot(row, carried[0], size)) / row[size]
            carried[1, size] = (table[L1, j] * side - dot(row, carried[1], size)) / row[size]
            order[size], table[SIDE, j] = j, side
            size += 1
        for i in range(size):
            for column in range(max(i, old), size):
                factor[i, column] = rows[column - old, i]
    return size


@helper
def drop(
    factor: Array, carried: Array, order: Indices, size: int, gone: Indices, rows: Array
) -> int:
    """Remove the columns at the increasing positions `gone` from R, in one pass over it.

    Their rows are set aside and rotated into the rows below. Rotations preserve R'R, so the error
    does not grow along the path.
    """
    left, aside = size - len(gone), 0
    for i in range(size):
        leaves, new = aside < len(gone) and gone[aside] == i, i - aside
        row = rows[aside] if leaves else factor[new]
        for run in range(max(aside, 1) if new == i and not leaves else aside, len(gone) + 1):
            begin = max(i, gone[run - 1] + 1) if run else i
            source = factor[i, begin : gone[run] if run < len(gone) else size]
            target = row[begin - run :]
            for k in range(len(source)):
                target[k] = source[k]
        if leaves:
            row[left], row[left + 1] = carried[0, i], carried[1, i]
            aside += 1
            continue
        order[new], row[left], row[left + 1] = order[i], carried[0, i], carried[1, i]
        for spare in range(aside):
            keep, clear = row[new : left + 2], rows[spare, new : left + 2]
            length = np.sqrt(keep[0] ** 2 + clear[0] ** 2)
            cos, sin = keep[0] / length, clear[0] / length
            for k in range(len(keep)):
                keep[k], clear[k] = cos * keep[k] + sin * clear[k], cos * clear[k] - sin * keep[k]
        carried[0, new], carried[1, new] = row[left], row[left + 1]
    return left
