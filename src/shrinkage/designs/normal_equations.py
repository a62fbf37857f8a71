"""Solving with a block of H + diag(curvature) by conjugate gradients, without forming it."""

from functools import cached_property

import numpy as np

from shrinkage.designs import costs
from shrinkage.matrices.centred import Centred
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.matrix import Operator
from shrinkage.runtime.arrays import Array, Indices, row_dots

MOST_PROBES = 24


class NormalEquations:
    """`curvature` is one vector, or one for each right-hand side.

    With `shortest`, there must be no curvature, and of many solutions the shortest is found.
    """

    def __init__(
        self,
        columns: Centred,
        weights: Array,
        features: Indices,
        curvature: Array,
        shortest: bool = False,
    ) -> None:
        n_rows, self.shortest = int(np.count_nonzero(weights)), shortest
        self.X, self.curvature = columns.X, curvature
        self.block = weights, columns.offsets, features
        self.side, self.wide = min(n_rows, features.size), features.size > n_rows
        self.diagonal = columns.diagonal[features] + curvature

    @cached_property
    def _gram(self) -> Operator:
        return self.X.gram_operator(*self.block)

    def times(self, vectors: Array) -> Array:
        return self._gram(vectors) + self.curvature * vectors

    def solve(self, rows: Array, reduction: float, share: float) -> Array | None:
        """None if that would cost more than a `share`, perhaps infinite, of a factorisation."""
        entries = (self.X.n_stored + self.X.shape[1]) * (2 + len(rows)) / 6
        # With no curvature the matrix may be singular, and need a far dearer QR.
        direct = share * costs.factorising(self.side) * (1 if self.curvature.any() else 20)
        budget = direct / (costs.PER_ENTRY * entries + costs.PER_CALL)
        if budget < 40 or (isinstance(self.X, Dense) and share < np.inf):
            return None
        most = int(min(budget, 100 + 10 * self.side))
        if self.shortest:
            solved = self._least_norm(rows, reduction, most)
        else:
            # On wide data, scaling by the curvature keeps the iterates in the span of the rows.
            scales = self.curvature if self.wide and self.curvature.all() else self.diagonal
            solved = self._iterate(rows, scales, reduction, most)
        return solved if share == np.inf or self._satisfied(rows, solved, reduction) else None

    def _least_norm(self, rows: Array, reduction: float, most: int) -> Array:
        """Scaling the columns speeds the iteration, but only a common scale gives the least norm.

        So random vectors ride along. What does not come back from their images spans the null
        space, which is projected out. If it is too large for that, its columns share a scale.
        """
        rng, roots = np.random.default_rng(0), np.sqrt(self.diagonal)
        solved, lost, dependent = rows[:0], rows[:0], np.ones(roots.size, bool)
        while not self.wide and len(lost) < MOST_PROBES:
            due = rows[len(solved) :]
            probes = rng.normal(size=(8 - len(due) % 8, roots.size)) / roots
            both = self._iterate(
                np.vstack([due, self.times(probes)]), self.diagonal, reduction, most
            )
            solved = np.vstack([solved, both[: len(due)]])
            lost = np.vstack([lost, (probes - both[len(due) :]) * roots])
            dependent[:] = (np.abs(lost) > 1e-8).any(axis=0)
            if not dependent.any():
                return solved
            _, sizes, directions = np.linalg.svd(lost[:, dependent], full_matrices=False)
            if len(null := directions[sizes > 1e-6]) < len(lost):
                basis = np.linalg.qr((null / roots[dependent]).T)[0]
                solved[:, dependent] -= solved[:, dependent] @ basis @ basis.T
                if self._satisfied(rows, solved, 10 * reduction):
                    return solved
                break
        scales = np.where(dependent, self.diagonal[dependent].mean(), self.diagonal)
        return self._iterate(rows, scales, reduction, most)

    def _satisfied(self, rows: Array, solved: Array, reduction: float) -> bool:
        left = rows - self.times(solved)
        before, after = (row_dots(part, part / self.diagonal) for part in (rows, left))
        return bool((after <= (30 * reduction) ** 2 * before).all())

    def _iterate(self, rows: Array, scales: Array, reduction: float, most: int) -> Array:
        # Imported here so that problems which are factorised never load the compiler.
        from shrinkage.runtime.conjugate_gradients import conjugate_gradients

        return conjugate_gradients(self.times, rows, scales, reduction, most)
