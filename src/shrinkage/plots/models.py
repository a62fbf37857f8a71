"""One view of a fitted model, whether bare or in a Pipeline, with one output or several."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted

from shrinkage.errors import InputError
from shrinkage.estimators.conversion import as_array, as_numbers
from shrinkage.estimators.path import Path, names_after, steps_of
from shrinkage.estimators.tabular import feature_labels, output_labels
from shrinkage.runtime.arrays import Array, Indices


def final(model: Any, needs: str = "coef_", kind: str = "a linear model") -> Any:
    """The estimator at the end, which must be fitted and have the attribute `needs`."""
    estimator = (steps_of(model) or [model])[-1]
    if hasattr(estimator, "fit"):
        check_is_fitted(estimator)
    if not hasattr(estimator, needs):
        raise InputError(f"This plot needs {kind}, but was given a {type(estimator).__name__}.")
    return estimator


def feature_names(model: Any) -> list[str]:
    """The names of the columns that reach the final estimator."""
    *transformers, estimator = steps_of(model)
    names = names_after(transformers) or getattr(estimator, "feature_names_in_", None)
    return feature_labels(names, estimator.n_features_in_)


def free_columns(estimator: Any, names: list[str]) -> Indices:
    """All the columns but an offset, whose coefficient is not estimated."""
    offset, columns = getattr(estimator, "offset", None), np.arange(len(names))
    if offset is None:
        return columns
    return np.delete(columns, names.index(offset) if isinstance(offset, str) else offset)


def output_names(estimator: Any, count: int, y: Any = None) -> list[str]:
    return output_labels(getattr(estimator, "classes_", None), count, y)


def predicted(model: Any, X: Any) -> Array:
    """Means or probabilities, with a column for each output."""
    if not is_classifier(model):
        values = model.predict(X)
        return values.reshape(len(values), -1)
    probabilities = model.predict_proba(X)
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


def observed(model: Any, y: Any, like: Array) -> Array:
    """y in the form of `predicted`: for a classifier, whether each row is in each class."""
    if len(y) != len(like):
        raise InputError(f"X has {len(like)} rows, but y has {len(y)}.")
    if is_classifier(model):
        return (np.asarray(y).reshape(-1, 1) == model.classes_[-like.shape[1] :]).astype(float)
    return as_numbers(y, "y").reshape(like.shape)


def deviations(model: Any, X: Any) -> Array:
    """The standard deviation of each column that reaches the final estimator."""
    for step in model.preparation if isinstance(model, Path) else steps_of(model)[:-1]:
        X = step.transform(X)
    values, _ = as_array(X)
    if sp.issparse(values):
        return np.sqrt(mean_variance_axis(sp.csr_array(values, dtype=float), axis=0)[1])
    return values.std(axis=0)
