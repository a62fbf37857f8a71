"""The bootstrap: how much a fit's coefficients move when the data is drawn again."""

from dataclasses import replace
from typing import Any

import numpy as np

from shrinkage.analysis.alignment import Alignment
from shrinkage.analysis.draws import Draws
from shrinkage.analysis.resampling import Noise, each_resample, require_additive_errors
from shrinkage.analysis.results import Bootstrap
from shrinkage.analysis.together import in_batches
from shrinkage.estimators.refitting import Case, Refitter
from shrinkage.estimators.tabular import output_labels
from shrinkage.runtime.arrays import Array, chunks
from shrinkage.runtime.progress import steps
from shrinkage.runtime.threads import parallel_map
from shrinkage.selection.least_squares import LeastSquaresModel

MOST_TARGET_CELLS = 2**20

# Each resample's coefficients (outputs, features), intercepts and alpha, and the features' names.
Refits = tuple[Array, Array, Array, Alignment]


def bootstrap(
    estimator: Any,
    X: Any,
    y: Any,
    n_resamples: int = 1000,
    size: float = 1.0,
    method: str = "pairs",
    block_length: int | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
) -> Bootstrap:
    """Refit one of our estimators, or a Pipeline that ends in one, to many resamples.

    `method` is "pairs" (rows, or whole `groups`, with replacement; `size` is the share drawn),
    "block" (runs of `block_length` consecutive rows, for a time series), "residual" (the fit plus
    redrawn residuals) or "wild" (the fit plus each row's residual with a random sign). A CV
    estimator chooses its alpha afresh each time. A seed gives every estimator the same resamples.

    >>> from shrinkage import Ridge
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 2, 6]
    >>> bootstrap(Ridge(), X, y, n_resamples=50, random_state=0).coefs.shape
    (50, 1)
    """
    refitter = Refitter(estimator, X, y, sample_weight, groups)
    draws = Draws.of(
        refitter.data.weights, groups, n_resamples, size, method, block_length, random_state
    )
    require_additive_errors(refitter, draws)

    def refit() -> Refits:
        with steps(np.inf):
            refitter.estimate, refitter.warm_start  # noqa: B018  (Bad data fails here, before any thread starts.)
        return _together(refitter, draws) or _one_by_one(refitter, draws)

    coefs, intercepts, alphas, columns = refitter.run(refit, draws.count)
    estimate = columns.widen(refitter.estimate.coef)
    outputs = output_labels(refitter.classes, len(estimate), y)
    if len(estimate) == 1:
        coefs, intercepts, estimate = coefs[:, 0], intercepts[:, 0], estimate[0]
    return Bootstrap(coefs, intercepts, alphas, estimate, columns.names, outputs, draws)


def _noise(refitter: Refitter) -> Noise:
    whole = refitter.estimate
    spent = whole.degrees_of_freedom().mean() + refitter.final.fit_intercept
    return Noise.about(refitter.data, whole.coef, whole.intercept, spent)


def _one_by_one(refitter: Refitter, draws: Draws) -> Refits:
    whole, noise = refitter.estimate, None if draws.redraws_rows else _noise(refitter)

    def fit(case: Case) -> tuple[Array, Array, float, list[str]]:
        start = refitter.warm_start if case.names == whole.names else None
        estimate = refitter.fit(
            case, start
        )  # It holds the resample's data, which must not be kept.
        return estimate.coef, estimate.intercept, estimate.alpha, estimate.names

    columns, fits = Alignment(whole.names), []
    for coef, intercept, alpha, names in each_resample(refitter, draws, noise, fit):
        fits.append((columns.place(coef, names), intercept, alpha))
    coefs, intercepts, alphas = zip(*fits, strict=True)
    widened = np.array([columns.widen(coef) for coef in coefs])
    return widened, np.array(intercepts), np.array(alphas), columns


def _together(refitter: Refitter, draws: Draws) -> Refits | None:
    """Least squares at a fixed alpha can share work between resamples. None for other models."""
    if (problem := refitter.fixed_problem()) is None:
        return None
    model, alphas = problem
    if type(model) is not LeastSquaresModel:
        return None
    if not draws.redraws_rows:
        return _as_targets(refitter, draws, model, alphas)
    if (
        batch := in_batches(model, refitter.data, alphas[0], refitter.estimate.coef, draws)
    ) is None:
        return None
    coefs, intercepts, trusted = batch

    def again(i: int) -> None:
        estimate = refitter.fit(refitter.with_rows(draws.rows(i)), refitter.warm_start)
        coefs[i], intercepts[i] = estimate.coef, estimate.intercept

    with steps(np.inf):
        parallel_map(again, np.flatnonzero(~trusted).tolist())
    return coefs, intercepts, alphas.repeat(draws.count), Alignment(refitter.whole.names)


def _as_targets(refitter: Refitter, draws: Draws, model: LeastSquaresModel, alpha: Array) -> Refits:
    """Resamples that share X are one fit to many targets, which shares the work on X."""
    noise, data = _noise(refitter), refitter.data

    def fit(part: slice) -> tuple[Array, Array]:
        numbers = range(draws.count)[part]
        targets = np.empty((len(numbers), *data.y.shape))
        for target, i in zip(targets, numbers, strict=True):
            target[:] = noise.targets(draws, draws.drawn(i))
        stacked = replace(data, y=targets.reshape(-1, data.weights.size))
        with steps(draws.count / len(numbers)):
            fits = model.fit(stacked, alpha, np.tile(refitter.estimate.coef, (len(numbers), 1)))
        return refitter.checked(fits).coefs[0], fits.intercepts[0]

    together = min(max(MOST_TARGET_CELLS // data.y.size, 1), 64)
    parts = parallel_map(fit, chunks(draws.count, together))
    coefs, intercepts = map(np.concatenate, zip(*parts, strict=True))
    shape, names = (draws.count, data.n_targets), Alignment(refitter.whole.names)
    return coefs.reshape(*shape, -1), intercepts.reshape(shape), alpha.repeat(draws.count), names
