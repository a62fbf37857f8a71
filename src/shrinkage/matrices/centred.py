"""A matrix less its columns' offsets, which are applied to products and never to the matrix."""

from functools import cached_property

import numpy as np

from shrinkage.matrices.matrix import Matrix
from shrinkage.runtime.arrays import Array, Indices, as_slice


class Centred:
    """`diagonal` has the mean squares about the offsets. Where it is zero, so is the column."""

    def __init__(self, X: Matrix, offsets: Array, diagonal: Array) -> None:
        self.X, self.offsets, self.diagonal = X, offsets, diagonal
        self.empty = np.flatnonzero(diagonal == 0)

    @cached_property
    def norms(self) -> Array:
        return np.sqrt(self.diagonal + self.offsets**2)

    def restricted(self, features: Indices) -> Centred:
        """Some of the columns, gathered so that products with them are quick."""
        part = self.X.subset(columns=as_slice(features))
        return Centred(part, self.offsets[features], self.diagonal[features])

    def correlate(self, vectors: Array) -> Array:
        """X'v for each row v, which sums to zero if X is centred."""
        products = self.X.correlate(vectors)
        products[:, self.empty] = 0.0
        return products

    def times(self, support: Indices, coefs: Array) -> Array:
        """Xβ for each row β."""
        if self.empty.size:
            coefs = coefs * (self.diagonal[support] > 0)
        fitted = self.X.times(support, coefs)
        fitted -= (coefs @ self.offsets[support])[:, None]
        return fitted
