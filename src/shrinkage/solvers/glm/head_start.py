"""Compiled Newton steps for problems so small that Python's overhead would be most of their cost.

Nothing here need converge: `newton` judges the point that is reached, and goes on from it.
"""

import numpy as np

from shrinkage.runtime.arrays import Array
from shrinkage.runtime.jit import helper, kernel
from shrinkage.runtime.small_systems import dot, solve_symmetric
from shrinkage.solvers.glm.working_problem import WorkingProblem
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER, confined

MOST_STEPS, MOST_ROUNDS = 20, 30


def suits_head_start(problem: WorkingProblem) -> bool:
    (k, n), size = problem.loss.y.shape, problem.working.size
    plain = k == 1 and problem.penalty is problem.net and not problem.stopping.max_iter
    # On a large problem these kernels would save less time than compiling them takes.
    small = n <= 1000 or problem.loss.n_features <= 65
    return (
        plain
        and small
        and 0 < size <= 64
        and n * size * max(size, problem.panel.stored.size) <= 3e6
    )


def head_start(
    problem: WorkingProblem, alpha: float, start: Array, loosely: bool
) -> tuple[Array, int]:
    """Coefficients that are no worse than `start`, and the steps taken."""
    loss, columns, coef, best = problem.loss, problem.columns, start.copy(), start.copy()
    eta, least = coef[None] @ columns, np.array([np.inf])
    for count in range(MOST_STEPS):
        terms = loss.family.evaluate(eta, loss.y)
        length = _advance(
            columns, loss.weights, *terms, problem.net.table, alpha, least, best, coef, eta[0]
        )
        # The error that a Newton step leaves is about the square of its length.
        if length < (0.1 if loosely else 1e-5):
            return coef, count + 1
    return best, MOST_STEPS


@kernel
def _advance(
    columns: Array,
    weights: Array,
    losses: Array,
    residuals: Array,
    curvature: Array,
    table: Array,
    alpha: float,
    least: Array,
    best: Array,
    coef: Array,
    eta: Array,
) -> float:
    """Step on from `coef` and return the largest move in η, or else go halfway back to `best`."""
    size, n = columns.shape
    objective, length = dot(weights, losses[0], n), 0.0
    for j, value in enumerate(coef):
        objective += alpha * (table[L1, j] * abs(value) + table[L2, j] * value**2 / 2)
    if objective <= least[0] + 1e-14 * abs(least[0]):
        least[0], gram, pull, bent = objective, np.empty((size, size)), np.empty(size), np.empty(n)
        for j, column in enumerate(columns):
            total = 0.0
            for i in range(n):
                bent[i] = weights[i] * column[i] * curvature[0, i]
                total += weights[i] * column[i] * residuals[0, i]
            for other in range(j + 1):
                gram[j, other] = gram[other, j] = dot(bent, columns[other], n)
            # Damping carries a singular matrix, and leaves the answer where it is.
            gram[j, j] = gram[j, j] * (1 + 1e-12) + alpha * table[L2, j] + 1e-300
            best[j], pull[j] = coef[j], total - alpha * table[L2, j] * coef[j]
        _minimise(gram, table, alpha, pull, coef)
    else:
        length = np.inf
        for j in range(size):
            coef[j] = (coef[j] + best[j]) / 2
    fitted = np.zeros(n)
    for j, column in enumerate(columns):
        for i in range(n):
            fitted[i] += coef[j] * column[i]
    for i in range(n):
        move, eta[i] = abs(fitted[i] - eta[i]), fitted[i]
        length = max(length, move) if move < np.inf else np.inf
    return length


@kernel
def _minimise(gram: Array, table: Array, alpha: float, pull: Array, coef: Array) -> None:
    """A sweep of coordinate descent picks the free coordinates, which then move together."""
    size, settled = len(coef), False
    free, step, lower = np.empty(size, np.intp), np.empty(size), np.empty((size, size))
    for _ in range(MOST_ROUNDS):
        count = 0
        for j in range(size):
            old, kink = coef[j], alpha * table[L1, j]
            value = pull[j] + gram[j, j] * old
            value = confined(table, j, 0.0, (value - min(max(value, -kink), kink)) / gram[j, j])
            _move(gram, pull, coef, j, value)
            settled &= value == old or (value * old > 0 and table[LOWER, j] < old < table[UPPER, j])
            if table[LOWER, j] < value < table[UPPER, j] and (value != 0 or kink == 0):
                free[count] = j
                count += 1
        if settled:
            return
        for a in range(count):
            j = free[a]
            step[a] = pull[j] - np.copysign(alpha * table[L1, j], coef[j])
            for b in range(a + 1):
                lower[a, b] = gram[j, free[b]]
        solve_symmetric(lower, count, step)
        share = 1.0
        for a in range(count):
            old = coef[free[a]]
            end = confined(table, free[a], alpha * old, old + step[a])
            share = min(share, (end - old) / step[a]) if end != old + step[a] else share
        for a in range(count):
            j = free[a]
            # A shade too far, so that the coordinate which ends the step comes to rest exactly.
            value = coef[j] + min(share * (1 + 1e-12), 1.0) * step[a]
            _move(gram, pull, coef, j, confined(table, j, alpha * coef[j], value))
        settled = share == 1


@helper
def _move(gram: Array, pull: Array, coef: Array, j: int, value: float) -> None:
    for other in range(len(pull)):
        pull[other] -= gram[j, other] * (value - coef[j])
    coef[j] = value
