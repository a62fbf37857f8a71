"""One model fitted at a list of alphas."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from shrinkage.matrices.matrix import Matrix
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import ALL, Array, Indices, Mask, Selection, as_slice, spread


@dataclass(frozen=True)
class Fits:
    """Only the features that are ever non-zero are stored.

    The certificates have a column for each problem that was solved: one for each target where
    targets are fitted separately, and otherwise one.
    """

    n_features: int
    support: Indices
    alphas: Array
    values: Array  # (alphas, outputs, support)
    intercepts: Array  # (alphas, outputs)
    gaps: Array
    objectives: Array
    certified: Mask
    n_iters: Indices
    solvers: Indices

    @property
    def coefs(self) -> Array:
        return spread(self.values, self.support, self.n_features)

    def take(self, rows: Selection) -> Fits:
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ALPHA})

    def linear_predictor(self, X: Matrix, rows: Selection = ALL) -> Array:
        """Of shape (alphas, outputs, rows)."""
        m, k, size = self.values.shape
        if rows is ALL:
            products = X.times(self.support, self.values.reshape(m * k, size))
        else:
            part = X.subset(rows, as_slice(self.support))
            products = part.times(np.arange(size), self.values.reshape(m * k, size))
        products += self.intercepts.reshape(-1, 1)
        return products.reshape(m, k, -1)

    def resting_on(self, other: Fits) -> Fits:
        """These fits, but with the certificate of another stage wherever that fell short."""
        return replace(
            self,
            gaps=np.where(other.certified, self.gaps, other.gaps),
            objectives=np.where(other.certified, self.objectives, other.objectives),
            certified=self.certified & other.certified,
        )

    def count_active(self, penalty: ElasticNetPenalty) -> Array:
        """Count the non-zero coefficients that are not at a bound, for each alpha and output."""
        active = self.values != 0
        if penalty.bounded:
            active &= ElasticNetPenalty(penalty.table[:, self.support]).is_interior(self.values)
        return active @ np.ones(self.support.size)

    def shortfall(self) -> tuple[float, float] | None:
        """The worst uncertified gap, relative to its objective, and its alpha."""
        if self.certified.all():
            return None
        relative = np.where(self.certified, 0.0, self.gaps / np.maximum(self.objectives, 1e-300))
        worst = relative.max(axis=1).argmax()
        return float(relative.max()), float(self.alphas[worst])


_PER_ALPHA = [field.name for field in fields(Fits)][2:]


def join(parts: Sequence[Fits], axis: int) -> Fits:
    """Fits at further alphas (axis 0) or of further targets (axis 1), as one."""
    if len(parts) == 1:
        return parts[0]
    support = np.unique(np.concatenate([part.support for part in parts]))
    aligned = [
        replace(
            part, values=spread(part.values, np.searchsorted(support, part.support), support.size)
        )
        for part in parts
    ]
    names = _PER_ALPHA[axis:]  # Further targets share the first of these, the alphas.
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in aligned], axis) for name in names
    }
    return replace(parts[0], support=support, **joined)
