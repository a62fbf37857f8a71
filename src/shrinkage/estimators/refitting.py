"""Refitting any estimator, or a Pipeline that ends in one, under other row counts or targets.

Every resample keeps all the original rows, with weight zero for those it leaves out. So row
numbers, classes and folds mean the same in each, and copies of a row stay together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing, indexable

from shrinkage.designs.data import Split
from shrinkage.designs.design import factorise
from shrinkage.designs.splits import SplitList
from shrinkage.estimators.base import Attributes, LinearModel, warn_if_short
from shrinkage.estimators.conversion import refuse_collection
from shrinkage.estimators.inputs import Inputs, require_length
from shrinkage.estimators.path import prepare, unfitted
from shrinkage.estimators.refined import AdaptiveLassoCV
from shrinkage.estimators.tabular import feature_labels
from shrinkage.estimators.tuned import Given, Tuned, make_splits
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.selection.fits import Fits
from shrinkage.selection.model import Model

# A smaller fit is nearly all Python, so threads would only wait for each other.
FEWEST_THREADED_CELLS = 4000
MAX_RANK_CHECK_FEATURES = 2000


@dataclass(frozen=True)
class Case:
    """Data as the last step sees it."""

    inputs: Inputs
    given: Given
    names: list[str]


@dataclass(frozen=True)
class Estimate:
    coef: Array  # (outputs, features)
    intercept: Array
    alpha: float
    names: list[str]
    degrees_of_freedom: Callable[[], Array]  # of each output, worked out only on demand

    @classmethod
    def of(
        cls, attributes: Attributes, alpha: float, names: list[str], degrees: Callable[[], Array]
    ) -> Estimate:
        coef = np.atleast_2d(attributes["coef_"])
        return cls(coef, np.zeros(len(coef)) + attributes["intercept_"], alpha, names, degrees)


class Refitter:
    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        final, preparation, design, names = prepare(estimator, X, y, sample_weight)
        self.final = unfitted(final)
        self.pipeline = estimator if preparation else None
        self.X, self.y = indexable(X, y) if preparation else (X, y)
        self.groups, self.sample_weight = groups, sample_weight
        self.whole = self._case(design, y, names, sample_weight)
        self.data = self.whole.inputs.data
        self.classes = getattr(self.whole.inputs, "classes", None)
        if groups is not None:
            refuse_collection(groups, "groups")
            require_length(len(groups), self.data.weights.size, "groups")
        self._shortfalls: list[tuple[float, float]] = []

    def _case(self, X: Any, y: Any, names: list[str] | None, sample_weight: Any) -> Case:
        inputs = replace(self.final._validate_inputs(X, y, sample_weight), dtype=np.float64)
        labels = feature_labels(inputs.names or names, inputs.data.n_features)
        return Case(inputs, Given(X, y, self.groups), labels)

    def with_rows(self, rows: Indices) -> Case:
        """The rows listed, as often as they are listed."""
        n, case = self.data.weights.size, self.whole
        counts = np.bincount(rows, minlength=n).astype(np.float64)
        weights = counts * (1.0 if self.sample_weight is None else np.asarray(self.sample_weight))
        if self.pipeline is not None:
            sample = take_rows(rows, self.X, self.y, self.sample_weight)
            design, names = prepare(self.pipeline, *sample)[2:]
            copies = np.zeros(n, np.intp)  # A row that is left out may stand for any other.
            copies[rows] = np.arange(rows.size)
            return self._case(take_rows(copies, design)[0], case.given.y, names, weights)
        if getattr(self.final, "class_weight", None) is not None:  # It may depend on the counts.
            return self._case(case.given.X, case.given.y, case.names, weights)
        inputs = replace(case.inputs, data=self.data.reweighted(counts), weighted=True)
        return replace(case, inputs=inputs)

    def with_targets(self, targets: Array) -> Case:
        """All the rows, with new targets of shape (targets, rows)."""
        case = self.whole
        y = targets.T if case.inputs.y_ndim == 2 else targets[0]
        if self.pipeline is not None:
            design, names = prepare(self.pipeline, self.X, y, self.sample_weight)[2:]
            return self._case(design, y, names, self.sample_weight)
        inputs = replace(case.inputs, data=replace(self.data, y=targets))
        return Case(inputs, replace(case.given, y=y), case.names)

    def model(self, case: Case) -> Model:
        """The estimator's problem, for callers that set alpha themselves."""
        final = self.final
        if isinstance(final, AdaptiveLassoCV) and final.first_alpha is None:
            final = final._settled(case.inputs, replace(case.given, splits=self._folds(case)))
        return final._path_model(case.inputs)

    def fixed_problem(self) -> tuple[Model, Array] | None:
        """The model and its one alpha, unless tuning or a Pipeline can vary them by resample."""
        if self.pipeline is not None or isinstance(self.final, Tuned):
            return None
        alphas = self.final._alphas(self.whole.inputs)
        return (self.final._model(self.whole.inputs), alphas) if alphas.size == 1 else None

    def fit(self, case: Case, start: Array | None = None) -> Estimate:
        """What the estimator's own `fit` does, tuning included."""
        if isinstance(self.final, Tuned):
            return self._tune(self.final, case)
        inputs, model = case.inputs, self.final._model(case.inputs)
        if start is None or (alphas := self.final._alphas(inputs)).size > 1:
            fits = self.final._solve(inputs)
        else:
            fits = model.fit(inputs.data, alphas, start)
        return Estimate.of(
            self.final._attributes(inputs, self.checked(fits)),
            fits.alphas[0],
            case.names,
            lambda: model.degrees_of_freedom(inputs.data, fits)[0],
        )

    def _tune(self, final: Tuned, case: Case) -> Estimate:
        splits = self._folds(case)
        if splits[0][0] is splits[0][1]:  # With nothing held out, keep the alpha of all the rows.
            final = final._copy_with_alpha(self.estimate.alpha)
        attributes, shortfall = final._tune(case.inputs, replace(case.given, splits=splits))
        self._note(shortfall)
        path, alpha = attributes["path_"], np.ravel(attributes["alpha_"])[0]
        degrees = path.degrees_of_freedom[np.abs(path.alphas - alpha).argmin()]
        return Estimate.of(attributes, alpha, case.names, degrees.copy)

    def _folds(self, case: Case) -> Sequence[Split]:
        """The original rows' splits. A resample that lies within one fold is tested on itself."""
        data = case.inputs.data
        splits = SplitList(
            pair for pair in self._splits if all(data.weights[rows].any() for rows in pair)
        )
        return splits or [(data.used, data.used)]

    @cached_property
    def estimate(self) -> Estimate:
        """The fit to all the rows."""
        return self.fit(self.whole)

    @cached_property
    def warm_start(self) -> Array | None:
        """The estimate as a starting point, or None if dependent columns allow several optima.

        A solver that starts elsewhere can reach another optimum, far from the estimate.
        """
        if self.data.n_features <= min(self.data.used.size, MAX_RANK_CHECK_FEATURES):
            design = self.data.design(self.final.fit_intercept)
            features = np.flatnonzero(design.diagonal)
            if factorise(design.gram(features, features)).kept.size < features.size:
                return None
        return self.estimate.coef

    @cached_property
    def _splits(self) -> Sequence[Split]:
        inputs, given = self.whole.inputs, self.whole.given
        return make_splits(self.final._splitter(inputs, given), inputs, given)

    def checked(self, fits: Fits) -> Fits:
        self._note(fits.shortfall())
        return fits

    def _note(self, shortfall: tuple[float, float] | None) -> None:
        if shortfall is not None:
            self._shortfalls.append(shortfall)

    def run[Result](self, task: Callable[[], Result], n_fits: int) -> Result:
        """Run a task with the estimator's threads, and warn once if any fit fell short."""
        is_tiny = self.data.X.n_stored < FEWEST_THREADED_CELLS
        result = self.final._run(task, 0 if is_tiny else n_fits * self.whole.inputs.work)
        warn_if_short(max(self._shortfalls, default=None), self.final.tol)
        return result


def is_least_squares(estimator: LinearModel) -> bool:
    return not is_classifier(estimator) and getattr(estimator, "family", "gaussian") == "gaussian"


def take_rows(rows: Indices, *tables: Any) -> list[Any]:
    """Copies of some rows of each table, in its own type. A number or None stands for any rows."""
    return [
        table if table is None or np.isscalar(table) else _safe_indexing(indexable(table)[0], rows)
        for table in tables
    ]
