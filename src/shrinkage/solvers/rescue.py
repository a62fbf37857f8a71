"""A second opinion, from a QR factor, on least-squares fits that round-off may have spoilt."""

from collections.abc import Callable

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.designs.root import RootDesign, precise
from shrinkage.problem.least_squares import LeastSquares
from shrinkage.problem.penalty import Penalty
from shrinkage.runtime.arrays import Array, Indices, Mask, spread
from shrinkage.solvers.solution import Solution, Solver, Stopping, assemble, improved

# From the factor, some alphas and a start for each, to better coefficients.
Polish = Callable[[RootDesign, Array, Array], Array]


def rescued(
    solution: Solution,
    design: Design,
    targets: Indices,
    penalty: Penalty,
    alphas: Array,
    stopping: Stopping,
    polish: Polish,
) -> Solution:
    """Judge the doubtful rows again, and polish those that fail."""
    rows = np.flatnonzero(solution.stalled(stopping) | lost_in_round_off(design, targets, solution))
    if not rows.size or (root := precise(design)) is None:
        return solution
    p, loss = design.n_features, LeastSquares(root, targets)

    def judged(coefs: Array, solvers: Indices) -> Solution:
        return Solution.judged(
            loss, penalty, alphas[rows], stopping.tol, coefs, solution.n_iters[rows], solvers
        )

    second = judged(spread(solution.coefs[rows], solution.support, p), solution.solvers[rows])
    solution = assemble(alphas.size, [(np.arange(alphas.size), solution), (rows, second)])
    # The fast answer is nearly always the better start, but it may have run off to infinity.
    for warm in (True, False):
        left = second.stalled(stopping)
        if not (rows := rows[left]).size:
            break
        starts = second.coefs[left]
        starts[~(warm & np.isfinite(starts).all(axis=(1, 2)))] = penalty.rest
        second = judged(polish(root, alphas[rows], starts), Solver.QR.repeat(rows.size))
        solution = improved(solution, rows, second)
    return solution


def lost_in_round_off(design: Design, targets: Indices, solution: Solution) -> Mask:
    """Where large coefficients cancel, the last bits of H decide the certificate."""
    if design.whole_gram is None:
        return np.zeros(solution.gaps.size, bool)
    size = np.abs(solution.coefs).max(axis=1) @ design.norms[solution.support]
    return size**2 > np.maximum(1e8 * solution.objectives, 1e3 * design.y_square[targets].sum(-1))
