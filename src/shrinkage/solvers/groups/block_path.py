"""Many alphas on one working set: block descent, and Newton's method where that is slow."""

from functools import cached_property

import numpy as np

from shrinkage.runtime.arrays import Array, row_dots
from shrinkage.runtime.threads import parallel_map, shares
from shrinkage.solvers.groups.blocks import BlockDescent
from shrinkage.solvers.groups.factors import Factors, common_factors
from shrinkage.solvers.groups.newton import newton
from shrinkage.solvers.groups.problem import GroupProblem, RootProblem, RowProblem
from shrinkage.solvers.solution import Solver, SolverResult

# At most this many alphas, and rows of coefficients, descend side by side.
LANES, ROWS = 8, 48
NEWTON_STEPS, QR_STEPS = 1000, 200


class BlockPath:
    def __init__(self, problem: GroupProblem, limit: int) -> None:
        self.problem, self.limit = problem, limit
        self.descent = BlockDescent(problem, common_factors(problem))

    @cached_property
    def monotone(self) -> BlockDescent:
        r, p = self.descent.loadings.shape
        return BlockDescent(self.problem, Factors.none(p)) if r else self.descent

    def solve(self, alphas: Array, coefs: Array, accuracy: Array) -> SolverResult:
        """Improve `coefs` at decreasing alphas.

        Every third is solved first, so that the others can start from an interpolation.
        """
        (n_iters, solvers), known = np.zeros((2, alphas.size), np.intp), np.zeros(alphas.size, bool)
        if alphas.size > 2 * LANES:
            known[::-3], logs = True, np.log(alphas)
            coefs[known], n_iters[known], solvers[known] = self.solve(
                alphas[known], coefs[known], accuracy[known]
            )
            coefs[~known] = _interpolate(logs[known], coefs[known], logs[~known])
        rest = ~known
        coefs[rest], n_iters[rest], solvers[rest] = self._solve_each(
            alphas[rest], coefs[rest], accuracy[rest]
        )
        return coefs, n_iters, solvers

    def _solve_each(self, alphas: Array, guess: Array, accuracy: Array) -> SolverResult:
        (m, k, p), net = guess.shape, self.problem.penalty.separable
        budget = min(_sweeps_worth_trying(self.problem), self.limit)
        coefs, n_iters, done = np.empty(guess.shape), np.empty(m, np.intp), np.empty(m, bool)

        def descend(parts: list[slice]) -> None:
            for part in parts:
                coefs[part], n_iters[part], done[part] = self.descent.run(
                    alphas[part], guess[part], accuracy[part], budget
                )

        # Later alphas take longer, so the threads take turns along the list.
        threads = len(shares(m, m * k * p * p))
        # Products come in tiles, so every wave is full but the first, which is the cheapest.
        size = threads * max(min(LANES, ROWS // k), 1)
        waves = [range(max(end - size, 0), end) for end in range(m, 0, -size)]
        turns = [
            [slice(w[i], w.stop, threads) for w in waves if i < len(w)] for i in range(threads)
        ]
        parallel_map(descend, turns)

        # Descent may have strayed, even so far that its moves look like round-off. At the optimum,
        # α h(β) is at most c'β.
        fit = row_dots(coefs, self.problem.linear).sum(axis=1)
        solvers = Solver.BLOCK_DESCENT.repeat(m)
        for i in np.flatnonzero(~(done & (alphas * self.problem.penalty.value(coefs) <= 10 * fit))):
            starts = np.array([coefs[i], guess[i], coefs[i - 1], np.zeros((k, p))])
            starts = starts.clip(net.lower, net.upper)
            objectives = self.problem.objectives(alphas[i], starts)
            coefs[i] = starts[np.nan_to_num(objectives, nan=np.inf).argmin()]
            one, most = slice(i, i + 1), min(self.limit - n_iters[i], NEWTON_STEPS)
            goal = 0.2 * accuracy[i] * alphas[i] / max(1, k * p / 500) ** 0.5
            n_iters[i] += newton(self.monotone, alphas[one], coefs[one], goal, most)
            solvers[i] = Solver.GROUP_NEWTON
        return coefs, n_iters, solvers


def polish(problem: RootProblem, alphas: Array, coefs: Array) -> Array:
    """Newton's method on `coefs`, which are changed in place and returned."""
    descent, penalty = BlockDescent(problem, Factors.none(len(problem.Z))), problem.penalty
    top = penalty.entry(problem.linear[None]).max(where=penalty.selects, initial=0.0)
    last, stage = np.zeros_like(coefs[:1]), min(top, 1e30 * alphas[0])
    for alpha, coef in zip(alphas[:, None], coefs[:, None], strict=True):
        # With no start, far too many groups would enter at once, so alpha comes down in stages.
        coef[:], stage = (coef, 0.0) if coef.any() else (last, stage)
        while (stage := stage / 8) > 2 * alpha[0]:
            newton(descent, np.array([stage]), coef, 0.01 * stage, QR_STEPS)
        newton(descent, alpha, coef, 1e-12 * alpha[0], QR_STEPS)
        last, stage = coef, alpha[0]
    return coefs


def _interpolate(knots: Array, values: Array, points: Array) -> Array:
    """By the cubic through the four nearest of some decreasing knots."""
    first = np.clip(np.searchsorted(-knots, -points) - 2, 0, knots.size - 4)
    near = first[:, None] + np.arange(4)
    at = knots[near]
    ratios = (points[:, None] - at)[:, None] / (at[:, :, None] - at[:, None])
    weights = np.zeros((points.size, knots.size))
    np.put_along_axis(weights, near, ratios.prod(axis=2, where=~np.eye(4, dtype=bool)), axis=1)
    # Knots that all but coincide give wild weights.
    wild = ~(np.abs(weights).sum(axis=1) < 10)
    weights[wild] = np.eye(knots.size)[near[wild, 1]]
    return (weights @ values.reshape(knots.size, -1)).reshape(-1, *values.shape[1:])


def _sweeps_worth_trying(problem: GroupProblem) -> int:
    """As many as cost what Newton's method would."""
    k, p = problem.linear.shape
    order = k * p if problem.penalty.separable.bounded else p
    length = 3 * problem.Z.shape[1] if isinstance(problem, RowProblem) else p
    return int((order**3 * (1 if k == 1 else 8) + 8e7) / (k * p * (2 * length + 600) + 1e4))
