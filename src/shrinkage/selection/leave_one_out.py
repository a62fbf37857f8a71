"""Exact leave-one-out cross-validation for ridge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shrinkage.designs.rows import Rows
from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array, chunks, row_dots
from shrinkage.runtime.progress import advance, steps
from shrinkage.runtime.threads import parallel_map
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.search import CALIBRATION_ROWS, Search, calibration_sample
from shrinkage.solvers.ridge.leave_one_out import leave_one_out
from shrinkage.solvers.ridge.path import get_max_decomposed_order

# Scores left-out predictions of shape (alphas, targets, rows) against the targets given.
PredictionScorer = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class LeftOut:
    search: Search
    by_target: Array | None  # scores of shape (alphas, targets)
    residuals: Array | None  # of shape (alphas, targets, rows)


def is_decomposable(data: Rows) -> bool:
    """Whether the smaller side of X is within the limit for the leave-one-out shortcut."""
    return min(data.used.size, data.n_features) <= get_max_decomposed_order(data.X)


def search_left_out(
    model: LeastSquaresModel,
    data: Rows,
    alphas: Array,
    scorer: PredictionScorer | None,
    by_target: bool,
    keep: bool,
) -> LeftOut:
    """Without a scorer, the score is −Σ w e² / n, and no residuals are held unless `keep`."""
    design, n, k = model.design(data), data.weights.size, data.n_targets
    if design.n_rows < 2:
        raise InputError("Leave-one-out needs two rows of positive weight, but X has 1 sample.")
    shortcut = leave_one_out(data, design, *model.quadratic(design), alphas / model.unit(design))
    with steps(2):
        fits = model.fit(data, alphas)
    kept = np.empty((alphas.size, k, n)) if keep or scorer else None
    sample = calibration_sample(n, CALIBRATION_ROWS)

    def residuals(rows: slice) -> Array:
        errors = shortcut(rows)
        for position in np.flatnonzero(np.isnan(errors.sum(axis=(0, 1)))):
            row, missing = rows.start + position, np.isnan(errors[:, 0, position])
            refit = fits.take(missing)
            if data.weights[row] > 0:
                with steps(np.inf):
                    refit = model.fit(data.reweighted(np.arange(n) != row), alphas[missing])
            predicted = refit.linear_predictor(data.X, slice(row, row + 1))[..., 0]
            errors[missing, :, position] = data.y[:, row] - predicted
        return errors

    def tally(rows: slice) -> tuple[Array, Array, Array]:
        errors = residuals(rows)
        if kept is not None:
            kept[..., rows] = errors
        sampled = errors[:, 0, sample[(rows.start <= sample) & (sample < rows.stop)] - rows.start]
        losses = np.square(errors, out=errors)
        losses *= data.weights[rows]
        pooled = losses[:, 0] if k == 1 else losses.mean(axis=1)
        advance((rows.stop - rows.start) / n / 2)
        return losses.sum(axis=2), row_dots(pooled, pooled), sampled

    height = max(2**17 // max(alphas.size * k, min(data.n_features, n)), 256)
    sums, squares, sampled = zip(*parallel_map(tally, chunks(n, height)), strict=True)
    scores = -np.sum(sums, axis=0) / n
    mean = scores.mean(axis=1)
    std_error = np.sqrt(np.maximum(np.sum(squares, axis=0) / n - mean**2, 0.0) / (n - 1))
    if scorer is not None:
        assert kept is not None
        predicted = data.y - kept
        mean, std_error = scorer(predicted, data.y), np.full(alphas.size, np.nan)
        if by_target:
            scores = np.column_stack([scorer(predicted[:, [t]], data.y[[t]]) for t in range(k)])
    predictions = data.y[0, sample] - np.hstack(sampled)
    search = Search([fits], mean[None], std_error[None], None, sample, predictions[None], None)
    return LeftOut(search, scores if by_target else None, kept)
