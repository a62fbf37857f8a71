"""Ridge and least squares: a linear system for each alpha, solved on the cheaper side of X."""

from dataclasses import dataclass

import numpy as np

from shrinkage.designs.design import MAX_GRAM_ORDER, Design
from shrinkage.designs.normal_equations import NormalEquations
from shrinkage.designs.root import precise
from shrinkage.designs.row_design import RowDesign
from shrinkage.matrices.dense import Dense
from shrinkage.matrices.matrix import Matrix
from shrinkage.problem.certificate import certify, dual_point
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.least_squares import LeastSquares
from shrinkage.runtime.arrays import Array, Indices, as_slice, chunks, spread
from shrinkage.runtime.progress import advance
from shrinkage.solvers.rescue import lost_in_round_off
from shrinkage.solvers.ridge.orthogonal import solve_by_qr
from shrinkage.solvers.ridge.pencil import FEW_ALPHAS, column_pencils, row_pencil
from shrinkage.solvers.solution import Solution, Solver, assemble, improved


def is_linear(penalty: ElasticNetPenalty, alphas: Array) -> bool:
    """Whether the solution is a linear function of y: no kinks, and no bounds but exclusions."""
    if penalty.l1.any() and alphas.any():
        return False
    return not penalty.bounded or bool(
        (np.isinf(penalty.table[2:]).all(axis=0) | ~penalty.table[2:].any(axis=0)).all()
    )


def ridge_path(
    design: Design, targets: Indices, penalty: ElasticNetPenalty, alphas: Array, tol: float
) -> Solution:
    """A solution with one row for each alpha and target, the target changing fastest."""
    features, p = np.flatnonzero(penalty.movable), design.n_features
    weights, every = penalty.l2[features], np.arange(p)
    row_alphas, row_targets = alphas.repeat(targets.size), np.tile(targets, alphas.size)

    def certified(model: Design, rows: Indices, found: _Found) -> Solution:
        pieces = []
        for part in chunks(rows.size, max(2**21 // p, 1)):
            own, loss = row_alphas[rows[part]], LeastSquares(model, row_targets[rows[part], None])
            full = spread(found.coefs[part, None], features, p)
            if found.duals is None:
                point = dual_point(loss, penalty, every, full)
            else:  # β = P⁻¹Z'a, so Z'θ is known at θ = αa without another product.
                gradients = full * penalty.l2
                gradients *= own[:, None, None]
                point = loss.dual_at(full, own[:, None] * found.duals[part], gradients)
            proof, n_iters = (
                certify(point, penalty, own, every, full, tol),
                np.ones(own.size, np.intp),
            )
            piece = Solution.of(
                features, found.coefs[part, None], proof, n_iters, found.solver.repeat(own.size)
            )
            pieces.append((np.arange(part.start, part.stop), piece))
        return assemble(rows.size, pieces)

    found = _solve(design, targets, features, weights, alphas)
    if (failed := ~np.isfinite(found.coefs).all(axis=1)).any():
        found.coefs[failed], found.duals = 0.0, None
    solution = certified(design, np.arange(row_alphas.size), found)
    # The normal equations lose κ digits; QR loses √κ, or κ × the relative residual if that is more.
    # Unpenalised coefficients are compared with other software's, so they switch to QR sooner.
    close_fit = solution.objectives < 1e-3 * design.y_square[row_targets]
    lost = lost_in_round_off(design, row_targets[:, None], solution)
    max_conditions = np.where(close_fit, 1e5, np.where(row_alphas == 0, 1e6, 1e9))
    again = failed | lost | ~solution.certified | (found.conditions > max_conditions)
    if again.any() and (root := precise(design)) is not None:
        rows = np.flatnonzero(again)
        solution.gaps[lost] = np.inf
        redone = solve_by_qr(root, features, weights, row_alphas[rows], row_targets[rows])
        solution = improved(solution, rows, certified(root, rows, _Found(redone, Solver.QR)))
    advance(1.0)
    return solution


@dataclass
class _Found:
    """Coefficients with a row for each alpha and target, and what their method knows besides."""

    coefs: Array
    solver: Solver
    conditions: Array | float = 0.0  # of the equations that gave them
    duals: Array | None = None


def _solve(
    design: Design, targets: Indices, features: Indices, weights: Array, alphas: Array
) -> _Found:
    coefs, conditions = np.zeros((alphas.size, targets.size, features.size)), np.zeros(alphas.size)
    flat = coefs.reshape(alphas.size * targets.size, -1)
    if not features.size:
        return _Found(flat, Solver.CLOSED_FORM)
    if (iterated := _by_iteration(design, targets, features, weights, alphas)) is not None:
        return _Found(iterated, Solver.CONJUGATE_GRADIENTS)
    if (rows := row_pencil(design, features, weights)) is not None:
        duals = rows.duals(alphas, targets)
        flat = rows.coefs(duals, np.tile(targets, alphas.size))[:, as_slice(features)]
        return _Found(flat, Solver.DUAL_DECOMPOSITION, duals=None if rows.loose.size else duals)
    cross = design.cross[targets][:, as_slice(features)]
    if alphas.size > FEW_ALPHAS or "columns" in design.memo:
        for band, pencil in column_pencils(design, features, weights, alphas):
            coefs[band] = pencil.coefs(alphas[band], cross)
        return _Found(flat, Solver.PRIMAL_DECOMPOSITION)
    for i, alpha in enumerate(alphas):
        factor = design.factor(features, alpha * weights)
        coefs[i], conditions[i] = factor.solve(cross), factor.condition
    return _Found(flat, Solver.CHOLESKY, conditions.repeat(targets.size))


def _by_iteration(
    design: Design, targets: Indices, features: Indices, weights: Array, alphas: Array
) -> Array | None:
    """Conjugate gradients, if X is too large to factorise or they turn out to cost less."""
    if not isinstance(design, RowDesign):
        return None
    must = suits_iteration(design)
    if not must and (isinstance(design.X, Dense) or design.memo):
        return None
    every_alpha, every_target = alphas.repeat(targets.size), np.tile(targets, alphas.size)
    coefs = np.empty((every_alpha.size, features.size))
    for unpenalised in False, True:
        kind = np.flatnonzero((every_alpha * weights.sum() == 0) == unpenalised)
        for rows in (kind[part] for part in chunks(kind.size, 8)):  # One pass serves eight.
            curvature = 0 * weights if unpenalised else np.outer(every_alpha[rows], weights)
            equations = NormalEquations(design, design.weights, features, curvature, unpenalised)
            cross = design.cross[every_target[rows]].take(features, axis=1)
            share = np.inf if must else rows.size / len(coefs)
            if (solved := equations.solve(cross, 1e-13, share)) is None:
                return None
            coefs[rows] = solved
    return coefs


def get_max_decomposed_order(X: Matrix) -> int:
    return 2 * MAX_GRAM_ORDER if isinstance(X, Dense) else MAX_GRAM_ORDER


def suits_iteration(design: Design) -> bool:
    """Whether conjugate gradients are cheaper than a matrix as large as the smaller side."""
    # Leave-one-out has decomposed X already if there is a pencil.
    if not isinstance(design, RowDesign) or design.memo.keys() & {"rows", "columns"}:
        return False
    side = min(design.n_rows, design.n_features)
    is_very_sparse = not isinstance(design.X, Dense) and side**3 > 1e5 * design.X.n_stored
    return side > get_max_decomposed_order(design.X) or (side > 3000 and is_very_sparse)
