"""The passes over X that bring some alphas to convergence together.

All take proximal Newton steps with one Hessian, which is renewed only once its age has cost as many
passes as a new one would. Each starts from the path extrapolated, and is accelerated by Anderson's
method. Nothing here searches along a line: an alpha that fails to converge is left to `newton`.
"""

from dataclasses import dataclass

import numpy as np

from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.runtime.linalg import cholesky
from shrinkage.runtime.threads import checkpoint
from shrinkage.solvers.glm.lockstep.lanes import BETA, MEMORY, assess, prepare
from shrinkage.solvers.glm.lockstep.tableau import Tableau
from shrinkage.solvers.glm.trail import Answers
from shrinkage.solvers.glm.working_problem import WorkingProblem

MOST_PASSES = 30
MAX_CANDIDATES = 400


@dataclass
class _SharedHessian:
    """On coordinates numbered over all the features, so that it outlasts a working set."""

    coordinates: Indices
    matrix: Array
    size: float  # of the residuals where it was taken
    fewest_passes: float = MOST_PASSES
    wasted: float = 0.0

    def places(self, problem: WorkingProblem) -> Indices:
        """Of each of the problem's coordinates, or −1."""
        numbers = problem.loss.coordinates(problem.working)
        places = np.minimum(self.coordinates.searchsorted(numbers), self.coordinates.size - 1)
        return np.where(self.coordinates[places] == numbers, places, -1)


def _shared_hessian(problem: WorkingProblem, coef: Array, needed: Mask) -> _SharedHessian:
    loss, stored, point = problem.loss, problem.panel.stored, problem.evaluate(coef)
    panel, chosen = problem.panel, np.flatnonzero(needed)
    numbers, every = loss.coordinates(problem.working)[chosen], loss.coordinates(stored)
    # Covering the whole panel lets it serve later working sets: all of them, if that is all of X.
    worth = 3 if stored.size == loss.n_features else 1.3
    if problem.matrix_cost(every.size) < worth * problem.matrix_cost(chosen.size):
        panel, chosen, numbers = loss.panel(stored), np.arange(every.size), every
    matrix = loss.hessian(panel, point.curvature, chosen).matrix(rough=True)
    return _SharedHessian(numbers, matrix, point.size)


class Lockstep:
    def __init__(self) -> None:
        self.hessian: _SharedHessian | None = None

    def solve(
        self, problem: WorkingProblem, anchor: Array, guess: Answers, size: float
    ) -> tuple[Answers, Indices, Mask]:
        """From the last answer and a guess: new answers, their passes, and which converged.

        `size` is that of the residuals at some earlier answer; a wild guess has far larger ones.
        """
        alphas, table, (m, width) = guess.alphas, problem.net.table, guess.coefs.shape
        state, (steady, wanted, possible) = np.zeros((5, m, width)), np.empty((3, width), bool)
        prepare(
            table, alphas, anchor, guess.coefs, guess.gradients, state, steady, wanted, possible
        )
        found = Answers(alphas, guess.coefs.copy(), guess.gradients.copy())
        passes, errors, live = np.zeros(m, np.intp), np.full(m, np.inf), np.arange(m)
        history, dots = np.empty((m, 3, MEMORY, width)), np.empty((m, MEMORY, MEMORY))
        hessian, tableau = self.hessian, None
        for count in range(MOST_PASSES):
            checkpoint()
            if tableau is None or hessian is None or not tableau.extend(wanted):
                if hessian is None or (hessian.places(problem)[wanted | steady] < 0).any():
                    hessian = _shared_hessian(problem, found.coefs[m // 2], possible | wanted)
                places = hessian.places(problem)
                tableau = Tableau(hessian.matrix, places, problem.net, alphas[m // 2], steady)
                if not (cholesky(tableau.factor) and tableau.extend(wanted)):
                    break
                least = min(hessian.size, size)
                tolerances = np.array([problem.tolerances(a, least) for a in alphas.tolist()])
            # Far more candidates than the rows can keep active make pivoting cycle at cubic cost.
            if tableau.listed.size > max(MAX_CANDIDATES, problem.loss.y.size):
                break
            while not tableau.step(alphas, live, state, tolerances, wanted):
                tableau.extend(wanted)
            found.coefs[live] = trial = state[BETA, live]
            found.gradients[live] = problem.gradients(trial)
            passes[live] += 1
            assess(
                table, problem.norms, tolerances, alphas, live, found.gradients, tableau.roles,
                count, state, history, dots, errors, wanted,
            )  # fmt: skip
            live = np.flatnonzero((errors > 1) & (errors * problem.stopping.tol < 1e3))
            if not live.size:
                break
        done = errors <= 1
        kept = hessian is not None and done.all() and _still_pays(hessian, problem, passes)
        self.hessian = hessian if kept else None
        return found, passes, done


def _still_pays(hessian: _SharedHessian, problem: WorkingProblem, passes: Indices) -> bool:
    mean = float(passes.sum()) / passes.size
    hessian.fewest_passes = min(hessian.fewest_passes, mean)
    hessian.wasted += (mean - hessian.fewest_passes + 0.4) * problem.pass_cost(passes.size)
    return hessian.wasted < 0.4 * problem.matrix_cost(hessian.coordinates.size)
