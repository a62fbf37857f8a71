"""Converting users' arrays, frames and sparse matrices to validated arrays of numbers."""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from shrinkage.errors import InputError
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.matrix import Matrix
from shrinkage.runtime.arrays import AnyArray, Array


def is_collection(values: Any) -> bool:
    """Whether this is a Dask collection. Dask is not imported to find out."""
    if not hasattr(type(values), "__dask_graph__"):
        return False
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(values)


def refuse_collection(values: Any, argument: str) -> None:
    if is_collection(values):
        raise InputError(
            f"{argument} is a Dask collection, but this needs its rows in memory. Only fit, "
            "predict and score of the least-squares estimators, and fit_path, stream a Dask X. "
            "Call .compute() on the data, or on a sample of it."
        )


def as_array(X: Any) -> tuple[Any, list[str] | None]:
    """X as a dense or sparse array of numbers, not copied if it is one, and its column names."""
    if isinstance(X, np.ma.MaskedArray):
        X = as_numbers(X, "X")
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return np.asarray(X), None
    if sp.issparse(X):
        return _checked_sparse(X), None
    refuse_collection(X, "X")
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and all(frame.shape):
        has_names = set(map(type, frame.columns)) <= {str, np.str_}
        return _convert_frame(frame), frame.columns if has_names else None
    _reject_temporal(np.asarray(X), "X")
    dtypes = [np.float64, np.float32]
    return check_array(X, dtype=dtypes, ensure_all_finite=False, input_name="X"), None


def _convert_frame(frame: Any) -> Any:
    native = frame.to_native()
    dtypes = set(getattr(native, "dtypes", [None]))
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        return native.to_numpy(np.result_type(*dtypes))
    if all(getattr(dtype, "fill_value", None) == 0 and dtype.kind in "fiub" for dtype in dtypes):
        return _checked_sparse(native.sparse.to_coo())
    is_numeric = (dtype.is_numeric() or dtype == nw.Boolean for dtype in frame.schema.dtypes())
    if frame.implementation.is_polars() and all(is_numeric):
        values = native.to_numpy()
        return as_numbers(values, "X") if values.dtype == object else values
    columns = [to_numpy(column.to_native()) for column in frame.iter_columns()]
    is_single = all(column.dtype == np.float32 for column in columns)
    values = np.empty(frame.shape, np.float32 if is_single else np.float64, order="F")
    for index, (name, column) in enumerate(zip(frame.columns, columns, strict=True)):
        try:
            values[:, index] = as_numbers(column, "it")
        except InputError as error:
            raise InputError(
                f"Column {name!r} of X is not numeric. Convert it to numbers, or use TableEncoder, "
                "which encodes text and dates."
            ) from error
    return values


def to_numpy(values: Any) -> AnyArray:
    """Convert to an array. A pandas extension dtype gives the values of its plain counterpart."""
    if not hasattr(values, "iloc"):
        return np.asarray(values)
    if values.ndim == 2 and not all(isinstance(dtype, np.dtype) for dtype in values.dtypes):
        return np.column_stack([to_numpy(column) for _, column in values.items()])
    array = np.asarray(values)
    if array.dtype == object and values.ndim == 1 and values.dtype.kind in "biuf":
        return values.to_numpy(np.float64, na_value=np.nan)
    return array


def _reject_temporal(array: AnyArray, argument: str) -> None:
    """NumPy would cast each value to a count of its own unit, which differs between tables."""
    types = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    if types & {np.datetime64, np.timedelta64}:
        raise InputError(
            f"{argument} holds dates or durations, which have no fixed unit. Convert them to "
            "numbers, such as days."
        )


def as_numbers(values: Any, argument: str) -> Array:
    if type(values) is not np.ndarray:
        refuse_collection(values, argument)
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, as_numbers(values.filled(0), argument))
    if sp.issparse(values):
        values = (_checked_sparse(values, argument) if values.ndim == 2 else values).toarray()
    array = to_numpy(values)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported, but {argument} is complex.")
    _reject_temporal(array, argument)
    try:
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must hold numbers: {error}.") from error


def _checked_sparse(X: Any, argument: str = "X") -> Any:
    """Indices out of range would make compiled code read and write outside its arrays."""
    if X.ndim != 2 or not min(X.shape) or X.dtype.kind not in "fiub":
        check_array(X, accept_sparse=True, ensure_all_finite=False, input_name="X")
    if max(X.shape) >= 2**31:
        raise InputError(
            f"X has shape {X.shape}, but a sparse X must have under 2³¹ rows and columns."
        )
    try:
        if X.format == "coo":
            return sp.coo_array((X.data, X.coords), shape=X.shape).tocsc()
        if X.format == "dia":
            X = sp.dia_array((X.data, X.offsets), shape=X.shape)
        if X.format == "lil" and not (
            len(X.rows) == X.shape[0] and [*map(len, X.rows)] == [*map(len, X.data)]
        ):
            raise InputError("its rows and data differ in length")
        if X.format not in ("csr", "csc", "bsr"):
            X = X.tocsr()
        # A new wrapper, since checking may modify it and the old one may remember being sorted.
        fresh = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        fresh.check_format(full_check=True)
        if (np.diff(fresh.indptr) < 0).any():
            raise InputError("index pointers must not decrease")
    except ValueError as error:
        raise InputError(f"{argument} is not a valid sparse matrix: {error}.") from error
    return fresh


def as_matrix(values: Any) -> Matrix:
    matrix = Dense(values) if isinstance(values, np.ndarray) else _as_sparse_matrix(values)
    if values.dtype == np.float32:
        matrix.epsilon = float(np.finfo(np.float32).eps)
    return matrix


def _as_sparse_matrix(values: Any) -> Matrix:
    # Imported here so that dense ridge and least squares never load the compiler.
    from shrinkage.matrices.sparse import Sparse

    columns = sp.csc_array(values, dtype=np.float64)
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    matrix = Sparse(columns)
    # The Gram kernels require each row's column indices in increasing order.
    if values.format == "csr" and values.dtype == np.float64 and values.has_canonical_format:
        matrix.by_row = sp.csr_array(values)
    return matrix
