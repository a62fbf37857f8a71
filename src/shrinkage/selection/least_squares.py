"""Least squares with an elastic-net or Tikhonov penalty, each target fitted by itself."""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.designs.augmented import AugmentedDesign
from shrinkage.designs.data import Data
from shrinkage.designs.design import Design
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.least_squares import LeastSquares
from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.progress import steps
from shrinkage.runtime.threads import parallel_map
from shrinkage.selection.fits import Fits, join
from shrinkage.selection.model import PenaltyOptions, geometric_grid
from shrinkage.solvers.ridge import spectrum
from shrinkage.solvers.ridge.path import is_linear, ridge_path
from shrinkage.solvers.solution import Solution, Stopping, in_any_order


@dataclass(frozen=True, eq=False)
class LeastSquaresModel:
    options: PenaltyOptions
    fit_intercept: bool
    stopping: Stopping
    on_sums: bool = False  # alpha weighs the penalty against Σ w r², as ridge's does
    tikhonov: Array | None = None
    targets: Indices | None = None  # all of them, if None
    by_moments = True

    def design(self, data: Data, n_alphas: int = 100) -> Design:
        # A lasso at a few alphas seldom needs much of the Gram matrix.
        few = self.options.l1_ratio > 0 and n_alphas < 10
        return data.design(self.fit_intercept, 0.0 if few else 1.0)

    def penalty(self, design: Design) -> ElasticNetPenalty:
        idle = design.diagonal == 0
        if self.tikhonov is not None:
            idle &= ~self.tikhonov.any(axis=0)
        return self.options.penalty(design.variance, idle)

    def unit(self, design: Design) -> float:
        """The user's alpha, and twice the user's objective for ridge, over the solver's."""
        return design.total_weight if self.on_sums else 1.0

    def quadratic(self, design: Design) -> tuple[Indices, Array]:
        """The features that ridge may move, and their weights or else Γ."""
        penalty = self.penalty(design)
        features = np.flatnonzero(penalty.movable)
        if self.tikhonov is None:
            return features, penalty.l2[features]
        return features, self.tikhonov * self.options.scales(design.variance)

    def fit(self, data: Data, alphas: Array, start: Array | None = None) -> Fits:
        design = self.design(data, alphas.size)
        penalty, unit = self.penalty(design), self.unit(design)
        targets = np.arange(data.n_targets) if self.targets is None else self.targets
        if self.tikhonov is None:
            fits = self._solve(design, targets, penalty, alphas / unit, start)
        else:
            gamma = self.quadratic(design)[1]
            square = gamma.T @ gamma

            def at(alpha: float) -> Fits:
                stacked = AugmentedDesign(design, np.sqrt(alpha) * gamma, alpha * square)
                return self._solve(stacked, targets, penalty, np.zeros(1), start)

            with steps(alphas.size):
                fits = join(parallel_map(at, alphas / unit), axis=0)
        if not self.on_sums:
            return fits
        size = 2 * unit
        return replace(
            fits, alphas=alphas, gaps=size * fits.gaps, objectives=size * fits.objectives
        )

    def _solve(
        self,
        design: Design,
        targets: Indices,
        penalty: ElasticNetPenalty,
        alphas: Array,
        start: Array | None,
    ) -> Fits:
        if is_linear(penalty, alphas):
            # If every alpha is zero, take the shortest of the least-squares fits.
            if penalty.l1.any():
                penalty = replace(self.options, l1_ratio=0.0).penalty(
                    design.variance, ~penalty.movable
                )
            solution = ridge_path(design, targets, penalty, alphas, self.stopping.tol)
            return as_fits(design, targets, alphas, solution)

        # Imported here so that ridge and least squares never load the compiler.
        from shrinkage.solvers.elastic_net.path import elastic_net_path, side_by_side

        def solve(target: int) -> Fits:
            warm = (
                None
                if start is None
                else np.clip(start[target, None], penalty.lower, penalty.upper)
            )
            solution = in_any_order(
                lambda falling: elastic_net_path(
                    design, target, penalty, falling, self.stopping, warm
                ),
                alphas,
            )
            return as_fits(design, np.array([target]), alphas, solution)

        if targets.size == 1:
            return solve(int(targets[0]))
        if (together := side_by_side(design, targets, penalty, alphas, self.stopping)) is not None:
            return as_fits(design, targets, alphas, together)
        # Short solves are mostly Python, for which threads would only queue.
        short = design.whole_gram is not None and design.n_features * alphas.size < 500
        with steps(targets.size):
            return join(list((map if short else parallel_map)(solve, targets.tolist())), axis=1)

    def grid(self, data: Data, count: int, eps: float) -> Array:
        design = self.design(data, count)
        if self.options.l1_ratio == 0:
            features, weights = self.quadratic(design)
            if weights.ndim == 2:
                weights = (weights**2).sum(axis=0)[features]
            low, high = spectrum.eigenvalue_range(design, features, weights)
            # Γ'Γ's diagonal understates how weakly it can penalise some directions.
            high *= 1e3 if self.tikhonov is None else 1e6
            return geometric_grid(high * self.unit(design), count, 1e-4 * low / high)

        penalty, targets = self.penalty(design), np.arange(data.n_targets)
        gradients = design.cross[:, None]
        if penalty.unpenalised.any() or penalty.rest.any():
            with steps(np.inf):
                null = self._solve(design, targets, penalty.at_rest(), np.zeros(1), None)
            loss = LeastSquares(design, targets[:, None])
            gradients = loss.dual(null.support, null.values[0][:, None]).gradients
        top = penalty.entry(gradients).max(initial=0.0, where=penalty.selects)
        return geometric_grid(float(top), count, eps)

    def degrees_of_freedom(self, data: Data, fits: Fits) -> Array:
        design = self.design(data, fits.alphas.size)
        penalty = self.penalty(design)
        if self.options.l1_ratio > 0:
            return fits.count_active(penalty)
        alphas, (features, weights) = fits.alphas / self.unit(design), self.quadratic(design)
        if np.isinf(penalty.table[2:, features]).all():
            traces = spectrum.degrees_of_freedom(design, features, weights, alphas)
            return np.repeat(traces[:, None], fits.values.shape[1], axis=1)
        interior, traces = penalty.is_interior(fits.coefs), np.empty(fits.intercepts.shape)
        for row, output in np.ndindex(traces.shape):
            free = np.flatnonzero(interior[row, output])
            local = penalty.l2[free] if self.tikhonov is None else weights
            traces[row, output] = spectrum.degrees_of_freedom(design, free, local, alphas[[row]])[0]
        return traces


def as_fits(design: Design, targets: Indices, alphas: Array, solution: Solution) -> Fits:
    """Add intercepts to a solution whose rows run over the alphas, and within them any targets."""
    m, support = alphas.size, solution.support
    values = solution.coefs.reshape(m, targets.size, support.size)
    intercepts = design.y_centre[targets] - values @ design.centre[support]
    proofs: list[AnyArray] = [
        part.reshape(m, -1)
        for part in (
            solution.gaps,
            solution.objectives,
            solution.certified,
            solution.n_iters,
            solution.solvers,
        )
    ]
    return Fits(design.n_features, support, alphas, values, intercepts, *proofs)
