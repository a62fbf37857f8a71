"""Dask arrays, frames and series as Dask arrays that are cut alike into blocks of whole rows."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from shrinkage.errors import InputError
from shrinkage.estimators.conversion import as_numbers, is_collection, to_numpy
from shrinkage.estimators.inputs import require_length
from shrinkage.runtime.arrays import AnyArray


def is_frame(values: Any) -> bool:
    """Whether this is a Dask frame or series."""
    return is_collection(values) and hasattr(type(values), "to_dask_array")


def trailing_shape(values: Any, argument: str) -> tuple[int, ...]:
    """The shape of one row, which is known without reading."""
    if is_frame(values):
        return tuple(values._meta.shape[1:])
    if is_collection(values) and not isinstance(values, da.Array):
        raise InputError(
            f"{argument} is a {type(values).__name__}. Pass a Dask array, frame or series."
        )
    shape = values.shape if hasattr(values, "shape") else np.shape(values)
    if not 0 < len(shape) < 3 or np.isnan(shape[1:]).any():
        raise InputError(
            f"{argument} must have rows and a known number of columns, but its shape is {shape}."
        )
    return tuple(shape[1:])


def stand_in(X: Any) -> Any:
    """Two rows in memory with the columns and types of X, on which a call can be rehearsed."""
    shape = trailing_shape(X, "X")
    if not is_frame(X):
        return np.ones((2, *shape), X.dtype)
    return X._meta_nonempty.iloc[[0, 0]]  # Its second row has missing values.


def frame_numbers(partition: Any) -> AnyArray:
    values = to_numpy(partition)
    if values.dtype.kind == "O":
        values = partition.to_numpy(np.float64, na_value=np.nan)
    return values[:, None] if values.ndim == 1 else values


def as_blocks(values: Any, argument: str, convert: Callable[[Any], AnyArray] | None = None) -> Any:
    """A Dask array with one block across. `convert` makes a column of bytes of each block."""
    width = (*trailing_shape(values, argument), 1)[0]
    dtype = np.float64 if convert is None else np.uint8
    if not is_collection(values):
        array = as_numbers(values, argument) if convert is None else convert(values)
        return da.from_array(array.reshape(-1, width), -1, name=False)
    if is_frame(values):
        # Optimised apart, the X and y of one frame would each read it, in partitions of their own.
        parts = values.to_delayed(optimize_graph=False)
        name = f"{argument}-{dask.base.tokenize(object())}"
        layer = {(name, i, 0): (convert or frame_numbers, part.key) for i, part in enumerate(parts)}
        graph = HighLevelGraph.from_collections(name, layer, parts[:1])
        return da.Array(graph, name, ((np.nan,) * len(parts), (width,)), dtype)
    array = values[:, None] if values.ndim == 1 else values.rechunk({1: -1})
    return array if convert is None else array.map_blocks(convert, meta=np.empty((0, 0), dtype))


def aligned(arrays: dict[str, Any]) -> dict[str, Any]:
    """All in the blocks of X. Those whose sizes are unknown are counted together, in one pass."""
    unknown = {
        name: array.map_blocks(_count, chunks=(1, 1), meta=np.empty((0, 0), np.int64))
        for name, array in arrays.items()
        if np.isnan(array.shape[0])
    }
    arrays = arrays | {
        name: _with_sizes(arrays[name], counts.ravel().tolist())
        for name, counts in (dask.compute(unknown)[0] if unknown else {}).items()
    }
    n_rows, sizes = arrays["X"].shape[0], arrays["X"].chunks[0]
    if not n_rows:
        raise InputError("X has no rows, but at least 1 sample is required.")
    for name, array in arrays.items():
        require_length(array.shape[0], n_rows, name)
    return {name: array.rechunk({0: sizes}) for name, array in arrays.items()}


def _count(block: Any) -> AnyArray:
    return np.array([[block.shape[0]]])


def _with_sizes(array: Any, sizes: list[int]) -> Any:
    return da.Array(array.dask, array.name, (tuple(sizes), array.chunks[1]), meta=array._meta)
