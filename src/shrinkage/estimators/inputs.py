"""From what users pass as X, y and sample_weight to the engine's rows."""

import numbers
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from shrinkage.designs.data import Data, Folds
from shrinkage.designs.design import MAX_GRAM_ORDER
from shrinkage.designs.rows import Rows
from shrinkage.errors import InputError
from shrinkage.estimators.conversion import as_array, as_matrix, as_numbers
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.finite import require_finite
from shrinkage.runtime.arrays import Array

NO_WEIGHT = "sample_weight is zero for every row. At least one weight must be positive."
MOST_MOMENT_BYTES = 2**31


@dataclass(frozen=True)
class Inputs:
    """Validated data, and what is needed to give results in the user's terms."""

    data: Rows
    names: list[str] | None
    dtype: type[np.floating[Any]]
    y_ndim: int
    weighted: bool

    @property
    def work(self) -> float:
        """Roughly the operations in one pass, or in a factorisation if that is more."""
        return self.data.X.n_stored * ((3 + self.data.n_targets) / 4 + min(self.data.X.shape) / 64)


@dataclass(frozen=True)
class GlmInputs(Inputs):
    @property
    def work(self) -> float:
        """Sparse fits are many short passes, between which threads would only queue for the GIL."""
        X = self.data.X
        return super().work if isinstance(X, Dense) else X.n_stored * self.data.n_targets


@dataclass(frozen=True)
class Summarised(Inputs):
    """Only the moments of the data and of any folds. `fit` takes these as X, with no y."""

    data: Data  # type: ignore[assignment]
    folds: Folds | None = None

    @property
    def work(self) -> float:
        return np.inf  # A solver may ask for another pass over the rows.


def require_room(data: Data, n_cells: int) -> None:
    """Refuses data whose moments, for this many sets of rows, are too large to merge."""
    width = data.n_features + data.n_targets
    size = 8 * n_cells * width**2
    if data.n_features > MAX_GRAM_ORDER or size > MOST_MOMENT_BYTES:
        raise InputError(
            f"X has {data.n_features} columns, whose moments would take {size / 1e9:.1f} GB. "
            f"Streaming allows {MAX_GRAM_ORDER} columns and {MOST_MOMENT_BYTES / 1e9:.1f} GB. Use "
            f"fewer columns{' or folds' * (n_cells > 1)}, or pass fit a sparse or memory-mapped X."
        )


def as_inputs(X: Any, y: Any, sample_weight: Any) -> Inputs:
    """NaN in X is left for the fit to find in its first pass, unless that could skip the row."""
    values, names = as_array(X)
    targets, y_ndim = as_targets(y, values.shape[0])
    weights = as_weights(sample_weight, values.shape[0])
    matrix = as_matrix(values)
    if sample_weight is not None and not weights.all():
        require_finite(matrix, "X", names)
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    return Inputs(
        Rows(matrix, targets, weights, names), names, dtype, y_ndim, sample_weight is not None
    )


def as_targets(y: Any, n_rows: int) -> tuple[Array, int]:
    """One row for each target, and the number of dimensions that y came with."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    values = as_numbers(y, "y")
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"y must be a vector, or have a column for each target; its shape is {values.shape}."
        )
    require_length(len(values), n_rows, "y")
    table = values.reshape(n_rows, -1)
    if not np.isfinite(table).all():
        require_finite(Dense(table), "y", list(y.columns) if hasattr(y, "columns") else None)
    return np.ascontiguousarray(table.T), values.ndim


def as_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_numbers(sample_weight, "sample_weight")
    if isinstance(sample_weight, numbers.Real):
        weights = np.full(n_rows, weights)
    if weights.ndim != 1:
        raise InputError(f"sample_weight must be 1D or a number, but its shape is {weights.shape}.")
    require_length(weights.size, n_rows, "sample_weight")
    require_usable_weights(weights)
    if not weights.any():
        raise InputError(NO_WEIGHT)
    return weights


def require_usable_weights(weights: Array, first_row: int = 0) -> None:
    require_finite(Dense(weights[:, None]), "sample_weight", None, first_row)
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"sample_weight must not be negative, but is {weights[row]} at row {first_row + row}."
        )


def require_length(length: int, n_rows: int, argument: str) -> None:
    if length != n_rows:
        raise InputError(
            f"X and {argument} have inconsistent numbers of samples: {n_rows} and {length}."
        )


def one_target(inputs: Inputs, estimator: str) -> Inputs:
    if inputs.data.n_targets > 1:
        raise InputError(
            f"y has {inputs.data.n_targets} columns, but {estimator} takes one target. Fit each by "
            "itself, or use MultiTaskLassoCV or MultiTaskElasticNetCV."
        )
    if inputs.y_ndim == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    return replace(inputs, y_ndim=1)
