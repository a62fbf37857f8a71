"""A generalised linear model, as a function from weighted rows to fits."""

from dataclasses import dataclass

import numpy as np

from shrinkage.designs.data import Data
from shrinkage.designs.rows import Rows
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.families import Family
from shrinkage.problem.group import GroupPenalty
from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import Array, Mask, spread
from shrinkage.selection.degrees_of_freedom import compute_ridge_degrees_of_freedom
from shrinkage.selection.fits import Fits
from shrinkage.selection.groups import GroupModel
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.model import geometric_grid
from shrinkage.selection.separation import mark_separation
from shrinkage.solvers.glm.choice import glm_path
from shrinkage.solvers.glm.newton import Newton
from shrinkage.solvers.glm.working_problem import GlmPenalty, WorkingProblem
from shrinkage.solvers.solution import Solution, Solver, in_any_order

# The linear predictor of an outcome that never occurs: a probability below round-off.
NEVER = -37.0


@dataclass(frozen=True, eq=False)
class GeneralisedModel:
    family: Family
    base: LeastSquaresModel  # the same penalty and settings on squared errors
    on_sums: bool = False  # whether alpha weighs the penalty against the summed loss, as 1 / C does
    # The most that one alpha's degrees of freedom may cost, in passes over X.
    max_trace_cost: float = np.inf
    by_moments = False

    def _get_alpha_unit(self, loss: Likelihood) -> float:
        """Return the user's alpha divided by the solver's."""
        return loss.design.total_weight if self.on_sums else 1.0

    def _problem(self, rows: Rows, seen: Mask) -> tuple[Likelihood, ElasticNetPenalty, Array]:
        """The loss and penalty with the intercept as a last feature, and a first guess."""
        design = rows.row_design(self.base.fit_intercept)
        loss = Likelihood(design, rows.y[seen], self.family)
        reach = np.inf if self.base.fit_intercept else 0.0
        table = self.base.options.penalty(design.variance, design.diagonal == 0).table
        penalty = ElasticNetPenalty(np.column_stack([table, [0.0, 0.0, -reach, reach]]))
        guess = np.zeros((loss.n_outputs, 1)) + penalty.rest
        guess[:, -1] = loss.level - penalty.rest[:-1] @ design.offsets
        return loss, penalty, guess

    def _grouped(self, net: ElasticNetPenalty) -> GlmPenalty:
        """The penalty, with the norms of any groups in the place of its lasso part."""
        if not isinstance(self.base, GroupModel) or not net.l1.any():
            return net
        real = self.base.grouped(ElasticNetPenalty(net.table[:, :-1]))
        table = np.column_stack([real.separable.table, net.table[:, -1]])
        labels = np.append(real.labels, real.labels.max() + 1)
        return GroupPenalty(ElasticNetPenalty(table), labels, np.append(real.weights, 0.0))

    def _null(
        self, loss: Likelihood, penalty: ElasticNetPenalty, guess: Array, exactly: bool = False
    ) -> Array:
        """The coefficients under an infinite alpha."""
        if not (penalty.unpenalised[:-1].any() or penalty.rest.any()):
            return guess
        working = np.flatnonzero(penalty.unpenalised | guess.any(axis=0))
        newton = Newton()
        newton.focus(WorkingProblem(loss, penalty.at_rest(), working, self.base.stopping))
        coef = newton.minimise(0.0, guess[:, working].ravel(), loosely=not exactly)[0].coef
        return spread(coef.reshape(loss.n_outputs, -1), working, loss.n_features)

    def _seen(self, rows: Rows) -> tuple[Mask, Array]:
        """Which outputs have a finite intercept, and what stands for the others' infinite one."""
        used = rows.y[:, rows.used]
        low, high = self.family.link(used.max(axis=1)), self.family.link(used.min(axis=1))
        seen = ((low > -np.inf) & (high < np.inf)) | (not self.base.fit_intercept)
        seen &= np.count_nonzero(seen) >= min(seen.size, 2)
        return seen, np.where(low > -np.inf, -NEVER, NEVER)

    def fit(self, data: Data, alphas: Array, start: Array | None = None) -> Fits:
        assert isinstance(data, Rows)
        m, p = alphas.size, data.n_features
        seen, limits = self._seen(data)
        if not seen.any():  # A fold with one class, or with no events: the intercept says it all.
            rest = np.clip(np.zeros(p), self.base.options.lower, self.base.options.upper)
            values, zeros = np.tile(rest, (m, seen.size, 1)), np.zeros((m, 1))
            proof = (
                zeros,
                zeros,
                zeros == 0,
                np.ones((m, 1), np.intp),
                np.full((m, 1), Solver.CLOSED_FORM),
            )
            return Fits(p, np.arange(p), alphas, values, np.tile(limits, (m, 1)), *proof)

        loss, penalty, guess = self._problem(data, seen)
        if start is None or not np.isfinite(start).all():
            guess = self._null(loss, penalty, guess)
        else:
            guess = self._warm(loss, penalty, guess, start[seen])
        unit = self._get_alpha_unit(loss)
        grouped, stopping = self._grouped(penalty), self.base.stopping
        solution = in_any_order(
            lambda falling: glm_path(loss, grouped, falling, stopping, guess), alphas / unit
        )
        return _as_fits(
            loss, penalty, alphas, seen, mark_separation(loss, penalty, alphas, solution)
        )

    def _warm(
        self, loss: Likelihood, penalty: ElasticNetPenalty, guess: Array, start: Array
    ) -> Array:
        """Earlier coefficients, unless they fit these rows worse than none."""
        warm = np.clip(np.column_stack([start, guess[:, -1]]), penalty.lower, penalty.upper)
        warm[:, -1] -= (warm - guess)[:, :-1] @ loss.design.offsets
        used = np.flatnonzero(warm.any(axis=0))
        better = loss.dual(used, warm[None][..., used]).losses[0] < loss.null
        return warm if better else self._null(loss, penalty, guess)

    def grid(self, data: Data, count: int, eps: float) -> Array:
        assert isinstance(data, Rows)
        seen = self._seen(data)[0]
        if not seen.any():
            return geometric_grid(0.0, count, eps)
        loss, penalty, guess = self._problem(data, seen)
        unit = self._get_alpha_unit(loss)
        null = self._null(loss, penalty, guess, exactly=True)
        used = np.flatnonzero(null.any(axis=0))
        point = loss.dual(used, null[None][..., used])
        if penalty.selects.any() or not penalty.curved:
            top = (
                self._grouped(penalty)
                .entry(point.gradients)
                .max(initial=0.0, where=penalty.selects)
            )
            return geometric_grid(unit * float(top), count, eps)
        # Ridge starts to matter where its curvature meets the data's.
        curvature = self.family.diagonal(point.curvature[0]).mean(axis=0) @ loss.weights
        curved = penalty.l2[:-1] > 0
        sizes = curvature * loss.design.diagonal[curved] / penalty.l2[:-1][curved]
        if not sizes.any():
            return geometric_grid(0.0, count, eps)
        top = 100 * sizes.sum()
        return geometric_grid(unit * top, count, eps * sizes[sizes > 0].min() / top)

    def degrees_of_freedom(self, data: Data, fits: Fits) -> Array:
        assert isinstance(data, Rows)
        seen, traces = self._seen(data)[0], np.zeros(fits.intercepts.shape)
        if not seen.any():
            return traces
        design = data.row_design(self.base.fit_intercept)
        penalty = self.base.penalty(design)
        if self.base.options.l1_ratio > 0:
            return fits.count_active(penalty)
        loss, values = Likelihood(design, data.y[seen], self.family), fits.values[:, seen]
        intercepts = fits.intercepts[:, seen] + values @ design.X.shift[fits.support]
        traces[:, seen] = compute_ridge_degrees_of_freedom(
            loss,
            penalty.l2,
            fits.alphas / self._get_alpha_unit(loss),
            np.append(fits.support, data.n_features),
            np.dstack([values, intercepts]),
            penalty.is_interior(fits.coefs[:, seen]),
            self.max_trace_cost,
        )
        return traces


def _as_fits(
    loss: Likelihood, penalty: ElasticNetPenalty, alphas: Array, seen: Mask, solution: Solution
) -> Fits:
    p = loss.n_features - 1
    real = solution.support < p
    support, found = solution.support[real], solution.coefs[..., real]
    levels = solution.coefs[..., ~real].sum(axis=2) - found @ loss.design.X.shift[support]
    if seen.size > 1:  # Adding to every class's coefficient changes nothing, so they sum to zero.
        loose = (alphas[:, None] == 0) | penalty.unpenalised[support]
        loose &= np.isinf(penalty.table[2:, support]).all(axis=0)
        found -= (loose * found.mean(axis=1))[:, None]
        levels -= levels.mean(axis=1, keepdims=True)
    values, intercepts = found, levels
    if not seen.all():  # An unseen class follows the mean of the others, far below the likeliest.
        values = found.mean(axis=1, keepdims=True).repeat(seen.size, axis=1)
        intercepts = np.full((alphas.size, seen.size), NEVER)
        values[:, seen], intercepts[:, seen] = found, levels
    return Fits(
        p, support, alphas, values, intercepts, solution.gaps[:, None],
        solution.objectives[:, None], solution.certified[:, None], solution.n_iters[:, None],
        solution.solvers[:, None],
    )  # fmt: skip
