"""Fits along a list of alphas."""

import numbers
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from shrinkage.designs.data import Data
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import LinearModel, warn_if_short
from shrinkage.estimators.conversion import as_array, as_matrix, is_collection, refuse_collection
from shrinkage.estimators.inputs import Inputs
from shrinkage.estimators.tabular import Tabular, feature_labels, frame
from shrinkage.matrices.finite import require_finite
from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.selection.fits import Fits
from shrinkage.selection.model import Model


@dataclass(repr=False, eq=False)
class Path(Tabular):
    """A model at many alphas. With several targets, arrays have a second axis for them."""

    fits: Fits
    degrees_of_freedom: Array
    feature_names: list[str] | None
    by_output: bool
    estimator: LinearModel  # unfitted; it says what a linear predictor stands for
    preparation: list[Any] = field(default_factory=list)  # a Pipeline's fitted transformers

    @classmethod
    def of(cls, estimator: LinearModel, model: Model, inputs: Inputs, fits: Fits) -> Path:
        by_output = inputs.y_ndim == 2 or fits.values.shape[1] > 1
        degrees = model.degrees_of_freedom(inputs.data, fits)
        return cls(fits, degrees, inputs.names, by_output, unfitted(estimator))

    def _shaped(self, array: AnyArray) -> AnyArray:
        return array if self.by_output else array[:, 0]

    @property
    def alphas(self) -> Array:
        return self.fits.alphas

    @cached_property
    def coefs(self) -> Array:
        return self._shaped(self.fits.coefs)

    @property
    def intercepts(self) -> Array:
        return self._shaped(self.fits.intercepts)

    @property
    def dual_gaps(self) -> Array:
        separate = self.fits.gaps.shape == self.fits.intercepts.shape
        return self._shaped(self.fits.gaps) if separate else self.fits.gaps[:, 0]

    @property
    def df(self) -> Array:
        """Effective degrees of freedom for ridge; with a lasso part, the non-zero coefficients.

        Intercepts, offsets and coefficients at a bound are not counted. The value is NaN where the
        trace of the hat matrix would be too expensive to compute.
        """
        return self._shaped(self.degrees_of_freedom)

    def predict(self, X: Any) -> Array:
        """Predictions of shape (n_samples, n_alphas), with a last axis for several targets."""
        if is_collection(X):
            from shrinkage.estimators.streaming.fitting import lazily

            return lazily(self, X)
        for step in self.preparation:
            X = step.transform(X)
        values, names = as_array(X)
        if values.shape[1] != self.fits.n_features:
            raise InputError(
                f"X has {values.shape[1]} columns, but the path has {self.fits.n_features}."
            )
        if names and self.feature_names and names != self.feature_names:
            raise InputError(
                "X must have the columns that the path was fitted to, in the same order."
            )
        matrix = as_matrix(values)
        require_finite(matrix, "X", names)
        predictions = self.estimator._mean(self.fits.linear_predictor(matrix).transpose(2, 0, 1))
        return predictions if self.by_output else predictions[..., 0]

    def _summary(self) -> Any:
        m, k = self.fits.intercepts.shape
        columns = {
            **({"output": np.tile(np.arange(k), m)} if self.by_output else {}),
            "df": self.degrees_of_freedom.ravel(),
            "dual_gap": np.broadcast_to(self.fits.gaps, (m, k)).ravel(),
            "intercept": self.fits.intercepts.ravel(),
        }
        return frame(columns, self.alphas.repeat(k), "alpha")

    def to_frame(self) -> Any:
        """One row for each alpha (and target), with a column for each coefficient."""
        import pandas as pd

        summary, p = self._summary(), self.fits.n_features
        labels = feature_labels(self.feature_names, p)
        coefs = pd.DataFrame(self.fits.coefs.reshape(-1, p), summary.index, labels)
        return pd.concat([summary, coefs], axis=1)

    def _title(self) -> str:
        name = type(self.estimator).__name__
        return f"{name} path: {self.alphas.size} alphas, {self.fits.n_features} features"


def fit_path(
    estimator: Any, X: Any, y: Any, alphas: Any = 100, *, sample_weight: Any = None
) -> Path:
    """Fit one of our estimators, or a Pipeline that ends in one, at many alphas.

    `alphas` is a list, kept in the order given, or how many to take from the data.

    >>> from shrinkage import Lasso, fit_path
    >>> fit_path(Lasso(), [[0], [1], [2], [3]], [1, 3, 2, 6], alphas=[2, 0.5]).coefs.round(9)
    array([[0.],
           [1.]])
    """
    final, preparation, X, names = prepare(estimator, X, y, sample_weight)
    inputs = final._read(X, y, sample_weight)

    def solve() -> Path:
        model = final._path_model(inputs)
        grid = grid_for(final, model, inputs.data, alphas)
        return Path.of(final, model, inputs, model.fit(inputs.data, grid))

    path = final._run(solve, 10 * inputs.work)
    warn_if_short(path.fits.shortfall(), final.tol)
    path.preparation, path.feature_names = preparation, path.feature_names or names
    return path


def unfitted(estimator: LinearModel) -> LinearModel:
    """A copy that shares the estimator's arguments. `clone` takes as long as a small fit."""
    bare = object.__new__(type(estimator))
    bare.__dict__.update({k: v for k, v in vars(estimator).items() if not k.endswith("_")})
    return bare


def grid_for(estimator: LinearModel, model: Model, data: Data, alphas: Any) -> Array:
    """The alphas listed, or so many of them taken from the data."""
    if not isinstance(alphas, numbers.Integral):
        return options.penalties(alphas, "alphas")
    return model.grid(
        data, options.validate_grid_size(alphas, "alphas"), getattr(estimator, "eps", 1e-3)
    )


def steps_of(model: Any) -> list[Any]:
    """A Pipeline's steps, with nested ones opened and "passthrough" left out."""
    if not hasattr(model, "steps"):
        return [] if model is None or isinstance(model, str) else [model]
    return [inner for _, step in model.steps for inner in steps_of(step)]


def last_step(estimator: Any) -> LinearModel:
    final = (steps_of(estimator) or [estimator])[-1]
    if not isinstance(final, LinearModel):
        raise InputError(
            "estimator must be one of shrinkage's, or a Pipeline that ends in one, but is "
            f"{final!r}, from {type(final).__module__.partition('.')[0]}."
        )
    return final


def prepare(
    estimator: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[LinearModel, list[Any], Any, list[str] | None]:
    """A Pipeline's last step, fitted copies of its transformers, their output and its names."""
    preparation = []
    final = last_step(estimator)
    for step in steps_of(estimator)[:-1]:
        refuse_collection(X, "A Pipeline's X")
        weighted = sample_weight is not None and has_fit_parameter(step, "sample_weight")
        preparation.append(clone(step))
        X = preparation[-1].fit_transform(
            X, y, **({"sample_weight": sample_weight} if weighted else {})
        )
    return final, preparation, X, names_after(preparation)


def names_after(transformers: list[Any]) -> list[str] | None:
    """The names of the columns that leave some fitted transformers, if they can tell."""
    names = None
    for step in transformers:
        try:
            names = list(step.get_feature_names_out(names))
        except AttributeError:  # A ColumnTransformer has the method even if its parts lack it.
            names = None
    return names
