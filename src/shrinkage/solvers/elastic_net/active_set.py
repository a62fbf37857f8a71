"""The elastic net on a Gram block, solved exactly. This holds the state of `pivoting`."""

import numpy as np

from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.threads import checkpoint, stop_flag, threaded_blas
from shrinkage.solvers.elastic_net.factor import BETA, LINEAR, SIDE
from shrinkage.solvers.elastic_net.pivoting import BLOCK, SIZE, STALE, pivot_path
from shrinkage.solvers.gram_block import GramBlock, Hessian
from shrinkage.solvers.solution import Solver, SolverResult


class ActiveSet:
    def __init__(
        self, hessian: Hessian, linear: Array, penalty: ElasticNetPenalty, max_iter: int | None
    ) -> None:
        self.block, self.linear, self.penalty = GramBlock(hessian), linear, penalty
        self.max_iter = max_iter
        self.state = np.zeros(4)
        self.table: Array = np.empty((7, 0))
        self.order, self.carried, self.factor = (
            np.empty(0, np.intp),
            np.empty((2, 0)),
            np.empty((0, 0)),
        )
        # Sizes for BLAS in the first four entries, and the number 1.0 in the last two.
        self.numbers = np.array([0.0, 0.0, 0.0, 1.0]).view(np.intc)

    def solve(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        self.focus(working, start[0])
        coefs, steps = self.run(alphas)
        return coefs[:, None], steps, Solver.ACTIVE_SET.repeat(alphas.size)

    def focus(self, working: Indices, start: Array) -> None:
        """Move to another working set, keeping the factor if it has all the active features."""
        size = int(self.state[SIZE])
        if size:
            sides, active = (
                self.table[SIDE, self.order[:size]],
                self.block.features[self.order[:size]],
            )
            found = working[np.searchsorted(working, active) % working.size] if working.size else -1
            if not ((found == active) & (sides * start[active] >= 0)).all():
                size = self.state[SIZE] = 0
        self.positions = self.block.cover(working)
        width = self.block.features.size
        self.table = table = np.zeros((7, width))
        table[:4, self.positions] = self.penalty.restricted(working).table
        table[LINEAR, self.positions] = self.linear[working]
        table[BETA, self.positions] = start[working]
        if size:
            table[SIDE, self.order[:size]] = sides
        if working.size > self.order.size:
            # Rows never written cost nothing, whereas every move does.
            self._make_room(min(3 * working.size, len(self.block.matrix)), size)
        self.scratch = np.empty((4 + min(BLOCK, working.size + 1), width + 2))
        self.lists = np.zeros((2, width + 1), np.intp)

    def _make_room(self, room: int, size: int) -> None:
        factor, carried, order = self.factor, self.carried, self.order
        # An odd multiple of eight keeps rows from sharing cache sets.
        self.factor = np.empty((room, (room + 9) // 16 * 16 + 8))
        self.carried, self.order = np.empty((2, room)), np.empty(room, np.intp)
        if size:
            self.factor[:size, :size] = factor[:size, :size]
            self.carried[:, :size], self.order[:size] = carried[:, :size], order[:size]

    def aim(self, linear: Array) -> None:
        """Replace the linear term on the working set."""
        self.table[LINEAR, self.positions] = linear
        self.state[STALE] = True

    def run(self, alphas: Array) -> tuple[Array, Indices]:
        count = self.positions.size
        coefs, steps = np.empty((alphas.size, count)), np.empty(alphas.size, np.intp)
        with threaded_blas(int(self.state[SIZE])):
            pivot_path(
                self.block.matrix, self.table, self.positions, alphas,
                self.factor, self.carried, self.order, self.state,
                self.max_iter or 1000 + 20 * count, stop_flag(),
                self.scratch, self.lists, self.numbers, coefs, steps,
            )  # fmt: skip
        checkpoint()
        return coefs, steps
