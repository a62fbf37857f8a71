"""Scoring every alpha of a path on held-out rows at once. Higher is better."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shrinkage.designs.data import Data, Fold
from shrinkage.designs.moments import Moments
from shrinkage.designs.root import precise
from shrinkage.designs.rows import Rows
from shrinkage.runtime.arrays import Array, Indices, as_slice, row_dots
from shrinkage.selection.fits import Fits


@dataclass(eq=False)
class HeldOut:
    """A fold's held-out rows, and the fits that never saw them."""

    whole: Data
    fold: Fold
    fits: Fits

    @property
    def data(self) -> Rows:
        assert isinstance(self.whole, Rows)
        return self.whole

    @property
    def rows(self) -> Indices:
        assert self.fold.test_rows is not None
        return self.fold.test_rows

    @property
    def y(self) -> Array:
        return self.data.y[:, self.rows]

    @cached_property
    def weights(self) -> Array:
        """They sum to one."""
        weights = self.data.weights[self.rows]
        return weights / weights.sum()

    @cached_property
    def linear_predictor(self) -> Array:
        """Of shape (alphas, outputs, rows)."""
        in_order = (np.diff(self.rows) > 0).all()
        return self.fits.linear_predictor(
            self.data.X, as_slice(self.rows) if in_order else self.rows
        )

    @cached_property
    def moments(self) -> Moments | None:
        return self.fold.test_moments() if self.fold.test_moments else None

    @property
    def variances(self) -> Array:
        if self.moments is not None:
            return self.moments.design(True).y_square
        offsets = self.y - self.y[:, self.weights.argmax(), None]
        return (offsets - (offsets @ self.weights)[:, None]) ** 2 @ self.weights

    @property
    def squared_errors(self) -> Array:
        """Means, of shape (alphas, targets)."""
        if self.moments is not None:
            errors, size = _errors_from_moments(self.moments, self.fits)
            # The quadratic form cancels when the fit is very close; then the rows are used.
            if (errors > 1e-6 * size).all():
                return errors
            if self.fold.test_rows is None:
                return _errors_from_moments(self.moments, self.fits, by_qr=True)[0]
        return (self.linear_predictor - self.y) ** 2 @ self.weights


def _errors_from_moments(moments: Moments, fits: Fits, by_qr: bool = False) -> tuple[Array, Array]:
    """The mean squared errors, and the size of the terms that they are a difference of."""
    design, (m, k, size) = moments.design(True), fits.values.shape
    if by_qr:
        design = precise(design) or design
    coefs, targets = fits.values.reshape(m * k, size), np.tile(np.arange(k), m)
    spread = design.residual(fits.support, coefs, targets)[1].reshape(m, k)
    bias = design.y_centre - fits.intercepts - fits.values @ design.centre[fits.support]
    return spread + bias**2, design.y_square + row_dots(
        fits.values**2, design.diagonal[fits.support]
    )


Scorer = Callable[[HeldOut], Array]


def neg_mean_squared_error(held: HeldOut) -> Array:
    return -held.squared_errors.mean(axis=1)


def neg_root_mean_squared_error(held: HeldOut) -> Array:
    return -np.sqrt(held.squared_errors).mean(axis=1)


def r2(held: HeldOut) -> Array:
    errors, variances = held.squared_errors, held.variances
    return np.where(variances > 0, 1 - errors / variances, errors == 0).mean(axis=1)


def neg_mean_absolute_error(held: HeldOut) -> Array:
    return -(np.abs(held.linear_predictor - held.y) @ held.weights).mean(axis=1)


FROM_MOMENTS: dict[str, Scorer] = {
    scorer.__name__: scorer for scorer in (neg_mean_squared_error, neg_root_mean_squared_error, r2)
}
LEAST_SQUARES_SCORERS = {**FROM_MOMENTS, "neg_mean_absolute_error": neg_mean_absolute_error}
