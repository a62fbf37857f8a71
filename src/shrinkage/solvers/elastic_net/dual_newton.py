"""The elastic net with more active features than rows, by Newton's method on the residual.

With a ridge part, the coefficients are a function β(Z'r) of the residual r, and the optimum solves
r − y + Zβ(Z'r) = 0. That is the gradient of the dual, which is convex and piecewise quadratic with
Hessian I + K/α, where K = Σ z_j z_j' / l2_j over the active features. K is rows × rows.
"""

import numpy as np
from scipy.optimize import brentq

from shrinkage.designs.row_design import RowDesign
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import Array, Indices, chunks, spread
from shrinkage.runtime.linalg import add_gram, cholesky, solve_cholesky
from shrinkage.runtime.threads import checkpoint
from shrinkage.solvers.solution import Solver, SolverResult

# A feature with no ridge part is tied to its last value by this share of its own curvature.
TETHER = 1e-5


class DualNewton:
    def __init__(
        self, design: RowDesign, target: int, penalty: ElasticNetPenalty, max_iter: int | None
    ) -> None:
        self.design, self.penalty, self.most = design, penalty, max_iter or 200
        self.roots = np.sqrt(design.weights[design.rows])
        self.y = design.y[target, design.rows] * self.roots
        self.kernel = np.zeros((design.n_rows, design.n_rows))
        self.spans = np.zeros(design.n_features)  # each feature's weight in the kernel
        self.trail: list[tuple[float, Array]] = []

    def solve(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        self.working, self.block = working, self.design.restricted(working)
        coef = start[0, working]
        if self.trail and self.trail[-1][0] <= alphas[0]:
            self.trail = []
        coefs, steps = np.empty((alphas.size, 1, working.size)), np.empty(alphas.size, np.intp)
        for i, alpha in enumerate(alphas.tolist()):
            coef, residual, steps[i] = self._solve_at(alpha, coef, self._guess(alpha, coef))
            coefs[i, 0], self.trail = coef, [*self.trail[-1:], (alpha, residual)]
        return coefs, steps, Solver.DUAL_NEWTON.repeat(alphas.size)

    def _guess(self, alpha: float, coef: Array) -> Array:
        """A residual. Over alpha it changes little, and so keeps the same features active."""
        if not self.trail:
            return self.y - self._times(coef)
        (early, before), (late, last) = self.trail[0], self.trail[-1]
        ahead = np.log(alpha / late) / np.log(late / early) if late < early else 0.0
        return alpha * (last / late + min(ahead, 1.5) * (last / late - before / early))

    def _solve_at(self, alpha: float, anchor: Array, residual: Array) -> tuple[Array, Array, int]:
        local = self.penalty.restricted(self.working)
        kink, tether = alpha * local.l1, TETHER * self.block.diagonal * (local.l2 == 0)
        curvature = np.where(local.movable, alpha * local.l2 + tether, 1.0)
        spans = np.where(local.l2 > 0, 1 / local.l2, alpha / curvature)

        def best(pull: Array) -> Array:
            free = (pull - np.minimum(np.maximum(pull, -kink), kink)) / curvature
            return np.clip(free, local.lower, local.upper) if local.bounded else free

        def slope(step: float) -> float:
            return along + step * length + turn @ best(pull + step * turn)

        pull, last = self._correlate(residual) + tether * anchor, np.inf
        for count in range(1, self.most + 1):  # noqa: B007
            checkpoint()
            coef = best(pull)
            error = self.y - residual - self._times(coef)
            size = np.sqrt(error @ error / (residual @ residual))
            # Once the error is small and has stopped falling, only round-off is left.
            if not size > 1e-11 or 1e-6 > size > last / 2:
                shift = tether * (coef - anchor)
                if not (np.abs(shift) > 1e-13 * self.block.norms * np.linalg.norm(self.y)).any():
                    break
                pull, anchor, last = pull + shift, coef, np.inf
                continue
            active = (np.abs(pull) >= kink) & (local.lower < coef) & (coef < local.upper)
            direction = self._newton(alpha, np.where(active, spans, 0.0), error)
            turn = self._correlate(direction)
            along, length = direction @ (residual - self.y), direction @ direction
            step, drop = 1.0, direction @ error
            if size > 1e-6 and slope(1.0) > 0.05 * drop and slope(0.0) < 0:
                step = brentq(slope, 0.0, 1.0, xtol=1e-14, rtol=0.01, disp=False)
            residual, pull, last = residual + step * direction, pull + step * turn, size
        return coef, residual, count

    def _newton(self, alpha: float, spans: Array, error: Array) -> Array:
        wanted = spread(spans, self.working, self.spans.size)
        change = wanted - self.spans
        for sign in (1.0, -1.0):
            features = np.flatnonzero(sign * change > 0)
            for part in chunks(features.size, 1024):
                columns = self.design.columns(features[part])
                columns *= np.sqrt(sign * change[features[part]])
                add_gram(self.kernel, columns.T, sign)
        self.spans, triangle = wanted, self.kernel.copy()
        triangle.flat[:: len(triangle) + 1] += alpha
        if not cholesky(triangle):
            return error
        return alpha * solve_cholesky(triangle, error[None])[0]

    def _times(self, coef: Array) -> Array:
        return self.block.times(np.arange(coef.size), coef[None])[0, self.design.rows] * self.roots

    def _correlate(self, residual: Array) -> Array:
        weighted = spread(residual * self.roots, self.design.rows, self.design.weights.size)
        weighted -= self.design.centred * weighted.sum() * self.design.weights
        return self.block.correlate(weighted[None])[0]
