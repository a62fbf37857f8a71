"""The relaxed lasso: a blend of the lasso with least squares on the features that it chose."""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.designs.data import Data
from shrinkage.designs.design import MAX_GRAM_ORDER, Design
from shrinkage.runtime.arrays import EPS, Array, Indices, Mask, row_dots, spread
from shrinkage.runtime.progress import steps
from shrinkage.selection.fits import Fits, join
from shrinkage.selection.least_squares import LeastSquaresModel, as_fits
from shrinkage.solvers.ridge.subsets import subset_solver
from shrinkage.solvers.solution import Solution, Solver

DAMPING = 1e-11


@dataclass(frozen=True, eq=False)
class RelaxedModel:
    lasso: LeastSquaresModel
    gamma: float  # the lasso's share of the blend
    by_moments = True

    def fit(self, data: Data, alphas: Array, start: Array | None = None) -> Fits:
        return self.blends(data, alphas, [self.gamma])[0]

    def blends(self, data: Data, alphas: Array, gammas: list[float]) -> list[Fits]:
        """The path at each gamma, all from one lasso and one refit."""
        shrunk = self.lasso.fit(data, alphas)
        if min(gammas) == 1:
            return [shrunk] * len(gammas)
        with steps(np.inf):
            free = _refit(self.lasso, data, shrunk)
        return [_blend(shrunk, free, gamma) for gamma in gammas]

    def grid(self, data: Data, count: int, eps: float) -> Array:
        return self.lasso.grid(data, count, eps)

    def degrees_of_freedom(self, data: Data, fits: Fits) -> Array:
        return self.lasso.degrees_of_freedom(data, fits)


def _blend(shrunk: Fits, free: Fits, gamma: float) -> Fits:
    if gamma == 1:
        return shrunk
    refitted = spread(
        free.values, np.searchsorted(shrunk.support, free.support), shrunk.support.size
    )
    return replace(
        shrunk,
        values=refitted + gamma * (shrunk.values - refitted),
        intercepts=free.intercepts + gamma * (shrunk.intercepts - free.intercepts),
    ).resting_on(free)


def _refit(lasso: LeastSquaresModel, data: Data, shrunk: Fits) -> Fits:
    """Least squares, within any bounds, on the features that are non-zero at each alpha."""
    design, support = lasso.design(data, shrunk.alphas.size), shrunk.support
    penalty, values = lasso.penalty(design).restricted(support), shrunk.values[:, 0]
    # At the very alpha where a feature enters, round-off must not decide that it is in.
    noise = 1e-11 * shrunk.alphas[:, None] * penalty.l1
    chosen = (np.abs(values) * design.diagonal[support] > noise) | (penalty.rest != 0)
    changes = np.append(True, (chosen[1:] != chosen[:-1]).any(axis=1))
    subsets, rows = chosen[changes], np.arange(changes.sum())

    parts, solved = [], np.zeros(rows.size, bool)
    if 0 < support.size <= MAX_GRAM_ORDER // 2:
        together = _solve_together(design, support, subsets, lasso.stopping.tol)
        inside = (penalty.lower <= together.coefs) & (together.coefs <= penalty.upper)
        solved = together.certified & inside.all(axis=(1, 2))
        if solved.any():
            alphas = np.zeros(solved.sum())
            parts.append(as_fits(design, np.zeros(1, np.intp), alphas, together.take(solved)))
    parts += [_solve_alone(lasso, data, support[subset]) for subset in subsets[~solved]]
    positions = np.argsort(np.concatenate([rows[solved], rows[~solved]]))
    free = join(parts, axis=0).take(positions[changes.cumsum() - 1])
    kept = np.isin(free.support, support)
    return replace(free, support=free.support[kept], values=free.values[..., kept])


def _solve_together(design: Design, support: Indices, subsets: Mask, tol: float) -> Solution:
    """The gap of least squares is g'H⁻¹g / 2, at the gradient g that the answer leaves.

    Damping lets dependent columns through. It also hides part of the gap of a subset that is only
    nearly singular, so what shows must be far below the tolerance.
    """
    squares, count = design.diagonal[support], len(subsets)
    scales = np.sqrt(np.where(squares > 0, squares, 1.0))  # A column can be constant in one fold.
    gram = design.gram(support, support) / scales / scales[:, None]
    gram.flat[:: support.size + 1] += DAMPING
    solve = subset_solver(gram, subsets)
    coefs = solve(np.tile(design.cross[0, support] / scales, (count, 1))) / scales
    gradients, squares = design.residual(support, coefs, np.zeros(count, np.intp))
    gradients = gradients[:, support] / scales
    correction = solve(gradients)
    coefs, gaps = coefs + correction / scales, np.abs(row_dots(gradients, correction)) / 2
    certified = gaps <= np.maximum(1e-6 * tol * squares, EPS * design.y_square[0]) / 2
    n_iters, solvers = np.ones(count, np.intp), Solver.CHOLESKY.repeat(count)
    return Solution(support, coefs[:, None], gaps, squares / 2, certified, n_iters, solvers)


def _solve_alone(lasso: LeastSquaresModel, data: Data, features: Indices) -> Fits:
    """For a subset that is ill-conditioned, very large, or held by a bound."""
    allowed = np.zeros(data.n_features, bool)
    allowed[features] = True
    return replace(lasso, options=lasso.options.only(allowed)).fit(data, np.zeros(1))
