"""What dense and sparse storage have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from shrinkage.runtime.arrays import ALL, EPS, Array, Indices, Mask, Selection

Operator = Callable[[Array], Array]  # a symmetric matrix times each of some rows


class Matrix(ABC):
    """The user's X, less `shift`, read in float64 and never written to.

    Vectors come and go as rows, many at a time. Lists of columns are in increasing order.
    """

    shape: tuple[int, int]
    shift: Array
    n_stored: int
    epsilon: float = EPS  # the machine epsilon of the type in which the user stored X

    @abstractmethod
    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Array:
        """A dense block, which may be a view."""

    @abstractmethod
    def subset(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        """Some rows and columns, stored alike."""

    @abstractmethod
    def shifted(self, columns: Mask, by: Array) -> Self:
        """This matrix with `by` subtracted from the marked columns."""

    @abstractmethod
    def times(self, columns: Indices, coefs: Array) -> Array:
        """X[:, columns] β for each row β of `coefs`."""

    @abstractmethod
    def correlate(self, vectors: Array) -> Array:
        """X'v for each row v of `vectors`."""

    @abstractmethod
    def statistics(self, weights: Array) -> tuple[Array, Array]:
        """Each column's mean and variance under weights that sum to one."""

    @abstractmethod
    def gram(self, weights: Array, centre: Array, rows: Indices, columns: Indices) -> Array:
        """A block of X'WX about `centre`, which is zero or the weighted mean."""

    def gram_operator(self, weights: Array, centre: Array, columns: Indices) -> Operator:
        """Multiplication by the block of X'WX, about `centre`, that covers some columns."""

        def multiply(vectors: Array) -> Array:
            fitted = (self.times(columns, vectors) - (vectors @ centre[columns])[:, None]) * weights
            return (self.correlate(fitted) - np.outer(fitted.sum(axis=1), centre))[:, columns]

        return multiply

    @abstractmethod
    def row_gram(self, rows: Selection, centre: Array, scales: Array) -> Array:
        """ZZ' for Z = (X[rows] − centre) × scales."""

    @abstractmethod
    def first_not_finite(self) -> tuple[int, int] | None:
        """The row and column of the first NaN or infinity."""
