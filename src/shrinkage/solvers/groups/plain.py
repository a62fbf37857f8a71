"""Proximal gradient steps on one group at a time, with nothing prepared.

A small, well-conditioned problem is solved this way in less time than `BlockDescent` takes to be
set up. The steps are exact where a group is one feature.
"""

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.problem.group import GroupPenalty
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.jit import kernel
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER
from shrinkage.solvers.solution import Solver, SolverResult, Stopping


def try_plain_descent(
    design: Design,
    targets: Indices,
    penalty: GroupPenalty,
    alphas: Array,
    stopping: Stopping,
    start: Array | None,
) -> SolverResult | None:
    """Coefficients and their sweeps, if they cost less than the other methods would."""
    m, k, p, net = alphas.size, targets.size, design.n_features, penalty.separable
    # Both costs are in nanoseconds.
    budget = min(int((5e5 + 4e4 * m) / (k * p * (20 + p / 4))), stopping.max_iter or 2**62)
    special = np.count_nonzero(penalty.unpenalised) + np.count_nonzero(net.rest)
    if budget < 30 * m or design.whole_gram is None or special:
        return None
    coefs, counts, groups = np.zeros((m, k, p)), np.zeros(m, np.intp), penalty.groups
    gradients = design.cross[targets]
    if start is not None:
        coefs[0], gradients = start, gradients - start @ design.whole_gram[:p, :p]
    # Small problems can afford more digits than the certificate asks for.
    solved = _descend(
        design.whole_gram, gradients, net.table, penalty.units,
        groups.members, groups.edges, alphas, stopping.tol / 100, budget, coefs, counts,
    )  # fmt: skip
    return (coefs, counts, Solver.PROXIMAL_DESCENT.repeat(m)) if solved else None


@kernel
def _descend(
    gram: Array,
    gradients: Array,
    table: Array,
    units: Array,
    members: Indices,
    edges: Indices,
    alphas: Array,
    accuracy: float,
    budget: int,
    coefs: Array,
    counts: Indices,
) -> bool:
    """Solve at each alpha from the answer before, and say whether `budget` sweeps were enough.

    `gradients` are those at the first row of `coefs`. Group g has the features
    members[edges[g] : edges[g + 1]]. Every feature is penalised, or else held at zero.
    """
    k, p = gradients.shape
    pulls, bends = np.empty((k, p)), np.empty((1, p))[0]
    for g in range(len(edges) - 1):
        bends[g] = 1e-290  # Gershgorin's bound on the group's curvature
        for a in range(edges[g], edges[g + 1]):
            i, total = members[a], 0.0
            for b in range(edges[g], edges[g + 1]):
                total += abs(gram[i, members[b]]) / units[members[b]]
            bends[g] = max(bends[g], total / units[i])

    for lane in range(len(alphas)):
        alpha, coef, error = alphas[lane], coefs[lane], np.inf
        for output in range(k if lane else 0):
            for j in range(p):
                coef[output, j] = coefs[lane - 1, output, j]
        while not error <= (accuracy * alpha) ** 2:
            if (budget := budget - 1) < 0:
                return False
            error = 0.0
            counts[lane] += 1
            for g in range(len(edges) - 1):
                square = 0.0
                for a in range(edges[g], edges[g + 1]):
                    j = members[a]
                    kink = alpha * table[L1, j]
                    for output in range(k):
                        pull = gradients[output, j] + bends[g] * units[j] ** 2 * coef[output, j]
                        pull -= min(max(pull, -kink), kink)
                        pulls[output, j] = pull = min(max(pull, table[LOWER, j]), table[UPPER, j])
                        square += (pull / units[j]) ** 2
                kept = max(1 - alpha / np.sqrt(square), 0.0)
                for a in range(edges[g], edges[g + 1]):
                    j = members[a]
                    bend = bends[g] * units[j] ** 2 + alpha * table[L2, j]
                    for output in range(k):
                        value = pulls[output, j] * kept / bend
                        move, coef[output, j] = value - coef[output, j], value
                        error += (move * bend / units[j]) ** 2
                        for i in range(p if move else 0):
                            gradients[output, i] -= move * gram[j, i]
    return True
