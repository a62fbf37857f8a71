"""For each batch of alphas, the elastic-net method with the least estimated cost."""

from functools import cached_property

import numpy as np

from shrinkage.designs.costs import PER_CELL, PER_FLOP
from shrinkage.designs.design import MAX_GRAM_ORDER
from shrinkage.designs.row_design import RowDesign
from shrinkage.matrices.sparse import Sparse
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import Array, Indices, chunks, spread
from shrinkage.runtime.lanes import WIDTH
from shrinkage.solvers.elastic_net.active_set import ActiveSet
from shrinkage.solvers.elastic_net.descent import Descent
from shrinkage.solvers.elastic_net.dual_newton import DualNewton
from shrinkage.solvers.solution import Solver, SolverResult, Stopping

MOST_SWEEPS = 100_000
# About what the rounds of screening on the way to a small alpha cost, however small X is.
SCREENING = 1e7


class Cheapest:
    def __init__(
        self, design: RowDesign, target: int, penalty: ElasticNetPenalty, stopping: Stopping
    ) -> None:
        self.design, self.target, self.penalty, self.stopping = design, target, penalty, stopping
        self.active_set = ActiveSet(design, design.cross[target], penalty, stopping.max_iter)
        self.expected_sweeps, self.descending = 20, False

    def margin(self) -> float:
        """To descent a spare feature costs little, and a missed one as much as the whole batch."""
        return 0.6 if self.descending else 0.95

    @cached_property
    def descent(self) -> Descent:
        return Descent(self.design, self.target, self.penalty, self.stopping.tol)

    @cached_property
    def dual_newton(self) -> DualNewton:
        return DualNewton(self.design, self.target, self.penalty, self.stopping.max_iter)

    def solve(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        if not isinstance(self.design.X, Sparse):
            return self._directly(working, alphas, start)
        coefs = np.empty((alphas.size, 1, working.size))
        steps, solvers = np.empty((2, alphas.size), np.intp)
        for part in chunks(alphas.size, WIDTH):
            coefs[part], steps[part], solvers[part] = self._sparse(working, alphas[part], start)
            start = spread(coefs[part.stop - 1], working, self.design.n_features)
        return coefs, steps, solvers

    def at_once(self, alphas: Array) -> SolverResult | None:
        """Descent on every feature, if X is so small that screening would cost more."""
        if not isinstance(self.design.X, Sparse):
            return None
        every = np.arange(self.design.n_features)
        if (most := int(SCREENING / self.descent.sweep_cost(every))) < 50:
            return None
        most = min(most, self.stopping.max_iter or most)
        coefs, sweeps, converged = self.descent.solve(every, alphas, self.penalty.rest, most)
        solvers = Solver.COORDINATE_DESCENT.repeat(1)
        return (coefs[:, None], np.array([sweeps]), solvers) if converged else None

    def _sparse(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        """Descent may spend twice what a direct method would, and then hands over to it."""
        order = self._order(working, alphas, start)
        cells = working.size * (8 * working.size + order * (10 + 3 * alphas.size))
        direct = PER_FLOP * order**3 / 3 + PER_CELL * cells
        budget = direct / self.descent.sweep_cost(working)
        if too_large := order > MAX_GRAM_ORDER:
            budget = MOST_SWEEPS
        self.descending = too_large or budget >= self.expected_sweeps / 4
        if budget < self.expected_sweeps and not too_large:
            return self._directly(working, alphas, start)
        most = min(int(2 * budget), self.stopping.max_iter or MOST_SWEEPS)
        coefs, sweeps, converged = self.descent.solve(working, alphas, start[0], most)
        self.expected_sweeps = sweeps if converged else 4 * sweeps
        if converged or too_large or sweeps == self.stopping.max_iter:
            solvers = Solver.COORDINATE_DESCENT.repeat(alphas.size)
            return coefs[:, None], np.full(alphas.size, sweeps), solvers
        return self._directly(working, alphas, spread(coefs[:1], working, self.design.n_features))

    def _order(self, working: Indices, alphas: Array, start: Array) -> float:
        """About the order of the matrix that a direct method would factorise."""
        active = max(float(np.count_nonzero(start)), self.margin() ** 2 * working.size)
        return min(active, 1.3 * self.design.n_rows) if self._has_dual(alphas) else active

    def _has_dual(self, alphas: Array) -> bool:
        return self.penalty.curved and alphas[-1] > 0

    def _directly(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        order = self._order(working, alphas, start)
        # Small problems stay in the compiled kernel, which has no overhead at each step.
        if self._has_dual(alphas) and order >= 1.3 * self.design.n_rows and working.size > 300:
            return self.dual_newton.solve(working, alphas, start)
        return self.active_set.solve(working, alphas, start)
