"""The outcome of trying every alpha on held-out rows, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.selection.fits import Fits

# How many held-out predictions are kept, to calibrate prediction intervals.
CALIBRATION_ROWS = 4096


@dataclass(frozen=True)
class Search:
    """Arrays run over candidate models (one for each `l1_ratio`, say) and then their alphas."""

    paths: list[Fits]  # on all the rows
    mean: Array
    std_error: Array
    scores: Array | None  # with a last axis for the folds
    sample: Indices  # some of the held-out rows,
    predictions: Array  # and, along a last axis, their predictions of the first output
    shortfall: tuple[float, float] | None  # the worst among the folds' fits
    fold_paths: Sequence[Sequence[Fits]] = ()  # by fold and candidate, if asked for
    break_ties_by_alpha: bool = False  # whether the first alpha wins a tie, or the first candidate

    def best(self) -> tuple[int, int]:
        """The candidate and the alpha with the highest score; the first, if there is a tie."""
        best = np.fmax.reduce(self.mean, axis=None)
        if np.isnan(best):
            raise InputError("scoring gave NaN for every alpha. Use larger folds or another score.")
        if self.break_ties_by_alpha:
            index, candidate = divmod(int((best == self.mean.T).argmax()), len(self.mean))
            return candidate, index
        return divmod(int((self.mean == best).argmax()), self.mean.shape[1])

    def within_one_std_error(self) -> int:
        """The best candidate's strongest penalty within a standard error of the best score."""
        best = self.best()
        good = self.mean[best[0]] >= self.mean[best] - np.fmax(self.std_error[best], 0.0)
        return int(np.where(good, self.paths[best[0]].alphas, -1.0).argmax())


def calibration_sample(length: int, quota: int) -> Indices:
    """Positions drawn at random, since every k-th could fall in step with a cycle in the data."""
    if length <= quota:
        return np.arange(length)
    return np.sort(np.random.default_rng(length).choice(length, quota, replace=False))
