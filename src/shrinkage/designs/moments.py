"""Means and covariances of [X y]: all that least squares needs of any number of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shrinkage.designs.data import Data, Fold, Split
from shrinkage.designs.design import Design, Summary, without_round_off
from shrinkage.runtime.arrays import EPS, Array, Indices, row_dots, spread
from shrinkage.runtime.linalg import product


def no_root(centred: bool) -> None:
    """For moments whose rows are gone."""


@dataclass(eq=False)
class Moments(Data):
    n_rows: int
    total_weight: float
    n_features: int
    mean: Array
    covariance: Array
    # Gives `Design.root`, centred or not, for problems too ill-conditioned for moments.
    root: Callable[[bool], Array | None] = no_root
    # For moments merged from cells: the folds that some splits of the cells make of them.
    cut: Callable[[Sequence[Split]], list[Fold]] | None = None
    epsilon: float = EPS  # as in `Matrix`
    _designs: dict[bool, Design] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.n_targets = self.mean.size - self.n_features

    def design(self, centred: bool, share: float = 1.0) -> Design:
        if centred not in self._designs:
            self._designs[centred] = MomentsDesign(self, centred)
        return self._designs[centred]


class MomentsDesign(Design):
    whole_gram: Array

    def __init__(self, moments: Moments, centred: bool) -> None:
        mean, gram, p = moments.mean, moments.covariance, moments.n_features
        variance = without_round_off(mean, gram.diagonal())
        summary = Summary(moments.n_rows, moments.total_weight, p, mean, variance, moments.epsilon)
        super().__init__(summary, centred)
        if not variance.all():
            gram[variance == 0] = gram[:, variance == 0] = 0.0
        self.whole_gram = gram if centred else gram + np.outer(mean, mean)
        self.cross = self.whole_gram[p:, :p]
        self._root = moments.root

    def gram(self, rows: Indices, columns: Indices) -> Array:
        if rows.size == columns.size == self.n_features:
            return self.whole_gram[: rows.size, : rows.size].copy()
        return self.whole_gram[rows].take(columns, axis=1)

    def residual(
        self, support: Indices, coefs: Array, targets: Indices | None
    ) -> tuple[Array, Array]:
        p = self.n_features
        full = spread(coefs, support, p)
        if 3 * support.size < p:
            pull = coefs @ self.whole_gram[support, :p]
        else:
            pull = product(full, self.whole_gram[:p, :p])
        if targets is None:
            return -pull, np.maximum(row_dots(full, pull), 0.0)
        cross = self.cross[targets]
        gradients = cross - pull
        return gradients, np.maximum(
            self.y_square[targets] - row_dots(full, cross + gradients), 0.0
        )

    def root(self) -> Array | None:
        return self._root(self.centred)


def merge(parts: Sequence[Moments]) -> Moments:
    """The moments of all the parts' rows together. Every term is added, so nothing cancels."""
    if len(parts) == 1:
        return parts[0]
    weights = np.array([part.total_weight for part in parts])
    fractions = weights / weights.sum()
    origin = parts[fractions.argmax()].mean
    offsets = np.array([part.mean for part in parts]) - origin
    drift = fractions @ offsets
    between = (offsets - drift) * np.sqrt(fractions)[:, None]
    covariance = between.T @ between
    for fraction, part in zip(fractions, parts, strict=True):
        covariance += fraction * part.covariance
    n_rows = sum(part.n_rows for part in parts)
    total, epsilon = float(weights.sum()), max(part.epsilon for part in parts)
    return Moments(n_rows, total, parts[0].n_features, origin + drift, covariance, epsilon=epsilon)


def without(whole: Moments, part: Moments) -> Moments | None:
    """`merge` undone, or None if `part` holds so much of some column that digits would cancel."""
    left = whole.total_weight - part.total_weight
    spread = whole.covariance.diagonal()
    # The difference of the means is only as exact as their last bits.
    if left < whole.total_weight / 2 or ((spread > 0) & (whole.mean**2 > 1e6 * spread)).any():
        return None
    ratio, offset = part.total_weight / left, whole.mean - part.mean
    covariance = whole.covariance - part.covariance
    covariance -= np.outer(offset, (1 + ratio) * offset)
    covariance *= ratio
    covariance += whole.covariance
    if (covariance.diagonal() < whole.covariance.diagonal() / 8).any():
        return None
    mean = whole.mean + ratio * offset
    return Moments(whole.n_rows - part.n_rows, left, whole.n_features, mean, covariance)
