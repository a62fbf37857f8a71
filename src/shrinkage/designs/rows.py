"""Data in memory. A fold or a resample is the same rows under other weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from shrinkage.designs.data import Data
from shrinkage.designs.design import MAX_GRAM_ORDER, Design
from shrinkage.designs.moments import Moments
from shrinkage.designs.root import stacked_triangle
from shrinkage.designs.row_design import RowDesign
from shrinkage.designs.scatter import dense_moments
from shrinkage.errors import InputError
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.finite import require_finite
from shrinkage.matrices.matrix import Matrix
from shrinkage.runtime.arrays import Array, Indices, as_slice, chunks


@dataclass(eq=False)
class Rows(Data):
    X: Matrix
    y: Array  # one row a target
    weights: Array
    names: Sequence[str] | None = None
    _moments: Moments | None = field(default=None, init=False, repr=False)
    _designs: dict[bool, RowDesign] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.n_features, self.n_targets = self.X.shape[1], len(self.y)

    @cached_property
    def used(self) -> Indices:
        """The rows of positive weight."""
        return (self.weights > 0).nonzero()[0]

    @property
    def known_moments(self) -> Moments | None:
        """The moments, if they have been taken."""
        return self._moments

    def reweighted(self, counts: Array) -> Rows:
        """These rows, each taken `counts` times."""
        return replace(self, weights=self.weights * counts)

    def selected(self, rows: Indices) -> Rows:
        """The rows listed, as often as they are listed."""
        return self.reweighted(np.bincount(rows, minlength=self.weights.size).astype(np.float64))

    def suits_moments(self, share: float = 1.0) -> bool:
        """Whether all of H costs less than the passes over X that would stand in for it."""
        n, p = self.used.size, self.n_features
        if not isinstance(self.X, Dense):
            return p <= min(n, 1000) and p * p <= 4 * self.X.n_stored
        return p <= 64 or (p <= min(1.2 * n, MAX_GRAM_ORDER) and p * (1 - share) <= 700)

    def design(self, centred: bool, share: float = 1.0) -> Design:
        if self._moments is not None or self.suits_moments(share):
            return self.moments().design(centred)
        return self.row_design(centred)

    def row_design(self, centred: bool) -> RowDesign:
        if centred not in self._designs:
            root = partial(_root, self.X, self.y, self.weights)
            design = RowDesign(self.X, self.y, self.weights, centred, root)
            self.check(design.summary.mean, design.summary.variance)
            self._designs[centred] = design
        return self._designs[centred]

    def moments(self) -> Moments:
        if self._moments is None:
            if isinstance(self.X, Dense):
                return self.adopt(*dense_moments(self.X, self.y, self.weights, [self.used]))
            design, every = self.row_design(True), np.arange(self.n_features)
            targets = design.y * design.weights @ design.y.T
            covariance = np.block(
                [[design.gram(every, every), design.cross.T], [design.cross, targets]]
            )
            size = design.n_rows, design.total_weight, self.n_features
            return self.adopt(Moments(*size, design.summary.mean, covariance))
        return self._moments

    def adopt(self, moments: Moments) -> Moments:
        """Take these as the moments of the rows."""
        self.check(moments.mean, moments.covariance.diagonal())
        root = partial(_root, self.X, self.y, self.weights)
        self._moments = replace(moments, root=root, epsilon=self.X.epsilon)
        return self._moments

    def check(self, mean: Array, variance: Array) -> None:
        """A NaN anywhere shows in the mean squares, which spares a pass to look for one."""
        squares = variance + mean**2
        usable = (squares < 1e290) & ((squares > 1e-290) | (mean == 0))
        if not usable.all():
            require_finite(self.X, "X", self.names)
            j, culprit = int(usable.argmin()), "y"
            if j < self.n_features:
                culprit = f"Column {j if self.names is None else repr(self.names[j])} of X"
            size = "small" if squares[j] < 1 else "large"
            raise InputError(f"{culprit} has values too {size} to square in float64. Rescale it.")


def _root(X: Matrix, y: Array, weights: Array, centred: bool) -> Array | None:
    used, width = np.flatnonzero(weights), X.shape[1] + len(y)
    if min(used.size, width) * width > max(MAX_GRAM_ORDER**2, 2 * X.n_stored):
        return None
    fractions = weights / weights.sum()
    origin = np.concatenate([X.statistics(fractions)[0], y @ fractions]) * centred
    return weighted_triangle(X, y, fractions, origin, centred)[int(centred) :, int(centred) :]


def weighted_triangle(X: Matrix, y: Array, weights: Array, origin: Array, ones: bool) -> Array:
    """R of √w ([X y] − origin), after a column of ones if `ones`."""
    used, width = np.flatnonzero(weights), origin.size

    def blocks() -> Iterator[Array]:
        # Heavy rows first, as Householder's method needs when weights differ widely.
        ordered = used[np.argsort(-weights[used], kind="stable")]
        for piece in chunks(used.size, max(2**19 // width, 4 * width)):
            part = ordered[piece] if np.ptp(weights[used]) else as_slice(used[piece])
            block = np.column_stack([X.take(part), y[:, part].T]) - origin
            # A leading column of ones takes up what round-off left of the mean.
            block = np.column_stack([np.ones((len(block), int(ones))), block])
            yield block * np.sqrt(weights[part])[:, None]

    return stacked_triangle(blocks())
