"""Least squares with a penalty on groups of features, shared by all the targets."""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.designs.data import Data
from shrinkage.designs.design import Design
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.group import GroupPenalty
from shrinkage.problem.least_squares import LeastSquares
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.progress import steps
from shrinkage.selection.fits import Fits, join
from shrinkage.selection.least_squares import LeastSquaresModel, as_fits
from shrinkage.selection.model import geometric_grid
from shrinkage.solvers.solution import in_any_order


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupModel(LeastSquaresModel):
    """Norms of groups take the place of the elastic net's lasso part, all but `lasso_share`."""

    labels: Indices  # each feature's group, from 0
    lasso_share: float = 0.0

    def grouped(self, net: ElasticNetPenalty) -> GroupPenalty:
        # A group's size counts the columns that the user has neither excluded nor left free.
        counted = (net.l1 > 0) & (self.options.lower < self.options.upper)
        sizes = np.bincount(self.labels, counted)[self.labels]
        table = net.table.copy()
        table[0] *= self.lasso_share
        return GroupPenalty(
            ElasticNetPenalty(table),
            np.where(counted, self.labels, self.labels.size + np.arange(self.labels.size)),
            (1 - self.lasso_share) * np.sqrt(np.maximum(sizes, 1)) * net.l1,
        )

    def _solve(
        self,
        design: Design,
        targets: Indices,
        penalty: ElasticNetPenalty,
        alphas: Array,
        start: Array | None,
    ) -> Fits:
        grouped = self.grouped(penalty)
        lone = targets.size == 1 and grouped.groups.sizes.max() == 1
        positive = np.count_nonzero(alphas)
        if lone or not (positive and np.count_nonzero(grouped.weights)):
            return _pooled(super()._solve(design, targets, penalty, alphas, start))
        if positive < alphas.size:
            rows = np.flatnonzero(alphas), np.flatnonzero(alphas == 0)
            parts = [self._solve(design, targets, penalty, alphas[part], start) for part in rows]
            return join(parts, axis=0).take(np.argsort(np.concatenate(rows)))

        # Imported here so that importing the estimators does not load the compiler.
        from shrinkage.solvers.groups.path import group_path

        warm = None if start is None else np.clip(start, penalty.lower, penalty.upper)
        solution = in_any_order(
            lambda falling: group_path(design, targets, grouped, falling, self.stopping, warm),
            alphas,
        )
        return as_fits(design, targets, alphas, solution)

    def grid(self, data: Data, count: int, eps: float) -> Array:
        design, targets = self.design(data, count), np.arange(data.n_targets)
        penalty = self.penalty(design)
        grouped, gradients = self.grouped(penalty), design.cross[None]
        if not grouped.weights.any():
            return super().grid(data, count, eps)
        if grouped.unpenalised.any():
            with steps(np.inf):
                null = self._solve(design, targets, penalty.at_rest(), np.zeros(1), None)
            gradients = LeastSquares(design, targets).dual(null.support, null.values).gradients
        top = grouped.entry(gradients).max(initial=0.0, where=grouped.selects)
        return geometric_grid(float(top), count, eps)


def _pooled(fits: Fits) -> Fits:
    """The certificates of targets that were fitted separately, as that of one problem."""
    return replace(
        fits,
        gaps=fits.gaps.sum(axis=1, keepdims=True),
        objectives=fits.objectives.sum(axis=1, keepdims=True),
        certified=fits.certified.min(axis=1, keepdims=True),
        n_iters=fits.n_iters.max(axis=1, keepdims=True),
        solvers=fits.solvers.max(axis=1, keepdims=True),
    )
