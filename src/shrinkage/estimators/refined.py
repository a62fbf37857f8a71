"""The relaxed and adaptive lassos, which undo the lasso's shrinkage of the features that matter."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shrinkage.designs.data import Data
from shrinkage.designs.splits import SplitList
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import Attributes
from shrinkage.estimators.elastic_net import AlongPath
from shrinkage.estimators.inputs import Inputs, Summarised
from shrinkage.estimators.tuned import Given, make_splits
from shrinkage.runtime.arrays import Array
from shrinkage.selection.adaptive import AdaptiveModel
from shrinkage.selection.fits import Fits
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.model import Model
from shrinkage.selection.nested import few_splits
from shrinkage.selection.relaxed import RelaxedModel
from shrinkage.selection.search import Search


class _Refined(AlongPath):
    l1_ratio = 1.0

    def _lasso(self, inputs: Inputs) -> LeastSquaresModel:
        model = self._model_with(inputs, 1.0)
        assert isinstance(model, LeastSquaresModel)
        return model


@dataclass(kw_only=True, repr=False, eq=False)
class RelaxedLassoCV(_Refined):
    """γ × the lasso + (1 − γ) × least squares on the features that the lasso chose.

    Cross-validation chooses alpha and `gamma` together; `gamma_` is the choice. `fit_path`, which
    chooses nothing, uses the smallest `gamma`.

    >>> X = [[0, 1], [1, 0], [2, 0], [3, 1], [4, 1], [5, 0]]
    >>> model = RelaxedLassoCV(alphas=[0.5], cv=3).fit(X, [1, 3, 5, 7, 9, 11])
    >>> model.gamma_, model.coef_.round(9)
    (0.0, array([2., 0.]))
    """

    gamma: Any = (0.0, 0.25, 0.5, 0.75, 1.0)

    def _gammas(self) -> list[float]:
        gammas = options.penalties(self.gamma, "gamma").tolist()
        return [options.number(gamma, "gamma", 0, 1) for gamma in gammas]

    def _model(self, inputs: Inputs) -> Model:
        return RelaxedModel(self._lasso(inputs), min(self._gammas()))

    def _models(self, inputs: Inputs) -> Sequence[Model]:
        lasso = self._lasso(inputs)
        return [RelaxedModel(lasso, gamma) for gamma in self._gammas()]

    def _candidates(self, models: Sequence[Model], data: Data, grids: Array) -> Sequence[Fits]:
        assert isinstance(models[0], RelaxedModel)
        return models[0].blends(data, grids[0], self._gammas())

    def _search_attributes(self, inputs: Inputs, search: Search) -> Attributes:
        return super()._search_attributes(inputs, search) | {
            "alphas_": search.paths[0].alphas,
            "gamma_": self._gammas()[search.best()[0]],
        }


@dataclass(kw_only=True, repr=False, eq=False)
class AdaptiveLassoCV(_Refined):
    """Minimises Σ w r² / (2 Σ w) + α Σ |β_j| / |b_j| ** `power`, where b is a first lasso.

    Every fold fits its own b and, unless `first_alpha` gives it, chooses that lasso's alpha by
    cross-validation within its training rows. `first_alpha_` is the choice on all the rows.

    >>> X = [[0, 1], [1, 0], [2, 0], [3, 1], [4, 1], [5, 0]]
    >>> AdaptiveLassoCV(cv=3).fit(X, [1, 3, 5, 7, 9, 11]).coef_.round(4)
    array([2., 0.])
    """

    first_alpha: float | None = None
    power: float = 1.0
    # A feature enters at about the square of its size, so the lasso's range is squared too.
    eps: float = 1e-6

    def _staged(self, inputs: Inputs, splits: Sequence[Any]) -> AdaptiveModel:
        first = self.first_alpha
        return AdaptiveModel(
            self._lasso(inputs),
            options.number(self.power, "power", 0, 4),
            None if first is None else options.number(first, "first_alpha"),
            few_splits(splits),
        )

    def _model(self, inputs: Inputs) -> Model:
        if self.first_alpha is None:
            return self._settled(inputs, _unlabelled(self, inputs))._model(inputs)
        return self._staged(inputs, [])

    def _models(self, inputs: Inputs) -> Sequence[Model]:
        return [self._staged(inputs, [])]

    def _settled(self, inputs: Inputs, given: Given) -> Self:
        """A copy in which `first_alpha` has been chosen, for analyses that hold out no rows."""
        model, settled = self._staged(inputs, given.splits or []), copy.copy(self)
        first = self._run(lambda: model.first_stage(inputs.data), 10 * inputs.work)
        settled.first_alpha = float(first.alphas[0])
        return settled

    def _tune(self, inputs: Inputs, given: Given) -> tuple[Attributes, tuple[float, float] | None]:
        splits, folds = self._splits(inputs, given), getattr(inputs, "folds", None)
        model = self._staged(inputs, splits if folds is None else folds.cells)
        search = self._search(inputs, given, splits, [model])
        attributes, shortfall = self._conclude(inputs, [model], search)
        first_alpha = float(model.first_stage(inputs.data).alphas[0])
        return attributes | {"first_alpha_": first_alpha}, shortfall


def _unlabelled(estimator: AdaptiveLassoCV, inputs: Inputs) -> Given:
    """The estimator's folds, for callers such as `fit_path` that have only rows and weights."""
    weights = None if isinstance(inputs, Summarised) else inputs.data.weights
    splits = SplitList()
    if weights is not None:
        given = Given(np.empty((weights.size, 0)), inputs.data.y[0], None)
        every = make_splits(
            estimator._splitter(inputs, given), replace(inputs, weighted=False), given
        )
        splits = SplitList(pair for pair in every if all(weights[rows].any() for rows in pair))
    if not splits:
        raise InputError("There are no folds here on which to choose first_alpha. Give its value.")
    return replace(given, splits=splits)
