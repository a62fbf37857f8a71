"""One measure of error for several models: their deviance if they share one, else squared error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from shrinkage.errors import InputError
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.conversion import to_numpy
from shrinkage.estimators.glm import GLM, family_of, fit_null_intercept
from shrinkage.estimators.inputs import as_targets, as_weights
from shrinkage.estimators.refitting import Refitter
from shrinkage.runtime.arrays import EPS, AnyArray, Array, Indices


@dataclass(frozen=True)
class Yardstick:
    """Targets, and means to set beside them, have shape (rows, outputs); a class is an output."""

    y: Array
    weights: Array
    glm: GLM  # holds the family whose deviance is measured
    classes: AnyArray | None
    by_output: bool

    @classmethod
    def of(cls, finals: Sequence[LinearModel], y: Any, n: int, sample_weight: Any) -> Yardstick:
        if len({is_classifier(final) for final in finals}) > 1:
            raise InputError("estimators must be all classifiers or all regressors, not a mixture.")
        weights, glm = as_weights(sample_weight, n), GLM()
        # A bad y is named here, by its row among all the rows.
        checked = [Refitter(final, np.zeros((n, 1)), y, sample_weight, None) for final in finals]
        if (classes := checked[0].classes) is not None:
            return cls((to_numpy(y).reshape(n, 1) == classes) * 1.0, weights, glm, classes, False)
        kinds = {
            (family, final.power if family == "tweedie" else glm.power)
            for final in finals
            for family in [getattr(final, "family", "gaussian")]
        }
        if len(kinds) == 1:
            glm.family, glm.power = kinds.pop()
        targets = as_targets(y, n)[0].T
        return cls(targets, weights, glm, None, targets.shape[1] > 1)

    @property
    def metric(self) -> str:
        is_squared = self.classes is None and self.glm.family == "gaussian"
        return "mean squared error" if is_squared else "mean deviance"

    def on(self, rows: Indices) -> Yardstick:
        return replace(self, y=self.y[rows], weights=self.weights[rows])

    def means(self, fitted: Any, X: Any) -> Array:
        """A class that the model never saw has probability zero."""
        if self.classes is None:
            return fitted.predict(X).astype(np.float64).reshape(-1, self.y.shape[1])
        return fitted.predict_proba(X) @ (fitted.classes_[:, None] == self.classes).astype(float)

    def as_given(self, means: Array) -> AnyArray:
        if self.classes is not None:
            return self.classes[means.argmax(axis=1)]
        return means if self.by_output else means[:, 0]

    def null(self, offsets: Array, new_offsets: Array) -> Array:
        """What these rows predict for new ones, with no feature but an offset."""
        if not (offsets.any() or new_offsets.any()):
            return np.tile(np.average(self.y, axis=0, weights=self.weights), (new_offsets.size, 1))
        family = family_of(self.glm)
        eta = fit_null_intercept(family, offsets, self.y[:, 0], self.weights) + new_offsets[:, None]
        return eta if family is None else family.mean(eta)

    def losses(self, means: Array) -> Array:
        """Of each row. As in scikit-learn, a probability is never taken to be below ε."""
        if self.classes is not None:
            return -2 * np.log(np.vecdot(means, self.y).clip(EPS))
        if (family := family_of(self.glm)) is None:
            return ((self.y - means) ** 2).mean(axis=1)
        limits = (EPS, 1 - EPS) if self.glm.family == "binomial" else (1e-300, None)
        return 2 * family.loss(family.link(means.T.clip(*limits)), self.y.T)

    def average(self, values: AnyArray) -> float:
        return float(np.average(values, weights=self.weights))

    def explained(self, means: Array, null: Array) -> float:
        if self.metric == "mean squared error":
            return self.r2(means, null)
        return self._share(self.losses(means), self.losses(null))

    def r2(self, means: Array, null: Array) -> float:
        """The mean over the targets, as in scikit-learn."""
        squares = (self.y - means).T ** 2, (self.y - null).T ** 2
        return float(np.mean(list(map(self._share, *squares, strict=True))))

    def _share(self, losses: Array, null_losses: Array) -> float:
        """NaN if y does not vary, since there is then nothing to explain."""
        total, varies = self.average(null_losses), np.ptp(self.y[self.weights > 0], axis=0).any()
        return 1 - self.average(losses) / total if varies and total > 0 else np.nan


def standard_error(
    fold_errors: Array, losses: Array, weights: Array, rows: Indices, units: AnyArray
) -> float:
    """From the spread of the splits' errors or, for one split, of its rows or groups (`units`).

    Splits that test a row again bring no new data, so repeating them does not shrink the result.
    """
    if fold_errors.size > 1:
        distinct = fold_errors.size * np.unique(rows).size / rows.size
        return float(fold_errors.std(ddof=1) / np.sqrt(distinct))
    return clustered_error(losses, weights, units)


def clustered_error(values: Array, weights: Array, units: AnyArray) -> float:
    """The standard error of a weighted mean, where only rows of different units are independent."""
    used, shares = weights > 0, weights / weights.sum()
    codes = np.unique(units[used], return_inverse=True)[1]
    parts = np.bincount(codes, (shares * (values - shares @ values))[used])
    return float(np.hypot.reduce(parts) / np.sqrt(1 - 1 / parts.size)) if parts.size > 1 else np.nan
