"""A design that goes back to the rows for every answer, where H is too large or too dear."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from shrinkage.designs.design import MAX_GRAM_ORDER, Design, Summary, without_round_off
from shrinkage.designs.normal_equations import NormalEquations
from shrinkage.matrices.centred import Centred
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.matrix import Matrix
from shrinkage.runtime.arrays import Array, Indices, Selection, as_slice, row_dots


class RowDesign(Centred, Design):
    def __init__(
        self,
        X: Matrix,
        y: Array,
        weights: Array,
        centred: bool,
        root: Callable[[bool], Array | None],
    ) -> None:
        total = float(weights.sum())
        self.weights = weights / total
        self.rows = np.flatnonzero(weights)
        mean, variance = X.statistics(self.weights)
        y_mean, y_variance = Dense(y.T).statistics(self.weights)
        means = np.concatenate([mean, y_mean])
        variances = without_round_off(means, np.concatenate([variance, y_variance]))
        summary = Summary(self.rows.size, total, mean.size, means, variances, X.epsilon)
        Design.__init__(self, summary, centred)

        # Products are centred after multiplying, which is safe only while means are modest.
        distant = (mean**2 > 1e4 * variance) & (self.variance > 0)
        if centred and distant.any():
            X = X.shifted(distant, mean)
            mean = X.statistics(self.weights)[0]
        Centred.__init__(self, X, mean if centred else np.zeros(mean.size), self.diagonal)
        self.y = (y - self.y_centre[:, None]) * (self.y_square > 0)[:, None]
        if centred:  # What the rounding of a large mean left behind.
            self.y -= (self.y @ self.weights)[:, None]
        self._root = root

    @cached_property
    def cross(self) -> Array:  # type: ignore[override]
        return self.correlate(self.y * self.weights)

    def columns(self, features: Indices, rows: Selection | None = None) -> Array:
        """Dense centred columns, on the rows of positive weight, times their root weights."""
        rows = as_slice(self.rows) if rows is None else rows
        block = self.X.take(rows, as_slice(features)) - self.offsets[features]
        block *= np.sqrt(self.weights[rows])[:, None]
        return block

    def gram(self, rows: Indices, columns: Indices) -> Array:
        block = self.X.gram(self.weights, self.offsets, rows, columns)
        if self.empty.size:
            block[self.diagonal[rows] == 0] = block[:, self.diagonal[columns] == 0] = 0.0
        return block

    def residual(
        self, support: Indices, coefs: Array, targets: Indices | None
    ) -> tuple[Array, Array]:
        residuals = self.times(support, -coefs)
        if targets is not None:
            residuals += self.y[targets]
        if self.centred:
            residuals -= (residuals @ self.weights)[:, None]
        weighted = residuals * self.weights
        return self.correlate(weighted), row_dots(weighted, residuals)

    def root(self) -> Array | None:
        return self._root(self.centred)

    def solve(
        self, features: Indices, curvature: Array, rows: Array, reduction: float = 1e-8
    ) -> Array:
        solved, too_large = None, features.size > min(MAX_GRAM_ORDER // 2, 4 * self.n_rows)
        if too_large or "factor" not in self.memo:
            equations = NormalEquations(self, self.weights, features, curvature)
            solved = equations.solve(rows, reduction, np.inf if too_large else 1.0)
        return super().solve(features, curvature, rows) if solved is None else solved
