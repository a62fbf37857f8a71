"""A model is a function from weighted data to fits. Resampling needs nothing more of it."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from shrinkage.designs.data import Data
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import Array, Mask
from shrinkage.selection.fits import Fits


class Model(Protocol):
    @property
    def by_moments(self) -> bool:
        """Whether the moments of the rows are all that a fit needs."""

    def fit(self, data: Data, alphas: Array, start: Array | None = None) -> Fits:
        """Fit at alphas in any order, perhaps from coefficients of shape (outputs, features)."""

    def grid(self, data: Data, count: int, eps: float) -> Array:
        """Decreasing alphas that span what the model can do; a lasso's fall by the factor `eps`."""

    def degrees_of_freedom(self, data: Data, fits: Fits) -> Array:
        """Of shape (alphas, outputs), not counting the intercept."""


@dataclass(frozen=True, eq=False)
class PenaltyOptions:
    """The user's choices, which become a penalty once the rows being fitted are known."""

    l1_ratio: float
    standardize: bool = False
    factors: Array | float = 1.0
    lower: Array | float = -np.inf
    upper: Array | float = np.inf

    def scales(self, variance: Array) -> Array | float:
        return np.sqrt(np.where(variance > 0, variance, 1.0)) if self.standardize else 1.0

    def only(self, features: Mask) -> PenaltyOptions:
        """These options, with every other feature held at zero."""
        lower, upper = np.where(features, self.lower, 0.0), np.where(features, self.upper, 0.0)
        return replace(self, lower=lower, upper=upper)

    def penalty(self, variance: Array, idle: Mask) -> ElasticNetPenalty:
        """`idle` features, whose columns are empty, are held as near to zero as they may be."""
        scales, table = self.scales(variance), np.empty((4, variance.size))
        table[0] = self.l1_ratio * self.factors * scales
        table[1] = (1 - self.l1_ratio) * self.factors * scales**2
        table[2], table[3] = self.lower, self.upper
        if idle.any():
            table[2:, idle] = np.clip(0.0, table[2, idle], table[3, idle])
        return ElasticNetPenalty(table)


def geometric_grid(top: float, count: int, eps: float) -> Array:
    """Where no alpha would select anything, all are tiny and equal, as in scikit-learn."""
    if top == 0:
        return np.full(count, np.finfo(np.float64).resolution)
    return top * eps ** (np.arange(count) / max(count - 1, 1))
