"""Certifying answers on all the features, and finishing those that fail."""

from dataclasses import replace

import numpy as np

from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import Array, Indices, chunks, spread
from shrinkage.runtime.lanes import WIDTH
from shrinkage.solvers.glm.newton import Newton
from shrinkage.solvers.glm.stale_model import Precision
from shrinkage.solvers.glm.working_problem import GlmPenalty, WorkingProblem
from shrinkage.solvers.solution import Solution, Solver, Stopping, assemble, improved


def certified(
    loss: Likelihood,
    penalty: GlmPenalty,
    alphas: Array,
    coefs: Array,
    n_iters: Indices,
    solvers: Indices,
    stopping: Stopping,
) -> Solution:
    """A few at a time, since each holds vectors over the rows."""
    pieces = [
        (
            np.arange(part.start, part.stop),
            Solution.judged(
                loss, penalty, alphas[part], stopping.tol, coefs[part], n_iters[part], solvers[part]
            ),
        )
        for part in chunks(alphas.size, max(WIDTH, 2**17 // loss.y.size))
    ]
    return assemble(alphas.size, pieces)


def polished(
    loss: Likelihood, penalty: GlmPenalty, alphas: Array, solution: Solution, stopping: Stopping
) -> Solution:
    """Where the certificate fails, go on by QR for as long as round-off allows."""
    rows = np.flatnonzero(solution.stalled(stopping))
    if not rows.size:
        return solution
    newton, every = Newton(Precision.QR), np.arange(loss.n_features)
    newton.focus(WorkingProblem(loss, penalty, every, replace(stopping, tol=1e-5 * stopping.tol)))
    coefs = spread(solution.coefs[rows], solution.support, every.size)
    for coef, alpha in zip(coefs, alphas[rows].tolist(), strict=True):
        coef.flat = newton.minimise(alpha, coef.flatten(), loosely=False)[0].coef
    solvers = Solver.QR.repeat(rows.size)
    second = certified(
        loss, penalty, alphas[rows], coefs, solution.n_iters[rows], solvers, stopping
    )
    return improved(solution, rows, second)
