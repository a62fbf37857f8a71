"""Penalised least squares for one target: the choice of method, and what to do if it fails."""

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.designs.root import RootDesign
from shrinkage.designs.row_design import RowDesign
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.least_squares import LeastSquares
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.progress import steps
from shrinkage.runtime.threads import available, parallel_map
from shrinkage.solvers.elastic_net.active_set import ActiveSet
from shrinkage.solvers.elastic_net.cheapest import Cheapest
from shrinkage.solvers.elastic_net.orthogonal import solve_by_qr
from shrinkage.solvers.rescue import lost_in_round_off, rescued
from shrinkage.solvers.solution import Solution, Solver, Stopping, assemble
from shrinkage.solvers.working_set import follow_path


def elastic_net_path(
    design: Design,
    target: int,
    penalty: ElasticNetPenalty,
    alphas: Array,
    stopping: Stopping,
    start: Array | None,
) -> Solution:

    def follow(rows: Indices) -> tuple[Indices, Solution]:
        with steps(alphas.size / rows.size):
            return rows, _follow(design, target, penalty, alphas[rows], stopping, start)

    # With a ridge part each alpha needs a new factor, so threads lose little by taking turns.
    refactors = penalty.curved and design.n_features > 200 and design.whole_gram is not None
    if refactors and (ways := min(available(), alphas.size // 20)) > 1:
        turns = [np.arange(first, alphas.size, ways) for first in range(ways)]
        solution = assemble(alphas.size, parallel_map(follow, turns))
    else:
        solution = _follow(design, target, penalty, alphas, stopping, start)

    def polish(root: RootDesign, alphas: Array, starts: Array) -> Array:
        pairs = zip(alphas, starts[:, 0], strict=True)
        return np.array([[solve_by_qr(root, target, penalty, *pair)] for pair in pairs])

    return rescued(solution, design, np.array([target]), penalty, alphas, stopping, polish)


def side_by_side(
    design: Design, targets: Indices, penalty: ElasticNetPenalty, alphas: Array, stopping: Stopping
) -> Solution | None:
    """Small problems for several targets at one alpha, with a row each, certified together.

    None if they are not so small that this pays, or if one of them is in doubt.
    """
    if design.whole_gram is None or design.n_features > 64 or alphas.size > 1:
        return None
    method, answers = ActiveSet(design, design.cross[0], penalty, stopping.max_iter), []
    method.focus(np.arange(design.n_features), penalty.rest)
    for target in targets:
        method.aim(design.cross[target])
        answers.append(method.run(alphas))
    coefs, n_iters = map(np.array, zip(*answers, strict=True))
    loss, each = LeastSquares(design, targets[:, None]), alphas.repeat(targets.size)
    solvers = Solver.ACTIVE_SET.repeat(each.size)
    solution = Solution.judged(loss, penalty, each, stopping.tol, coefs, n_iters[:, 0], solvers)
    sound = solution.certified & ~lost_in_round_off(design, loss.targets, solution)
    return solution if sound.all() else None


def _follow(
    design: Design,
    target: int,
    penalty: ElasticNetPenalty,
    alphas: Array,
    stopping: Stopping,
    start: Array | None,
) -> Solution:
    n, p, loss = design.n_rows, design.n_features, LeastSquares(design, np.array([target]))
    if design.whole_gram is not None:
        small = p <= (1500 if alphas.size > 10 else 600)
    else:  # All of H must cost less than the rounds of screening that it spares.
        small = p <= 600 and n * p * p < 3e6 * alphas.size and (p < n or not penalty.curved)
    if isinstance(design, RowDesign) and not small:
        cheapest = Cheapest(design, target, penalty, stopping)
        if alphas.size == 1 and start is None and (quick := cheapest.at_once(alphas)) is not None:
            solution = Solution.judged(loss, penalty, alphas, stopping.tol, *quick)
            if solution.certified.all():
                return solution
        # Bounded ridge keeps about half of the features, which the dual takes all at once.
        whole = (
            p > 2 * n
            and alphas.all()
            and penalty.l2[penalty.movable].all()
            and not penalty.l1.any()
        )
        return follow_path(
            loss, penalty, alphas, cheapest, stopping.tol, start, bool(whole), cheapest.margin
        )
    method = ActiveSet(design, design.cross[target], penalty, stopping.max_iter)
    return follow_path(loss, penalty, alphas, method, stopping.tol, start, small, lambda: 0.6)
