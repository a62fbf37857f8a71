"""Names for the kinds of array that the engine passes around, and ways to cut them up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Selection = slice | Indices
AnyArray = NDArray[Any]

EPS = float(np.finfo(np.float64).eps)
ALL = slice(None)


def chunks(length: int, size: int) -> list[slice]:
    """Consecutive slices of nearly equal length, none longer than `size`."""
    count = -(-length // max(size, 1))
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


def as_slice(increasing: Indices) -> Selection:
    """A slice where the indices have no gaps, so that indexing gives a view."""
    if increasing.size and increasing[-1] - increasing[0] + 1 == increasing.size:
        return slice(int(increasing[0]), int(increasing[-1]) + 1)
    return increasing


def spread(values: Array, support: Indices, length: int) -> Array:
    """Place the last axis of `values` at the sorted positions `support`, among zeros."""
    if support.size == length:
        return values
    full = np.zeros((*values.shape[:-1], length))
    full[..., support] = values
    return full


def row_dots(first: Array, second: Array) -> Array:
    return np.vecdot(first, second)
