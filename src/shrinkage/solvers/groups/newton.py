"""Newton's method on the active groups, for problems on which block descent crawls.

Where it is not zero, α‖β_g‖ has the Hessian c (I − uu'), with c = α / ‖β_g‖ and u = β_g / ‖β_g‖.
A step drops each group whose part along u reaches zero, and each coefficient that reaches a kink.
A sweep of block descent brings others in. Every move lowers the objective.
"""

from collections.abc import Callable

import numpy as np

from shrinkage.runtime.arrays import Array, Mask, row_dots
from shrinkage.runtime.linalg import cholesky, solve_cholesky
from shrinkage.solvers.groups.blocks import BlockDescent
from shrinkage.solvers.groups.problem import GroupProblem, RootProblem

Solver = Callable[[Array], Array]

# Steps that drop nothing and come no closer are chasing round-off. This many are allowed in a row.
PATIENCE = 30
STALLED_STEPS_BEFORE_ENTRY = 3


def newton(descent: BlockDescent, alpha: Array, coefs: Array, goal: float, limit: int) -> int:
    """Improve `coefs`, of shape (1, outputs, features), in place. Returns the steps taken."""
    problem = descent.problem
    solve: Solver | None = None
    factored, previous, dropped, stuck = np.empty(0, bool), np.inf, False, False
    closest, idle = np.inf, 0
    for count in range(limit):
        gradients = problem.gradients(coefs)
        inside, outside = (float(part[0]) for part in problem.violations(alpha, coefs, gradients))
        distance = max(inside, outside)
        closest, idle = (distance, 0) if distance < closest / 2 else (closest, idle + (not dropped))
        if not distance > goal or idle > PATIENCE:
            return count
        # The round-off in a very large column's gradient can exceed a real violation elsewhere.
        entry_threshold = goal if idle > STALLED_STEPS_BEFORE_ENTRY else max(goal, inside)
        if stuck or (outside > entry_threshold and not dropped):
            coefs[:] = descent.run(alpha, coefs, np.zeros(1), 1)[0]
            gradients = problem.gradients(coefs)

        free, slopes, _ = problem.penalty.smooth_part(alpha, coefs)
        # An old factor serves for as long as it converges quickly.
        fresh = stuck or inside > 0.2 * previous or not np.array_equal(free, factored)
        if solve is None or fresh:
            solve, factored = _hessian_solver(problem, float(alpha[0]), coefs[0], free[0]), free
        step = np.zeros_like(coefs)
        step[free] = solve((gradients - slopes)[free])
        move = _line_search(problem, float(alpha[0]), coefs, gradients, step)
        if move is None:
            if stuck and inside >= previous:
                return count + 1
        else:
            size = np.count_nonzero(coefs)
            problem.advance(coefs, move)
            dropped = bool(np.count_nonzero(coefs) < size)
        previous, stuck = inside, move is None
    return limit


def _line_search(
    problem: GroupProblem, alpha: float, coefs: Array, gradients: Array, step: Array
) -> Array | None:
    """A move along the step that lowers the objective, if there is one."""
    net, groups, radii = problem.penalty.separable, problem.penalty.groups, problem.penalty.radii
    norms = groups.norms(coefs)
    # How far along the step each coefficient is dropped.
    inward = groups.dots(coefs, step) * radii
    ends = groups.each(np.where(inward < 0, -(norms**2) / inward, np.inf))
    if net.bounded or problem.penalty.sparse_within:
        kinked = (net.l1 > 0) | (net.lower == 0) | (net.upper == 0)
        ends = np.minimum(ends, np.where(kinked & (coefs * step < 0), -coefs / step, np.inf))

    def best_of(lengths: Array) -> tuple[Array, float]:
        length = lengths[:, None, None]
        move = np.where(ends <= length, -coefs, length * step)
        trial = coefs + move
        # The change is summed from terms that are themselves small, so that it keeps its digits.
        both = trial + coefs
        slope = problem.times(move) / 2 - gradients
        slope += alpha * (net.l2 / 2 * both + net.l1 * _ratio(both, np.abs(trial) + np.abs(coefs)))
        slope += alpha * both * groups.each(_ratio(radii, groups.norms(trial) + norms))
        changes = np.nan_to_num(row_dots(slope, move).sum(axis=1), nan=np.inf)
        return move[changes.argmin()], float(changes.min())

    first = float(ends.min(initial=1.0))
    if first == 1:
        move, change = best_of(np.ones(1))
        if change < 0:
            return move
    halves = 0.5 ** np.arange(12)
    move, change = best_of(np.concatenate([first * halves, halves[halves > first]]))
    return move if change < 0 else None


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.maximum(bottom, 1e-300)


def _hessian_solver(problem: GroupProblem, alpha: float, coefs: Array, free: Mask) -> Solver:
    """Solves with the Hessian on the free coefficients, taken an output at a time."""
    penalty, groups = problem.penalty, problem.penalty.groups
    norms = groups.each(groups.norms(coefs))[0]
    bend = np.where(norms > 0, alpha * penalty.weights / norms, 0.0)
    radial = coefs * np.sqrt(bend) / np.maximum(norms, 1e-300)
    diagonal = bend + alpha * penalty.separable.l2
    outputs, features = np.divmod(np.flatnonzero(free), free.shape[1])
    if isinstance(problem, RootProblem):
        labels, directions = groups.group[features], (coefs / np.maximum(norms, 1e-300))[free]
        across = np.eye(labels.size) - (labels[:, None] == labels) * np.outer(*[directions] * 2)
        parts = [problem.Z[features].T * (outputs == output) for output in range(len(coefs))]
        ridge = np.diag(np.sqrt(alpha * penalty.separable.l2[features]))
        return _orthogonal_solver(np.vstack([*parts, across * np.sqrt(bend[features]), ridge]))
    shared = len(coefs) > 1 and (free == free[0]).all() and groups.sizes.max() == 1
    if shared:
        features = np.flatnonzero(free[0])
    matrix = problem.rows(features).take(features, axis=1)
    if shared:
        return _shared_solver(matrix, diagonal[features], radial[:, features])

    if len(coefs) > 1:
        matrix *= outputs[:, None] == outputs
    matrix.flat[:: features.size + 1] += diagonal[features]
    labels, along = groups.group[features], radial[free]
    rows, columns = np.divmod(np.flatnonzero(labels[:, None] == labels), max(labels.size, 1))
    matrix[rows, columns] -= along[rows] * along[columns]
    solve = _factorised(matrix, problem.column_norms[features] ** 2 + 0.01 * diagonal[features])
    return lambda vector: solve(vector[None])[0]


def _orthogonal_solver(root: Array) -> Solver:
    """By QR of a matrix whose Gram matrix is the Hessian, with just enough damping."""
    damping = np.diag(1e-15 * np.linalg.norm(root, axis=0))
    factor = np.ascontiguousarray(np.linalg.qr(np.vstack([root, damping]), mode="r"))
    return lambda vector: solve_cholesky(factor, vector[None])[0]


def _shared_solver(gram: Array, diagonal: Array, radial: Array) -> Solver:
    """Woodbury's identity, when all the outputs share G + D: no matrix is larger than G."""
    size = len(gram)
    inverse = _factorised(gram + np.diag(diagonal), gram.diagonal() + diagonal)(np.eye(size))
    core = np.eye(size) - inverse * (radial.T @ radial)
    solve_core = _factorised(core, np.ones(size))

    def solve(vector: Array) -> Array:
        plain = vector.reshape(len(radial), size) @ inverse
        pushed = solve_core((plain * radial).sum(axis=0)[None]) * radial
        return (plain + pushed @ inverse).ravel()

    return solve


def _factorised(matrix: Array, sizes: Array) -> Solver:
    """Cholesky's method, with the least damping that it needs, relative to `sizes`.

    If the matrix is singular, the step is a long one along the null direction, to the first drop.
    """
    for damping in 10.0 ** np.arange(-14, 3, 2):
        factor = matrix.copy()
        factor.flat[:: len(factor) + 1] += damping * sizes
        if cholesky(factor):
            break
    return lambda rows: solve_cholesky(factor, rows)
