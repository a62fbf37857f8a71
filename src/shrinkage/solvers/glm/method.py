"""The method for a generalised linear model: alphas in lockstep where that pays, else singly."""

import numpy as np

from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import Array, Indices, spread
from shrinkage.runtime.lanes import WIDTH
from shrinkage.solvers.glm.lockstep.passes import Lockstep
from shrinkage.solvers.glm.newton import Newton
from shrinkage.solvers.glm.trail import Answers, continued, extrapolated
from shrinkage.solvers.glm.working_problem import GlmPenalty, WorkingProblem
from shrinkage.solvers.solution import Solver, SolverResult, Stopping

# Alphas in lockstep are no further than this factor below the answer that they start from.
REACH = 0.39
MOST_ACTIVE, MOST_ENTERING = 4000, 300
DIVERGED_LOSS_RATIO = 1e6


class GlmMethod:
    """Alphas that are not among `wanted` only lead the way, and are solved roughly."""

    def __init__(
        self, loss: Likelihood, penalty: GlmPenalty, stopping: Stopping, wanted: Array
    ) -> None:
        self.loss, self.penalty, self.stopping, self.wanted = loss, penalty, stopping, wanted
        self.lockstep, self.newton, self.lanes = Lockstep(), Newton(), WIDTH
        self.problem: WorkingProblem | None = None
        self.trail: Answers | None = None  # the latest answers, by falling alpha
        self.last_alphas, self.size = np.empty(0), np.inf

    def margin(self) -> float:
        """A missed feature is solved for with the next batch, whereas a lone alpha starts again."""
        if self.newton.iterating:
            return 0.3  # Descent passes over a spare feature.
        if self.wanted.size <= 2 * WIDTH:
            return 0.7
        if self.problem is not None and self.problem.panel.stored.size == self.loss.n_features:
            return 0.0  # Every column is being read anyway.
        return 0.98 if self.loss.n_features > self.loss.weights.size else 0.9

    def solve(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        problem, coef = self._focus(working), start[:, working].ravel()
        coefs, counts = np.empty((alphas.size, coef.size)), np.zeros(alphas.size, np.intp)
        pending, failed = np.arange(alphas.size), False
        solvers = Solver.BATCHED_NEWTON.repeat(alphas.size)
        while pending.size:
            count = 0 if failed else self._lanes(problem, alphas[pending[: self.lanes]])
            batch, trail = pending[: max(count, 1)], self.trail
            if count and trail is not None:
                guess = extrapolated(trail, alphas[batch])
                found, passes, done = self.lockstep.solve(
                    problem, trail.coefs[-1], guess, self.size
                )
                self.lanes = min(2 * self.lanes, WIDTH) if done.all() else self.lanes // 2
            else:
                alpha = float(alphas[batch[0]])
                if trail is not None:
                    coef = _start(problem, trail, alphas[batch])
                point, steps = self.newton.minimise(alpha, coef, alpha not in self.wanted)
                if trail is not None and not point.loss <= DIVERGED_LOSS_RATIO * self.loss.null:
                    # Newton's method recovers only slowly from an extrapolation that overshot.
                    point, steps = self.newton.minimise(
                        alpha, trail.coefs[-1], alpha not in self.wanted
                    )
                found = Answers(alphas[batch], point.coef[None], point.gradient[None])
                passes, done = np.array([steps]), np.array([True])
                self.size, solvers[batch] = point.size, self.newton.solver
            coefs[batch], counts[batch] = found.coefs, counts[batch] + passes
            self.trail = continued(trail, found.take(done))
            pending, failed = np.concatenate([batch[~done], pending[batch.size :]]), not done.all()
        self.last_alphas = alphas
        return coefs.reshape(alphas.size, self.loss.n_outputs, -1), counts, solvers

    def _lanes(self, problem: WorkingProblem, alphas: Array) -> int:
        """How many of these alphas to solve in lockstep."""
        trail, plain = self.trail, problem.penalty is problem.net and problem.net.movable.any()
        if trail is None or self.wanted.size < 2 or self.stopping.max_iter or not plain:
            return 0
        count = int(((alphas > REACH * trail.alphas[-1]) & (trail.alphas[-1] > 0)).sum())
        first, last = np.count_nonzero(trail.coefs[[0, -1]], axis=1).tolist()
        entering = abs(last - first) / max(trail.alphas.size - 1, 1) + 1
        count = min(count, int(MOST_ENTERING / entering))
        # Settling which of them enter takes a small factorisation for each alpha and each pass.
        cost = problem.matrix_cost(last + 2 * count * entering) + count * (count * entering) ** 3
        iterating = 30 * count * self.newton.iterative.product_cost(float(alphas[0]))
        return count if count > 1 and cost < iterating and last < MOST_ACTIVE else 0

    def _focus(self, working: Indices) -> WorkingProblem:
        old, trail, loss = self.problem, self.trail, self.loss
        if old is not None and np.array_equal(old.working, working):
            return old
        problem = self.problem = WorkingProblem(loss, self.penalty, working, self.stopping)
        self.newton.focus(problem)
        if old is None or trail is None:
            return problem
        m, size = trail.alphas.size, len(loss.checked)
        both = np.union1d(old.working, working)
        before = trail.coefs.reshape(m, loss.n_outputs, -1)
        full = spread(before, both.searchsorted(old.working), both.size)
        coefs = full.take(both.searchsorted(working), axis=2).reshape(m, -1)
        if np.array_equal(self.last_alphas, trail.alphas[-size:]):
            # The check of the latest answers has found the new features' gradients already.
            gradients = loss.checked.take(working, axis=2).reshape(size, -1)
            self.trail = Answers(self.last_alphas, coefs[-size:], gradients)
        else:
            self.trail = Answers(trail.alphas, coefs, problem.gradients(coefs))
        return problem


def _start(problem: WorkingProblem, trail: Answers, alpha: Array) -> Array:
    """The path continued a short way, but not through zero or a bound."""
    guess, net = extrapolated(trail, alpha, 0.6).coefs[0], problem.net
    if alpha[0] < trail.alphas[-1]:
        guess[(problem.kinks > 0) & (guess * trail.coefs[-1] <= 0)] = 0.0
    return np.clip(guess, net.lower, net.upper)
