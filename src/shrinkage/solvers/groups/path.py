"""Least squares with a group penalty: the path, and what to do where it falls short."""

from dataclasses import replace

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.designs.root import RootDesign
from shrinkage.problem.group import GroupPenalty
from shrinkage.problem.least_squares import LeastSquares
from shrinkage.runtime.arrays import Array, Indices, spread
from shrinkage.runtime.progress import advance, steps
from shrinkage.solvers.groups.block_path import polish
from shrinkage.solvers.groups.method import GroupDescent
from shrinkage.solvers.groups.plain import try_plain_descent
from shrinkage.solvers.groups.problem import RootProblem
from shrinkage.solvers.rescue import rescued
from shrinkage.solvers.solution import Solution, Stopping, improved
from shrinkage.solvers.working_set import follow_path

LARGEST_QR = 600
# A spare group costs each sweep as much as an active one, so the working set is kept tight.
MARGIN = 0.96


def group_path(
    design: Design,
    targets: Indices,
    penalty: GroupPenalty,
    alphas: Array,
    stopping: Stopping,
    start: Array | None,
) -> Solution:
    """Solve at decreasing, positive alphas."""
    p, tol, loss = design.n_features, stopping.tol, LeastSquares(design, targets)
    unscreened = design.whole_gram is not None and (p <= 200 or alphas.size > 16)

    def follow(alphas: Array, start: Array | None, aim: Stopping) -> Solution:
        method = GroupDescent(design, targets, penalty, aim, alphas)
        return follow_path(loss, penalty, alphas, method, tol, start, unscreened, lambda: MARGIN)

    def by_qr(root: RootDesign, alphas: Array, coefs: Array) -> Array:
        likely = np.arange(p) if targets.size * p <= LARGEST_QR else solution.support
        working = penalty.closure(np.concatenate([likely, penalty.always]))
        order, local = penalty.restricted(working).normalised()
        features = working[order]
        if 0 < targets.size * features.size <= LARGEST_QR:
            units = penalty.units[features]
            problem = RootProblem((root.X[:, features] / units).T, root.y[targets], local)
            coefs[..., features] = polish(problem, alphas, coefs[..., features] * units) / units
        return coefs

    if plain := try_plain_descent(design, targets, penalty, alphas, stopping, start):
        solution = Solution.judged(loss, penalty, alphas, tol, *plain)
        advance(1.0)
    else:
        solution = follow(alphas, start, stopping)
    if not solution.certified.all():
        # Descent stops on an estimate of the gap, which is now and then a little too low.
        near = solution.gaps < 30 * tol * solution.objectives
        if (rows := np.flatnonzero(near & solution.stalled(stopping))).size:
            start = spread(solution.coefs[rows[0]], solution.support, p)
            with steps(np.inf):
                second = follow(alphas[rows], start, replace(stopping, tol=tol / 100))
            solution = improved(solution, rows, second)
    return rescued(solution, design, targets, penalty, alphas, stopping, by_qr)
