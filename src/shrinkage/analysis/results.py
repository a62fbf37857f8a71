"""What the analyses return. Arrays end in an axis of features, in the order of `feature_names`."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.analysis.draws import Draws
from shrinkage.estimators.tabular import MOST_ROWS, Tabular, frame
from shrinkage.runtime.arrays import AnyArray, Array, Indices, Mask


class _ByFeature(Tabular):
    """A table of features. If it is too long to print, the most notable ones stand for it."""

    @abstractmethod
    def _notability(self) -> list[Array]:
        """Keys for the rows of `to_frame`; the last counts most."""

    def _summary(self) -> Any:
        table = self.to_frame()
        if len(table) <= MOST_ROWS:
            return table
        order = np.lexsort([-key.ravel() for key in self._notability()])
        label = f"feature (top {MOST_ROWS} of {len(table):,})"
        return table.iloc[order[:MOST_ROWS]].rename_axis(label)


@dataclass(repr=False, eq=False)
class Bootstrap(_ByFeature):
    """A fit to each resample. Several targets or classes add an axis before the features.

    The spread of penalised coefficients shows how stable they are. It is no confidence interval,
    since it says nothing of the penalty's bias.
    """

    coefs: Array  # (resamples, features)
    intercepts: Array
    alphas: Array  # the alpha of each resample, which a CV estimator chooses afresh
    estimate: Array  # the coefficients on all the rows
    feature_names: list[str]
    output_names: list[str]  # the targets or classes
    draws: Draws

    @property
    def mean(self) -> Array:
        return self.coefs.mean(axis=0)

    @property
    def variance(self) -> Array:
        return self.coefs.var(axis=0)

    @property
    def selection_frequency(self) -> Array:
        """The share of resamples in which each coefficient is not zero."""
        return np.count_nonzero(self.coefs, axis=0) / len(self.coefs)

    def rows(self, i: int) -> Indices:
        """The row numbers of resample i. A residual or wild resample has each row once."""
        return self.draws.rows(i)

    def to_frame(self) -> Any:
        low, high = np.percentile(self.coefs, [2.5, 97.5], axis=0)
        columns = {
            "estimate": self.estimate,
            "mean": self.mean,
            "variance": self.variance,
            "percentile_2.5": low,
            "percentile_97.5": high,
            "selection_frequency": self.selection_frequency,
        }
        if self.estimate.ndim == 2:
            columns = {"output": np.repeat(self.output_names, len(self.feature_names)), **columns}
        flat = {name: values.ravel() for name, values in columns.items()}
        return frame(flat, self.feature_names * len(self.output_names), "feature")

    def _notability(self) -> list[Array]:
        return [np.abs(self.mean), self.selection_frequency]

    def _title(self) -> str:
        return f"Coefficients in {len(self.coefs)} resamples ({self.draws.method} bootstrap)"


@dataclass(repr=False, eq=False)
class BiasVariance(Tabular):
    """For each alpha, the coefficients' squared bias and variance, summed over the features."""

    alphas: Array
    squared_bias: Array
    variance: Array
    reference: str  # what bias is measured against, in words: "least squares", for one

    @property
    def total(self) -> Array:
        """The mean squared distance of a resample's coefficients from the reference."""
        return self.squared_bias + self.variance

    def to_frame(self) -> Any:
        columns = {name: getattr(self, name) for name in ("squared_bias", "variance", "total")}
        return frame(columns, self.alphas, "alpha")

    def _title(self) -> str:
        return f"Bias and variance of the coefficients, with bias measured against {self.reference}"


@dataclass(repr=False, eq=False)
class Stability(_ByFeature):
    """The share of half-samples in which each feature was among the first to enter."""

    probabilities: Array
    feature_names: list[str]
    threshold: float
    n_entering: int  # how many features (or groups of them) each half-sample may select
    false_bound: float  # on the expected number of false selections

    @property
    def selected(self) -> Mask:
        """True for the features whose probability reaches the threshold."""
        return self.probabilities >= self.threshold

    @property
    def selected_names(self) -> list[str]:
        return [self.feature_names[j] for j in np.flatnonzero(self.selected)]

    def to_frame(self) -> Any:
        columns = {"probability": self.probabilities, "selected": self.selected}
        return frame(columns, self.feature_names, "feature")

    def _notability(self) -> list[Array]:
        return [self.probabilities]

    def _title(self) -> str:
        return (
            f"Stability selection: {self.selected.sum():,} of {self.selected.size:,} features "
            f"reach {self.threshold:g}; at most {self.false_bound:.2g} are expected to be false"
        )


@dataclass(repr=False, eq=False)
class Intervals(_ByFeature):
    """A confidence interval for each coefficient, and a test that it is zero."""

    estimate: Array
    std_error: Array  # infinite where the data cannot tell a feature from the others
    lower: Array
    upper: Array
    p_value: Array
    p_adjusted: Array  # by Holm's method, for testing every feature
    feature_names: list[str]
    level: float
    method: str  # "classical" or "debiased"

    def to_frame(self) -> Any:
        names = "estimate", "std_error", "lower", "upper", "p_value", "p_adjusted"
        return frame({name: getattr(self, name) for name in names}, self.feature_names, "feature")

    def _notability(self) -> list[Array]:
        return [-self.p_value]

    def _title(self) -> str:
        return f"{100 * self.level:g}% confidence intervals ({self.method})"


@dataclass(repr=False, eq=False)
class Comparison(Tabular):
    """Models on shared splits. Each dict runs over the models' names.

    `y`, `weights` and the predictions line up with `rows`, the held-out row numbers in increasing
    order. A row that several splits hold out appears once for each. Errors, R² and the deviance
    explained are those of all these predictions pooled.
    """

    metric: str  # what `error` is: "mean squared error" or "mean deviance"
    error: dict[str, float]
    std_error: dict[str, float]
    fold_errors: dict[str, Array]
    deviance_explained: dict[str, float]
    r2: dict[str, float]  # empty for classifiers
    accuracy: dict[str, float]  # empty for regressors
    size: dict[str, float]  # the mean number of features in use
    baseline_error: float  # of the training rows' mean, or class shares, with any offset
    baseline_predictions: AnyArray
    rows: Indices
    folds: Indices  # the split that held out each of `rows`
    y: AnyArray
    weights: Array
    predictions: dict[str, AnyArray]  # what `predict` gives, so labels for classifiers
    classes: AnyArray | None
    probabilities: dict[str, Array]  # of each of `classes`; empty for regressors

    def to_frame(self) -> Any:
        names = ["error", "std_error", "r2", "accuracy", "deviance_explained", "size"]
        if np.array_equal([*self.deviance_explained.values()], [*self.r2.values()], equal_nan=True):
            names.remove("deviance_explained")
        columns = {name: list(values.values()) for name in names if (values := getattr(self, name))}
        return frame(columns, list(self.error), "model")

    def _title(self) -> str:
        count = len(next(iter(self.fold_errors.values())))
        return (
            f"Held-out {self.metric} on {count} shared split{'s' * (count > 1)}; with no features "
            f"it is {self.baseline_error:.6g}"
        )
