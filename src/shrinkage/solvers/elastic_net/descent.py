"""The elastic net on a large sparse working set, by coordinate descent at eight alphas at once.

No Gram block is formed. Such columns are nearly orthogonal, so a few sweeps suffice, and the time
goes on fetching scattered rows, which the eight lanes share.
"""

import numpy as np

from shrinkage.designs.costs import PER_ENTRY
from shrinkage.designs.row_design import RowDesign
from shrinkage.matrices.sparse import Sparse
from shrinkage.matrices.sparse_kernels import times
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import EPS, Array, Indices
from shrinkage.runtime.lanes import WIDTH, lane_rows
from shrinkage.runtime.threads import checkpoint
from shrinkage.solvers.anderson import extrapolate
from shrinkage.solvers.elastic_net.sweeps import sweep_round

# The sweeps between two extrapolations.
ROUND = 12


class Descent:
    def __init__(
        self, design: RowDesign, target: int, penalty: ElasticNetPenalty, tol: float
    ) -> None:
        assert isinstance(design.X, Sparse)
        self.design, self.X, self.target, self.penalty = design, design.X, target, penalty
        self.tol, self.lengths = tol, np.diff(self.X.values.indptr)
        self.last: tuple[Indices, Array, Array] | None = None

    def sweep_cost(self, working: Indices) -> float:
        return PER_ENTRY * (self.lengths[working].sum() + 10 * working.size + 1)

    def solve(
        self, working: Indices, alphas: Array, start: Array, most: int
    ) -> tuple[Array, int, bool]:
        """Coefficients at up to `WIDTH` alphas, the sweeps made, and whether they were enough."""
        width = WIDTH if alphas.size > 1 else 1
        padded = np.minimum(np.arange(width), alphas.size - 1)
        local, design = self.penalty.restricted(working), self.design
        table, dots = self._table(working, local, alphas[-1]), np.empty((ROUND, ROUND))
        coefs, pulls, drift, lanes = (
            lane_rows(length, width) for length in (working.size, design.weights.size, 1, 1)
        )
        lanes[:], by_lane = alphas[padded], coefs.reshape(-1, width).T
        trail, misses = np.empty((2, width, ROUND + 1, working.size)), np.empty(ROUND)
        points, count, best, fresh = trail[0, :, 0], 0, np.inf, True
        points[:] = self._guess(working, alphas, start)[padded]
        while True:
            checkpoint()
            if fresh:
                by_lane[:] = np.clip(points, local.lower, local.upper) if local.bounded else points
                pulls.T[:] = design.y[self.target]
                times(*self.X.arrays, working, -coefs, pulls)
                pulls.T[:] *= design.weights
                drift[:] = -design.offsets[working] @ coefs
            points[:] = by_lane
            made = sweep_round(
                *self.X.arrays, design.weights, working, table, lanes, coefs, pulls, drift,
                1 if count else 2, trail, misses[: most - count],
            )  # fmt: skip
            count, worst = count + made, misses[made - 1]
            if worst <= 1 or count == most:
                break
            # Extrapolating pays only where descent is slow. After a setback descent is left alone.
            if fresh := misses[0] / 100 < worst < best:
                best = worst
                for iterates, moves in zip(*trail, strict=True):
                    extrapolate(iterates[1:], moves[:-1], dots, ROUND - 1, ROUND, iterates[0])
        self.last = working, alphas, by_lane[: alphas.size].copy()
        return self.last[2], count, worst <= 1

    def _table(self, working: Indices, local: ElasticNetPenalty, alpha: float) -> Array:
        design, squares = self.design, self.design.diagonal[working]
        floor = design.norms[working] * np.sqrt(design.y_square[self.target])
        floor *= np.where(alpha * local.l1 > 0, 4 * EPS, max(1e-4 * self.tol, 4 * EPS))
        slack = np.maximum(self.tol / 2 * alpha * local.l1, floor)
        columns = *local.table, design.offsets[working], squares, np.sqrt(squares), slack
        return np.column_stack(columns)

    def _guess(self, working: Indices, alphas: Array, start: Array) -> Array:
        """The last answers, where alphas are being solved again, and beyond them their trend."""
        guess = np.tile(start[working], (alphas.size, 1))
        if self.last is None or (known := self.last[1]).size < 3 or known[-3] == known[-1]:
            return guess
        _, now, then = np.intersect1d(working, self.last[0], True, return_indices=True)
        solved = self.last[2][:, then]
        nearest = np.abs(known[:, None] - alphas).argmin(axis=0)
        slope = (solved[-1] - solved[-3]) / (known[-1] - known[-3])
        ahead = solved[nearest] + np.outer(alphas - known[nearest], slope)
        guess[:, now] = np.where(ahead * solved[nearest] > 0, ahead, 0.0)
        return guess
