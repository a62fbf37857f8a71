"""Columns from which the target can be calculated: by a weighted sum, a product or a threshold."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.optimize import linprog

from shrinkage.runtime.arrays import Array
from shrinkage.study.trials import Setting

MAX_RESIDUAL_SHARE = 1e-3

_MAX_ROWS, _MAX_COLUMNS = 2000, 100
# With fewer rows for each column, a fit could be exact by chance.
_MIN_ROWS_PER_COLUMN = 3
_MAX_INVALID_SHARE = 0.2
_MIN_CLASS_ROWS, _MAX_THRESHOLD_COLUMNS = 30, 3


def find_exact_relation(setting: Setting, ranked: Sequence[str]) -> list[str]:
    """A minimal set of numeric columns that reproduces the target, or an empty list.

    `ranked` lists the predictors, strongest first.
    """
    step = -(-setting.sample.height // _MAX_ROWS)
    sample, target = setting.sample.gather_every(step), setting.target
    names = [name for name in ranked if sample[name].dtype.is_numeric()]
    names = names[: min(_MAX_COLUMNS, sample.height // _MIN_ROWS_PER_COLUMN - 1)]
    if not names or len(target.classes) > 2:
        return []
    X, y = sample[names].cast(pl.Float64).to_numpy(), target.values[::step]
    if target.classes:
        return names[: _count_separating_columns(X, y)]
    y = np.exp(y) if target.is_logged else y
    # A product or a ratio is a sum of logarithms.
    with np.errstate(divide="ignore", invalid="ignore"):
        logarithms = np.log(X), np.log(y)
    indices = _find_summands(X, y) or _find_summands(*logarithms)
    return [names[index] for index in indices]


def is_negligible(squared_error: float, y: Array) -> bool:
    """Compare with a robust spread too, since one outlier can be nearly all of the variance."""
    spread = np.quantile(np.abs(y - np.median(y)), 0.9) or np.inf
    return bool(squared_error <= MAX_RESIDUAL_SHARE * min(np.var(y), spread**2))


def _find_summands(X: Array, y: Array) -> list[int]:
    """Backward elimination by least squares, on the rows in which all values are finite."""
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    usable = np.flatnonzero((~np.isfinite(X)).sum(axis=0) <= _MAX_INVALID_SHARE * y.size)
    data = np.column_stack([X[:, usable], y])
    data = data[np.isfinite(data).all(axis=1)]
    if len(data) < _MIN_ROWS_PER_COLUMN * data.shape[1] or np.ptp(data[:, -1]) == 0:
        return []
    y = data[:, -1]
    data = data - data.mean(axis=0)
    data = data / np.maximum(np.abs(data).max(axis=0), np.finfo(float).tiny)
    factor = np.linalg.qr(data, mode="r")

    def compute_residual_share(columns: list[int]) -> float:
        coefs = np.linalg.lstsq(factor[:, columns], factor[:, -1])[0]
        residual = factor[:, -1] - factor[:, columns] @ coefs
        return float(residual @ residual / (factor[:, -1] @ factor[:, -1]))

    kept = list(range(usable.size))
    share = compute_residual_share(kept) * len(data) / (len(data) - len(kept) - 1)
    if not is_negligible(share * float(np.var(y)), y):
        return []
    for column in reversed(range(usable.size)):
        others = [index for index in kept if index != column]
        if compute_residual_share(others) <= 2 * share + 1e-16:
            kept = others
    return usable[kept].tolist()


def _count_separating_columns(X: Array, y: Array) -> int:
    """The fewest leading columns in which a hyperplane separates two classes, or 0."""
    for count in range(1, min(X.shape[1], _MAX_THRESHOLD_COLUMNS) + 1):
        is_complete = np.isfinite(X[:, :count]).all(axis=1)
        values, signs = X[is_complete, :count], 2 * y[is_complete] - 1
        if min(np.sum(signs > 0), np.sum(signs < 0)) < _MIN_CLASS_ROWS:
            break
        values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
        margins = signs[:, None] * np.column_stack([values, np.ones(signs.size)])
        if linprog(
            np.zeros(count + 1), -margins, -np.ones(signs.size), bounds=(None, None)
        ).success:
            return count
    return 0
