"""The group lasso's method on each working set: where to start, how far to go, and by which way."""

import numpy as np

from shrinkage.designs.design import MAX_GRAM_ORDER, Design
from shrinkage.designs.row_design import RowDesign
from shrinkage.problem.group import GroupPenalty
from shrinkage.runtime.arrays import Array, Indices, chunks, spread
from shrinkage.solvers.gram_block import GramBlock
from shrinkage.solvers.groups.block_path import LANES, BlockPath
from shrinkage.solvers.groups.gradient import accelerate
from shrinkage.solvers.groups.problem import GramProblem, GroupProblem, RowProblem
from shrinkage.solvers.solution import Solver, SolverResult, Stopping

LARGEST_BLOCK = MAX_GRAM_ORDER // 2
MOST_STEPS = 100_000
# With about this many features for each row, the columns cost less than their Gram matrix.
WIDE = 2.0


class GroupDescent:
    """Alphas that are not among `wanted` only lead the way, and are solved roughly."""

    def __init__(
        self,
        design: Design,
        targets: Indices,
        penalty: GroupPenalty,
        stopping: Stopping,
        wanted: Array,
    ) -> None:
        self.design, self.targets, self.penalty = design, targets, penalty
        self.stopping, self.wanted = stopping, set(wanted.tolist())
        self.block = GramBlock(design)
        self.known: dict[float, Array] = {}  # the latest answers, by alpha

    def solve(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        order, penalty = self.penalty.restricted(working).normalised()
        coefs, k = np.zeros((alphas.size, len(start), working.size)), len(start)
        if not order.size:
            return coefs, np.zeros(alphas.size, np.intp), Solver.CLOSED_FORM.repeat(alphas.size)
        # A move's length adds up over the outputs, but the gap follows the largest group. And small
        # problems can afford more digits than the certificate asks for.
        tight = min(self.stopping.tol, 0.1) * min(k * order.size / 500, (2 * k) ** 0.5)
        accuracy = np.array([tight if alpha in self.wanted else 0.01 for alpha in alphas.tolist()])
        guess, units = self._guess(working, alphas, start), self.penalty.units[working[order]]
        if (problem := self._problem(working, order, units, penalty)) is None:
            coefs, n_iters = self._by_products(working, alphas, guess, accuracy)
            solvers = Solver.ACCELERATED_GRADIENT.repeat(alphas.size)
        else:
            path = BlockPath(problem, self.stopping.max_iter or 2**62)
            solved, n_iters, solvers = path.solve(
                alphas, guess.take(order, axis=2) * units, accuracy
            )
            coefs[..., order] = solved / units

        latest = spread(coefs[-LANES:], working, start.shape[1])
        self.known = dict(list(self.known.items())[-1:])
        self.known.update(zip(alphas[-LANES:].tolist(), latest, strict=True))
        return coefs, n_iters, solvers

    def _guess(self, working: Indices, alphas: Array, start: Array) -> Array:
        """The answers on a smaller working set, or else the path continued in a straight line."""
        known = {alpha: coef.take(working, axis=1) for alpha, coef in self.known.items()}
        guess = start.take(working, axis=1)[None].repeat(alphas.size, axis=0)
        if len(known) > 1:
            last, earlier = sorted(known)[:2]
            slope = (known[last] - known[earlier]) / min(last - earlier, -1e-3 * last)
            guess = known[last] + np.multiply.outer(alphas - last, slope)
        for alpha, coef in known.items():
            guess[alphas == alpha] = coef
        return guess

    def _problem(
        self, working: Indices, order: Indices, units: Array, penalty: GroupPenalty
    ) -> GroupProblem | None:
        """The cheaper dense form. None if both are too large, or a group is too dear to rotate."""
        design, size = self.design, working.size
        if isinstance(design, RowDesign):
            n, stored = design.n_rows, design.X.n_stored
            if float(penalty.groups.sizes[-1]) ** 3 > max(1000 * stored, 1e7):
                return None
            if size > min(WIDE * (n + 100), LARGEST_BLOCK) and size * n <= max(
                LARGEST_BLOCK**2, stored
            ):
                Z = design.columns(working).T[order]
                Z /= units[:, None]
                y = (design.y[self.targets] * np.sqrt(design.weights))[:, design.rows]
                return RowProblem(Z, y, penalty)
            if size > LARGEST_BLOCK:
                return None
        positions = self.block.cover(working)[order]
        linear = design.cross[self.targets].take(working[order], axis=1) / units
        return GramProblem(self.block.matrix, positions, 1 / units, linear, penalty)

    def _by_products(
        self, working: Indices, alphas: Array, coefs: Array, accuracy: Array
    ) -> tuple[Array, Indices]:
        assert isinstance(self.design, RowDesign)
        problem = self.design, self.targets, working, self.penalty.restricted(working)
        n_iters, limit = np.empty(alphas.size, np.intp), self.stopping.max_iter or MOST_STEPS
        for part in chunks(alphas.size, LANES):
            coefs[part], n_iters[part] = accelerate(
                *problem, alphas[part], coefs[part], accuracy[part], limit
            )
        return coefs, n_iters
