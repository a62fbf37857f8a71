"""What every estimator shares: one `fit` that succeeds whole or changes nothing, and `predict`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metadata_routing import AutoRequestMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.conversion import as_array, as_matrix, is_collection, refuse_collection
from shrinkage.estimators.exposure import require_offset
from shrinkage.estimators.inputs import Inputs, Summarised, as_inputs
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.finite import require_finite
from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.runtime.progress import progress_bar
from shrinkage.runtime.threads import compute
from shrinkage.selection.fits import Fits
from shrinkage.selection.model import Model, PenaltyOptions

Attributes = dict[str, Any]


@dataclass(kw_only=True, repr=False, eq=False)
class LinearModel(AutoRequestMixin, BaseEstimator):
    fit_intercept: bool = True
    bounds: Any = None
    positive: bool = False
    tol: float = 1e-8
    n_jobs: int | None = None
    verbose: bool | int = False
    copy_X: bool = True

    # Whether a y of shape (n, 1) gives results with an axis for the targets.
    _keeps_target_axis: ClassVar[bool] = False

    def _inputs(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        return as_inputs(X, y, sample_weight)

    def _validate_inputs(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        require_offset(self, X)
        return self._inputs(X, y, sample_weight)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        """`_inputs`, for callers that need only moments and so can stream a Dask collection."""
        if isinstance(X, Summarised):
            return X
        if not is_collection(X):
            return self._validate_inputs(X, y, sample_weight)
        from shrinkage.estimators.streaming.fitting import rehearse, stream

        sample = rehearse(self, X, y)
        if hasattr(self, "alpha"):
            self._alphas(sample)  # A bad one is refused before the data is read.
        return stream(self, sample, [self._model(sample)], (X, y, sample_weight, None))

    def _model(self, inputs: Inputs) -> Model:
        """The problem that this estimator states, for any weights and alphas."""
        raise NotImplementedError

    def _path_model(self, inputs: Inputs) -> Model:
        """`_model`, for callers that choose the alphas themselves."""
        if not isinstance(self, Penalised) or getattr(self, "penalty", "") is None:
            raise InputError(f"estimator must have a penalty, but {self!r} has none.")
        return self._model(inputs)

    def _alphas(self, inputs: Inputs) -> Array:
        """The one alpha at which the model is fitted."""
        raise NotImplementedError

    def _solve(self, inputs: Inputs) -> Fits:
        return self._model(inputs).fit(inputs.data, self._alphas(inputs), self._start(inputs))

    def _start(self, inputs: Inputs) -> Array | None:
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return None
        start = np.array(self.coef_, np.float64, ndmin=2)
        fits = start.shape == (inputs.data.n_targets, inputs.data.n_features)
        return start if fits and np.isfinite(start).all() else None

    def _mean(self, linear_predictor: AnyArray) -> AnyArray:
        """The prediction that a linear predictor stands for."""
        return linear_predictor

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X (an array, sparse matrix or data frame) and y, with optional row weights."""
        inputs = self._read(X, y, sample_weight)
        fits = self._run(lambda: self._solve(inputs), inputs.work)
        warn_if_short(fits.shortfall(), self.tol)
        return self._store(inputs, self._attributes(inputs, fits))

    def _run[Result](self, task: Callable[[], Result], work: float) -> Result:
        with progress_bar(type(self).__name__, self.verbose):
            return compute(task, work, options.thread_count(self.n_jobs))

    def _attributes(self, inputs: Inputs, fits: Fits) -> Attributes:
        """The fitted attributes for fits at one alpha."""
        coef, intercept = (
            fits.coefs[0].astype(inputs.dtype),
            fits.intercepts[0].astype(inputs.dtype),
        )
        if len(coef) == 1 and not (self._keeps_target_axis and inputs.y_ndim == 2):
            coef = coef[0]
        gaps, n_iters = fits.gaps[0].astype(inputs.dtype), np.maximum(fits.n_iters[0], 1).tolist()
        return {
            "coef_": coef,
            "intercept_": (intercept if inputs.y_ndim == 2 else intercept[0])
            if self.fit_intercept
            else 0.0,
            "dual_gap_": gaps if gaps.size > 1 else gaps[0],
            "n_iter_": n_iters if gaps.size > 1 else n_iters[0],
        }

    def _store(self, inputs: Inputs, attributes: Attributes) -> Self:
        attributes["n_features_in_"] = inputs.data.n_features
        if inputs.names is not None:
            attributes["feature_names_in_"] = np.array(inputs.names, dtype=object)
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | attributes  # One assignment, which Ctrl-C cannot split.
        return self

    def _features(self, X: Any) -> tuple[Any, list[str] | None]:
        """New rows, checked against those of the fit."""
        if "coef_" not in self.__dict__:
            check_is_fitted(self)
        values, names = as_array(X)
        known = getattr(self, "feature_names_in_", None)
        if values.shape[1] != self.coef_.shape[-1] or names != (
            None if known is None else list(known)
        ):
            validate_data(self, X, reset=False, skip_check_array=True)
        return values, names

    def _linear_predictor(self, X: Any) -> AnyArray:
        values, names = self._features(X)
        with np.errstate(all="ignore"):
            if isinstance(values, np.ndarray) and values.dtype != self.coef_.dtype:
                coefs = np.array(self.coef_, np.float64, ndmin=2)
                products = Dense(values).times(np.arange(coefs.shape[1]), coefs)
                products = products.T if self.coef_.ndim == 2 else products[0]
            else:
                products = values @ self.coef_.T
        if not np.isfinite(products).all():
            require_finite(as_matrix(values), "X", names)
        return products + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Regressor(RegressorMixin, LinearModel):
    def predict(self, X: Any) -> AnyArray:
        """The predicted mean of each row; for a Dask collection, as a lazy one."""
        if is_collection(X):
            from shrinkage.estimators.streaming.fitting import lazily

            return lazily(self, X)
        return self._mean(self._linear_predictor(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        if is_collection(X):
            from shrinkage.estimators.streaming.fitting import streamed_r2

            return streamed_r2(self.predict(X), y, sample_weight)
        refuse_collection(y, "y")
        refuse_collection(sample_weight, "sample_weight")
        return super().score(X, y, sample_weight)


@dataclass(kw_only=True, repr=False, eq=False)
class Penalised(LinearModel):
    standardize: bool = False
    penalty_factor: Any = None
    max_iter: int | None = None
    random_state: Any = None

    def _penalty(self, inputs: Inputs, l1_ratio: Any) -> PenaltyOptions:
        return options.penalty_options(
            inputs, l1_ratio, self.standardize, self.penalty_factor, self.bounds, self.positive
        )


def warn_if_short(shortfall: tuple[float, float] | None, tol: float) -> None:
    if shortfall is not None and shortfall[0] == np.inf:
        message = (
            "The data are separable: unpenalised features predict some rows perfectly, so the best "
            "coefficients are infinite and those returned are only large. Penalise every feature."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    elif shortfall is not None:
        warnings.warn(
            f"The fit stopped with a relative duality gap of {shortfall[0]:.3g} at alpha="
            f"{shortfall[1]:.6g}, above tol={tol:g}. Raise max_iter if you set it; otherwise the "
            "problem is too ill-conditioned for float64, and a larger alpha or tol is needed.",
            ConvergenceWarning,
            stacklevel=3,
        )
