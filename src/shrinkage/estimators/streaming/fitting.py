"""Fitting to a Dask collection, and predicting for one, without bringing its rows together."""

import copy
import numbers
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from shrinkage.designs.cells import Cells
from shrinkage.designs.rows import Rows
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.conversion import as_array, as_matrix, as_numbers
from shrinkage.estimators.inputs import (
    NO_WEIGHT,
    Inputs,
    Summarised,
    as_weights,
    require_room,
    require_usable_weights,
)
from shrinkage.estimators.streaming import cell_plans
from shrinkage.estimators.streaming.dask_arrays import (
    aligned,
    as_blocks,
    is_frame,
    stand_in,
    trailing_shape,
)
from shrinkage.estimators.streaming.partitions import Partitions
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.finite import require_finite
from shrinkage.runtime.arrays import AnyArray, Array, Selection
from shrinkage.runtime.progress import progress_bar
from shrinkage.selection.model import Model


def rehearse(estimator: Any, X: Any, y: Any) -> Inputs:
    """The estimator's own checks of its inputs, made on two invented rows."""
    if is_classifier(estimator):
        raise _needs_rows(estimator)
    targets = None if y is None else np.ones((2, *trailing_shape(y, "y")))
    return estimator._inputs(stand_in(X), targets, None)


def _needs_rows(estimator: Any) -> InputError:
    return InputError(
        f"{type(estimator).__name__} goes back to the rows at every step, so it cannot stream a "
        "Dask collection. Use a least-squares estimator, or fit to a sample in memory."
    )


def stream(
    estimator: Any,
    sample: Inputs,
    models: Sequence[Model],
    given: tuple[Any, Any, Any, Any],
    splitter: Any = None,
) -> Summarised:
    """Refuse what cannot be streamed, and then read X, y, weights and groups for all the folds."""
    if not all(model.by_moments for model in models):
        raise _needs_rows(estimator)
    options.thread_count(estimator.n_jobs)
    grouped = given[3] is not None
    n_cells = 1 if splitter is None else cell_plans.most_cells(splitter, grouped)
    require_room(sample.data, n_cells)
    with progress_bar("Reading", estimator.verbose):
        cells, splits = _read(*given, sample.names, splitter)
    if grouped:
        splits = _occupied(list(cells.moments), splitter.n_splits)
    folds = cells.folds(splits)
    weighted = given[2] is not None
    return Summarised(folds.whole, sample.names, sample.dtype, sample.y_ndim, weighted, folds)


def _read(
    X: Any, y: Any, weights: Any, groups: Any, names: list[str] | None, splitter: Any
) -> tuple[Cells, Sequence[cell_plans.CellSplit]]:
    arrays = {"X": as_blocks(X, "X"), "y": as_blocks(y, "y")}
    for argument, values in [("sample_weight", weights), ("groups", groups)]:
        if not isinstance(values, numbers.Real | None) and trailing_shape(values, argument):
            raise InputError(f"{argument} must be 1D, with one value for each row.")
    weight = 1.0
    if isinstance(weights, numbers.Real):
        weight = as_weights(weights, 1)[0]
    elif weights is not None:
        arrays["sample_weight"] = as_blocks(weights, "sample_weight")
    if groups is not None:
        arrays["cells"] = as_blocks(groups, "groups", cell_plans.group_folds(splitter))
    arrays = aligned(arrays)
    plan = cell_plans.plan(splitter, arrays["X"].chunks[0], arrays.get("cells"))
    if plan.labels is not None:
        arrays["cells"] = plan.labels
    y_names = list(y.columns) if trailing_shape(y, "y") and hasattr(y, "columns") else None
    reader = _Reader(list(arrays), names, y_names, weight, plan.edges)
    cells = Cells(Partitions(list(arrays.values()), reader))
    if not cells.moments:
        raise InputError(NO_WEIGHT)
    return cells, plan.splits


@dataclass(frozen=True)
class _Reader:
    """Checks one partition on the worker that holds it."""

    arguments: list[str]
    names: list[str] | None
    y_names: list[str] | None
    weight: float
    edges: AnyArray | None

    def __call__(self, start: int, *parts: Any) -> tuple[Rows, dict[int, Selection]]:
        blocks = dict(zip(self.arguments, parts, strict=True))
        y = as_numbers(blocks["y"], "y")
        require_finite(Dense(y), "y", self.y_names, start)
        if "sample_weight" in blocks:
            weights = as_numbers(blocks["sample_weight"], "sample_weight")[:, 0]
            require_usable_weights(weights, start)
        else:
            weights = np.broadcast_to(self.weight, len(y))
        rows = Rows(as_matrix(as_array(blocks["X"])[0]), y.T, weights, self.names)
        if self.edges is None:
            return rows, cell_plans.cells_labelled(blocks["cells"][:, 0])
        return rows, cell_plans.cells_between(self.edges, start, start + len(y))


def _occupied(cells: list[int], wanted: int) -> Sequence[cell_plans.CellSplit]:
    """A few groups may hash to fewer folds than were asked for."""
    message = f"The groups were hashed to only {len(cells)} of the {wanted} folds"
    if len(cells) < 2:
        raise InputError(f"{message}. Cross-validation needs more groups.")
    if len(cells) < wanted:
        warnings.warn(f"{message}, so those are the folds used.", stacklevel=5)
    return cell_plans.leave_each_out(cells)


def lazily(model: Any, X: Any) -> Any:
    """`model.predict` of each partition, as a Dask array or, for a frame, a series or frame."""
    example = model.predict(stand_in(X))
    # A copy, so that fitting again cannot change predictions that are yet to be computed.
    model = copy.copy(model)
    for bulky in ("path_", "_out_of_fold_", "_seen_", "_spectrum_"):
        vars(model).pop(bulky, None)
    predict = partial(_predict, model.predict, example[:0])
    if is_frame(X) and example.ndim < 3:
        indexed = partial(_indexed, predict)
        return X.map_partitions(indexed, meta=indexed(X._meta))
    if is_frame(X):
        raise InputError("These predictions have three axes, which a frame cannot hold.")
    X = X.rechunk({1: -1})
    return X.map_blocks(
        predict,
        chunks=(X.chunks[0], *((size,) for size in example.shape[1:])),
        meta=example[:0],
        **{1: {"drop_axis": 1}, 2: {}, 3: {"new_axis": 2}}[example.ndim],
    )


def _predict(predict: Callable[[Any], AnyArray], empty: AnyArray, block: Any) -> AnyArray:
    try:
        return predict(block) if block.shape[0] else empty
    except ValueError as error:
        raise InputError(f"{error} Rows are counted within a partition.") from error


def _indexed(predict: Callable[[Any], AnyArray], partition: Any) -> Any:
    import pandas as pd

    values = predict(partition)
    if values.ndim == 1:
        return pd.Series(values, partition.index, name="prediction")
    return pd.DataFrame(values, partition.index)


def streamed_r2(predictions: Any, y: Any, sample_weight: Any, offsets: Any = None) -> float:
    """R², averaged over the targets. The null model is a constant plus any `offsets`."""
    k, given = ((*trailing_shape(values, "y"), 1)[0] for values in (predictions, y))
    if k != given:
        raise InputError(f"y has {given} columns, but the model predicts {k}.")

    def compute_moments(predictor: Any) -> tuple[Array, Array, Array]:
        """Return the mean and variance of y − `predictor`, and the variance of y."""
        design = _read(predictor, y, sample_weight, None, None, None)[0].merged([0]).design(True)
        variance = design.residual(np.arange(k), np.eye(k), np.arange(k))[1]
        return design.y_centre - design.centre, variance, design.y_square

    bias, variance, null_errors = compute_moments(predictions)
    if offsets is not None:
        null_errors = compute_moments(offsets)[1]
    errors, varying = variance + bias**2, null_errors > 0
    unexplained = np.where(varying, errors / np.where(varying, null_errors, 1.0), errors > 0)
    return float(1 - unexplained.mean())
