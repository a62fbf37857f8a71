"""Confidence intervals for the coefficients of a linear model."""

from typing import Any

import numpy as np
from scipy import special

from shrinkage.analysis.debiasing import Inference, debias
from shrinkage.analysis.results import Intervals
from shrinkage.designs.design import MAX_GRAM_ORDER
from shrinkage.designs.root import independent_columns, precise, stacked_triangle
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.refitting import Refitter, is_least_squares
from shrinkage.estimators.ridge import LinearRegression
from shrinkage.runtime.arrays import Array
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.model import PenaltyOptions
from shrinkage.solvers.solution import Stopping

# The most by which round-off in the moments may be magnified.
MOST_LOST = 1e6


def confidence_intervals(
    estimator: Any, X: Any, y: Any, level: float = 0.95, *, sample_weight: Any = None
) -> Intervals:
    """An interval and a p-value for each coefficient, given independent errors of equal variance.

    For `LinearRegression` they are the classical ones. For ridge, the lasso and the elastic net,
    the penalty's bias is first removed. With rows to spare that gives least squares again; with
    about as many features as rows, or more, it gives the debiased lasso, which assumes that few
    features matter. A row of weight w is taken to have an error of variance σ² / w.

    >>> from shrinkage import LinearRegression
    >>> result = confidence_intervals(LinearRegression(), [[0], [1], [2], [3]], [1, 3, 2, 6])
    >>> result.estimate.round(3), result.std_error.round(3)
    (array([1.4]), array([0.648]))
    """
    refitter = Refitter(estimator, X, y, sample_weight, None)
    if options.number(level, "level", 0, 1) in (0, 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, but is {level!r}.")
    _require_free_linear_model(refitter)
    n, p = refitter.data.used.size, refitter.data.n_features
    classical = isinstance(refitter.final, LinearRegression)
    exact = classical or n >= 1.25 * p + 10 or (p <= 10 and n > p + 2)
    estimate, std_error, freedom = refitter.run(
        lambda: (_by_moments(refitter) or _by_qr(refitter)) if exact else debias(refitter),
        10 if exact else p,
    )
    half = special.stdtrit(freedom, (1 + level) / 2) * std_error
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(estimate == 0, 0.0, np.abs(estimate) / std_error)
    p_value = 2 * special.stdtr(freedom, -statistic)
    return Intervals(
        estimate,
        std_error,
        estimate - half,
        estimate + half,
        p_value,
        _holm(p_value),
        refitter.whole.names,
        level,
        "classical" if classical else "debiased",
    )


def _require_free_linear_model(refitter: Refitter) -> None:
    final, data = refitter.final, refitter.data
    if not is_least_squares(final):
        raise InputError(f"estimator must fit least squares to have intervals, but is {final!r}.")
    if data.n_targets > 1:
        raise InputError(f"y has {data.n_targets} columns, but intervals take one at a time.")
    factors = getattr(final, "penalty_factor", None)
    limits = options.penalty_options(
        refitter.whole.inputs, 1.0, False, factors, final.bounds, final.positive
    )
    if np.isfinite(limits.lower).any() or np.isfinite(limits.upper).any():
        raise InputError(
            "Intervals are for unconstrained coefficients. Leave out bounds and positive, and drop "
            "any column whose penalty_factor is inf."
        )
    if getattr(final, "offset", None) is not None:
        raise InputError("offset has no interval. Subtract it from y, and drop its column.")


def _by_moments(refitter: Refitter) -> Inference | None:
    """Least squares, unless the normal equations, or the sum of squares left, would lose digits."""
    design = refitter.data.design(refitter.final.fit_intercept)
    p = design.n_features
    if (freedom := refitter.data.used.size - p - design.centred) < 1 or p > MAX_GRAM_ORDER:
        return None
    factor = design.factor(np.arange(p), np.zeros(p))
    coef = factor.solve(design.cross)[0]
    left = design.y_square[0] - coef @ design.cross[0]
    if factor.condition * design.y_square[0] >= MOST_LOST * left:
        return None
    return coef, np.sqrt(factor.solve(np.eye(p)).diagonal() * left / freedom), freedom


def _by_qr(refitter: Refitter) -> Inference:
    data, centred = refitter.data, refitter.final.fit_intercept
    n, p = data.used.size, data.n_features
    if (design := precise(data.design(centred))) is None:
        raise InputError(f"X, of {n} × {p}, is too large to decompose for intervals.")
    triangle, order, scales, _ = independent_columns(design.X, design.y.T, design.input_errors)
    rank = len(triangle)
    if (freedom := n - rank - centred) < 1:
        raise InputError(
            f"Least squares fits {n} rows exactly with these {p} features, which leaves nothing to "
            "measure its error by. Pass LassoCV() as the estimator, for debiased intervals."
        )
    kept, inverse = order[:rank], np.linalg.inv(triangle[:, :rank])
    # The last pivot is the length of the residual, found with no subtraction of fitted values.
    spread = stacked_triangle([np.column_stack([design.X[:, kept], design.y[0]])])[rank, rank]
    std_error = np.full(p, np.inf)
    std_error[kept] = np.linalg.norm(inverse, axis=1) / scales[:rank] * abs(spread) / freedom**0.5
    # A column that helps to make up a dependent one has no coefficient of its own.
    std_error[kept[(np.abs(inverse @ triangle[:, rank:]) > 1e-7).any(axis=1)]] = np.inf
    model = LeastSquaresModel(PenaltyOptions(0.0), centred, Stopping(refitter.final.tol))
    return refitter.checked(model.fit(data, np.zeros(1))).coefs[0, 0], std_error, freedom


def _holm(p_values: Array) -> Array:
    order, adjusted = np.argsort(p_values), np.empty(p_values.size)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(p_values.size, 0, -1))
    return np.minimum(adjusted, 1.0)
