"""What a penalty costs in bias and saves in variance, along a path."""

from typing import Any

import numpy as np

from shrinkage.analysis.alignment import Alignment
from shrinkage.analysis.draws import Draws
from shrinkage.analysis.resampling import Noise, each_resample, require_additive_errors
from shrinkage.analysis.results import BiasVariance
from shrinkage.errors import InputError
from shrinkage.estimators.conversion import as_numbers
from shrinkage.estimators.path import grid_for
from shrinkage.estimators.refitting import Case, Refitter, is_least_squares
from shrinkage.runtime.arrays import Array
from shrinkage.runtime.progress import steps
from shrinkage.selection.adaptive import AdaptiveModel
from shrinkage.selection.fits import Fits
from shrinkage.selection.model import Model


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    alphas: Any = 30,
    n_resamples: int = 200,
    size: float = 1.0,
    method: str | None = None,
    block_length: int | None = None,
    *,
    true_coef: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
) -> BiasVariance:
    """The coefficients' squared bias and variance at each alpha, over bootstrap resamples.

    Bias is measured against `true_coef` if it is given, and otherwise against the unpenalised fit
    to all the rows. `alphas` is a list, or how many to take from the data. The other arguments are
    those of `bootstrap`, but residual and wild resamples are made about that reference. `method`
    is "pairs" by default, or "wild" for least squares with `true_coef`, since redrawn rows would
    count this sample's own error as bias.

    >>> from shrinkage import Lasso
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 2, 6]
    >>> result = bias_variance(Lasso(), X, y, alphas=[100], random_state=0)
    >>> result.squared_bias.round(6), result.variance  # The slope of least squares is 1.4.
    (array([1.96]), array([0.]))
    """
    refitter = Refitter(estimator, X, y, sample_weight, groups)
    final, data, linear = refitter.final, refitter.data, is_least_squares(refitter.final)
    if method is None:
        simulable = linear and size == 1 and block_length is None
        method = "wild" if true_coef is not None and simulable else "pairs"
    draws = Draws.of(data.weights, groups, n_resamples, size, method, block_length, random_state)
    require_additive_errors(refitter, draws)

    def measure() -> tuple[Array, Array, Array]:
        with steps(np.inf):
            model = refitter.model(refitter.whole)
            grid = grid_for(final, model, data, alphas)
            if true_coef is None:
                reference, intercept, spent = _unpenalised(refitter, model)
            else:
                outputs = model.fit(data, grid.max(keepdims=True)).values.shape[1]
                reference, intercept, spent = _truth(refitter, true_coef, outputs)
        noise = None
        if not draws.redraws_rows:
            noise = Noise.about(data, reference, intercept, spent + final.fit_intercept)

        def fit(case: Case) -> tuple[Fits, list[str]]:
            return refitter.checked(refitter.model(case).fit(case.inputs.data, grid)), case.names

        # Welford's update, so that no resample's path is kept.
        columns = Alignment(refitter.whole.names)
        mean, scatter = np.zeros((grid.size, *reference.shape)), np.zeros(grid.size)
        for seen, (fits, names) in enumerate(each_resample(refitter, draws, noise, fit)):
            step = columns.place(fits.coefs, names) - (mean := columns.widen(mean))
            mean += step / (seen + 1)
            scatter += (step**2).sum(axis=(1, 2)) * seen / (seen + 1)
        bias = mean - columns.widen(reference)
        return grid, (bias**2).sum(axis=(1, 2)), scatter / draws.count

    unpenalised = "least squares" if linear else "the unpenalised fit"
    return BiasVariance(
        *refitter.run(measure, 10 * draws.count),
        unpenalised if true_coef is None else "the true coefficients",
    )


def _unpenalised(refitter: Refitter, model: Model) -> tuple[Array, Array, float]:
    data = refitter.data
    if isinstance(model, AdaptiveModel):  # Its first stage would still leave features out.
        model = model.lasso
    if data.used.size <= data.n_features:
        raise InputError(
            f"With {data.n_features} features and {data.used.size} rows, the unpenalised fit is "
            "not unique, so bias cannot be measured against it. Pass true_coef."
        )
    fits = refitter.checked(model.fit(data, np.zeros(1)))
    if np.isinf(fits.gaps).any():
        raise InputError(
            "The data are separable, so the unpenalised fit is infinite, and bias cannot be "
            "measured against it. Pass true_coef."
        )
    return fits.coefs[0], fits.intercepts[0], model.degrees_of_freedom(data, fits).mean()


def _truth(refitter: Refitter, true_coef: Any, outputs: int) -> tuple[Array, Array, float]:
    data = refitter.data
    coef = np.atleast_2d(as_numbers(true_coef, "true_coef"))
    if coef.shape != (outputs, data.n_features) or not np.isfinite(coef).all():
        shape = (outputs, data.n_features)[outputs == 1 :]
        raise InputError(
            f"true_coef must be finite, of shape {shape}; it has {np.shape(true_coef)}."
        )
    intercept = np.zeros(outputs)
    if refitter.final.fit_intercept and is_least_squares(refitter.final):
        errors = data.y - data.X.times(np.arange(data.n_features), coef)
        intercept = np.average(errors, axis=1, weights=data.weights)
    return coef, intercept, 0.0
