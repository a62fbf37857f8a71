"""The adaptive lasso: each feature is penalised the less, the larger a first lasso found it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from shrinkage.designs.data import Data, Split
from shrinkage.designs.rows import Rows
from shrinkage.runtime.arrays import Array
from shrinkage.runtime.progress import steps
from shrinkage.selection.cross_validation import cross_validate
from shrinkage.selection.fits import Fits
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.model import PenaltyOptions
from shrinkage.selection.nested import folds_within
from shrinkage.selection.scoring import neg_mean_squared_error

# The first lasso's grid, which cross-validation continues if it needs to.
COUNT, DEPTH = 34, 1e-3
# Fits with fewer features than this cost too little to be worth avoiding.
MANY = 100


@dataclass(frozen=True, eq=False)
class AdaptiveModel:
    """Both stages, and the first one's alpha, come from the rows that are given and no others."""

    lasso: LeastSquaresModel
    power: float
    first_alpha: float | None  # None to choose it by cross-validation, on
    splits: Sequence[Split]
    by_moments = True
    _firsts: WeakKeyDictionary[Data, Fits] = field(default_factory=WeakKeyDictionary, init=False)

    def first_stage(self, data: Data) -> Fits:
        if data not in self._firsts:
            with steps(np.inf):
                self._firsts[data] = self._fit_first(data)
        return self._firsts[data]

    def _fit_first(self, data: Data) -> Fits:
        if self.first_alpha is not None:
            return self.lasso.fit(data, np.array([self.first_alpha]))
        folds, grid = folds_within(data, self.splits), self.lasso.grid(data, COUNT, DEPTH)
        if not folds.folds:  # The weakest penalty leaves out least, and the second stage selects.
            return self.lasso.fit(data, grid[-1:])
        # The weakest penalties cost most, so they are tried only until a much larger fit is worse.
        for count in (COUNT // 2, 2 * COUNT // 3, COUNT) if data.n_features > MANY else (COUNT,):
            search = cross_validate(
                lambda rows, grids: [self.lasso.fit(rows, grids[0])],
                grid[None, :count],
                folds,
                neg_mean_squared_error,
                extend=count == COUNT,
            )
            path, best = search.paths[0], search.best()[1]
            if np.count_nonzero(path.values[-1]) > 1.2 * np.count_nonzero(path.values[best]) + MANY:
                break
        return path.take(slice(best, best + 1))

    def _second_stage(self, data: Data) -> LeastSquaresModel:
        first, options = self.first_stage(data).coefs[0, 0], self.lasso.options
        sizes = np.abs(first * options.scales(self.lasso.design(data).variance)) ** self.power
        kept = (sizes > 0) | (options.factors == 0)
        factors = options.factors / np.where(sizes > 0, sizes, 1.0)
        return replace(self.lasso, options=replace(options.only(kept), factors=factors))

    def fit(self, data: Data, alphas: Array, start: Array | None = None) -> Fits:
        first, second = self.first_stage(data), self._second_stage(data)
        kept = np.flatnonzero((np.asarray(second.options.lower) != 0) | (second.options.upper != 0))
        few = 0 < kept.size < data.n_features / 4
        if not (few and isinstance(data, Rows) and data.known_moments is None):
            return second.fit(data, alphas).resting_on(first)
        # A copy of the few columns that are left spares a pass over all of X at every alpha.
        options = second.options
        each = np.array([options.factors, options.lower, options.upper])[:, kept]
        narrow = replace(second, options=PenaltyOptions(1.0, options.standardize, *each))
        fits = narrow.fit(Rows(data.X.subset(columns=kept), data.y, data.weights), alphas)
        fits = replace(fits, n_features=data.n_features, support=kept[fits.support])
        return fits.resting_on(first)

    def grid(self, data: Data, count: int, eps: float) -> Array:
        return self._second_stage(data).grid(data, count, eps)

    def degrees_of_freedom(self, data: Data, fits: Fits) -> Array:
        return self.lasso.degrees_of_freedom(data, fits)
