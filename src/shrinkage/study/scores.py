"""Held-out errors, pooled over the outer folds and set beside a baseline's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

from shrinkage.analysis.yardstick import clustered_error
from shrinkage.estimators.glm import FAMILIES
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.study.request import Family

# No outcome counts as less likely than this, or one class that a fold never saw would be all that
# the score measures.
_LEAST_LIKELY = 1e-6


def means(family: Family, linear: Array) -> Array:
    """The expected target, or each class's probability, from linear predictors (rows, outputs)."""
    if family == Family.MULTINOMIAL:
        return softmax(linear, axis=1)
    if family == Family.BINOMIAL:
        return expit(np.hstack([-linear, linear]))
    return linear[:, 0] if family == Family.GAUSSIAN else np.exp(linear[:, 0].clip(-200, 200))


def deviances(family: Family, y: Array, mean: Array) -> Array:
    """Each row's deviance. For least squares it is the squared error."""
    if mean.ndim == 2:
        return -2 * np.log(np.maximum(mean[np.arange(y.size), y.astype(np.intp)], _LEAST_LIKELY))
    if family == Family.GAUSSIAN:
        return (y - mean) ** 2
    return 2 * FAMILIES[family].loss(np.log(mean)[None], y[None])


def level(family: Family, y: Array, weights: Array, exposure: Array, n_classes: int) -> Array:
    """The intercepts of the model that has no predictors."""
    if n_classes:
        shares = np.bincount(y.astype(np.intp), weights, n_classes) / weights.sum()
        logs = np.log(np.maximum(shares, 1e-300))
        return np.diff(logs) if family == Family.BINOMIAL else logs - logsumexp(logs)
    if family == Family.GAUSSIAN:
        return np.array([np.average(y, weights=weights)])
    weights = weights * exposure if family == Family.POISSON else weights
    return np.log([max(np.average(y / exposure, weights=weights), 1e-300)])


@dataclass(frozen=True)
class Score:
    """Mean deviances of held-out rows. `total` is that about their own mean, as R² uses."""

    model: float
    baseline: float
    total: float
    std_error: float
    """Of the difference between the model's and the baseline's."""
    baseline_name: str

    @classmethod
    def of(
        cls,
        model: Array,
        baseline: Array,
        total: float,
        weights: Array,
        clusters: Indices,
        baseline_name: str,
    ) -> Score:
        """From the deviances of rows, which are independent if they are in different clusters."""
        shares = weights / weights.sum()
        std_error = clustered_error(baseline - model, weights, clusters)
        return cls(float(shares @ model), float(shares @ baseline), total, std_error, baseline_name)

    @classmethod
    def average_shuffles(cls, scores: Sequence[Score]) -> Score:
        """Of shuffles of the same rows, which do not reduce the standard error."""
        rows = [(score.model, score.baseline, score.total, score.std_error) for score in scores]
        model, baseline, total, std_error = np.mean(rows, axis=0).tolist()
        return cls(model, baseline, total, std_error, scores[0].baseline_name)

    @property
    def beats_baseline(self) -> bool:
        return bool(self.baseline - self.model > self.std_error + 1e-9 * self.baseline)

    @property
    def explained(self) -> float:
        """R², or the share of the deviance that is explained."""
        return 1 - self.share(self.model)

    @property
    def baseline_explained(self) -> float:
        return 1 - self.share(self.baseline)

    def share(self, deviance: float) -> float:
        return float(deviance / self.total) if self.total > 0 else np.nan


@dataclass(frozen=True)
class HeldOut:
    """Rows with the predictions of fits that never saw them: all such rows, or a random sample."""

    actual: Array
    predicted: Array
    """As `means` gives them."""
    weights: Array
    folds: Indices
    rows: Indices
    """Indices that give the order of these rows in the table."""
