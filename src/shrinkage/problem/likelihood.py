"""The weighted mean half deviance, and its dual points.

The intercept is one more feature, after the last, that is never penalised.

For θ = r − H u with every |u| ≤ 1/2, the loss's part of the duality gap is at most u'Hu, for any
`Family`. It is convex in θ and equals the loss at θ = 0, which bounds it along the way to zero.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from shrinkage.designs.design import MAX_GRAM_ORDER, factorise
from shrinkage.designs.root import factorise_columns
from shrinkage.designs.row_design import RowDesign
from shrinkage.matrices.panel import BAND_ROWS, Panel, is_worth_a_copy
from shrinkage.matrices.sparse import Sparse
from shrinkage.problem.families import Family
from shrinkage.problem.hessian import Hessian
from shrinkage.runtime.arrays import EPS, Array, Indices, Mask, as_slice, spread


class Likelihood:
    """Vectors over rows have only the rows of positive weight."""

    def __init__(self, design: RowDesign, y: Array, family: Family) -> None:
        self.design, self.family = design, family
        rows = as_slice(design.rows)
        self.y, self.weights = np.ascontiguousarray(y[:, rows]), design.weights[rows]
        self.n_outputs, self.n_features = len(y), design.n_features + 1
        self.norms = np.concatenate([design.norms, [1.0]])
        self.constant = float(family.constant(self.y).sum(axis=0) @ self.weights)
        # The best linear predictor that is the same for every row, and its loss.
        level = family.link(mean := self.y @ self.weights)
        self.level = np.where(np.isfinite(level) & design.centred, level, 0.0)
        losses, _, self.null_curvature = family.evaluate(self.level[:, None], mean[:, None])
        self.null = max(float(losses.sum()) + self.constant, 0.0)
        self._panel: Panel | None = None
        # X'θ for every feature, at the coefficients that were checked last.
        self.checked = np.empty((0, self.n_outputs, self.n_features))

    @cached_property
    def whole(self) -> Panel:
        return Panel(self.design.X, self.design.rows, np.arange(self.n_features))

    def panel(self, features: Indices) -> Panel:
        panel = self._panel and self._panel.showing(features)
        if panel is None and not is_worth_a_copy(self.design.X, self.weights.size, features):
            panel = self.whole.showing(features)
        self._panel = panel or Panel(self.design.X, self.design.rows, features)
        return self._panel

    def coordinates(self, features: Indices) -> Indices:
        """A number for each output and each of these features."""
        return (self.n_features * np.arange(self.n_outputs)[:, None] + features).ravel()

    def hessian(self, panel: Panel, curvature: Array, coordinates: Indices) -> Hessian:
        return Hessian(panel, self.weights, self.family, curvature, coordinates)

    def correlate(self, weighted: Callable[[slice], Array], count: int) -> Array:
        """X'v for every feature and `count` vectors, given a band of rows at a time."""
        design, n = self.design, self.weights.size
        if "whole" in self.__dict__ or (n > self.n_features and isinstance(design.X, Sparse)):
            return self.whole.total(lambda band: band.correlate(weighted(band.rows)), count)
        vectors = spread(weighted(slice(n)), design.rows, design.weights.size)
        return np.column_stack([design.X.correlate(vectors), vectors.sum(axis=1)])

    def dual(self, support: Indices, coefs: Array) -> LikelihoodPoint:
        m, k, size = coefs.shape
        residuals, curvature = np.empty((2, m, k, self.weights.size))

        def evaluate(eta: Array, rows: slice) -> Array:
            losses, residual, bend = self.family.evaluate(eta.reshape(m, k, -1), self.y[:, rows])
            residuals[..., rows], curvature[..., rows] = residual, bend
            parts = losses, residual, bend, residual**2
            return np.array([part @ self.weights[rows] for part in parts]).swapaxes(0, 1)

        sums = self.panel(support).visit(coefs.reshape(m * k, size), evaluate)
        return LikelihoodPoint(self, residuals, curvature, sums, None, np.zeros(m))


@dataclass(eq=False)
class LikelihoodPoint:
    loss: Likelihood
    residuals: Array
    curvature: Array
    sums: Array  # (alphas, 4, outputs): the mean loss, residual, curvature and squared residual
    change: Array | None  # u, perhaps with one column that stands for every row
    distance: Array  # the loss's part of the gap

    @cached_property
    def losses(self) -> Array:
        return np.maximum(self.sums[:, 0].sum(axis=1) + self.loss.constant, 0.0)

    @property
    def nulls(self) -> Array:
        return np.full(len(self.sums), self.loss.null)

    @cached_property
    def gradients(self) -> Array:
        loss, (m, k, _) = self.loss, self.residuals.shape

        def weighted(rows: slice) -> Array:
            theta, change = self.residuals[..., rows], self.change
            if change is not None:
                change = change if change.shape[2] == 1 else change[..., rows]
                theta = theta - loss.family.bend(self.curvature[..., rows], change)
            return (theta * loss.weights[rows]).reshape(m * k, -1)

        loss.checked = loss.correlate(weighted, m * k).reshape(m, k, -1)
        if self.change is not None:  # Forgiven here, which spares the certificate a second try.
            levels = loss.checked[..., -1:]
            levels *= np.abs(levels) > self.round_off(np.array([-1]))
        return loss.checked

    def round_off(self, features: Indices) -> Array:
        """A sum's errors add up within a band of rows, whose terms can be alike, but not beyond."""
        n = self.loss.weights.size
        error = (4 + n**0.5 + min(n, BAND_ROWS) / 4) * EPS * np.sqrt(self.sums[:, 3].sum(axis=1))
        error[~np.isfinite(error)] = 0.0  # Residuals that overflow must not excuse any gradient.
        return error[:, None, None] * self.loss.norms[features]

    def gap(self, scale: Array) -> Array:
        return scale * self.distance + (1 - scale) * self.losses

    def take(self, rows: Indices) -> Self:
        row = as_slice(rows)
        change = None if self.change is None else self.change[row]
        parts = self.residuals[row], self.curvature[row], self.sums[row], change, self.distance[row]
        point = type(self)(self.loss, *parts)
        if "gradients" in self.__dict__:
            point.gradients = self.gradients[row]
        return point

    def corrected(self, features: Indices, free: Mask, slopes: Array, curvature: Array) -> Self:
        used = free.any(axis=0)
        if not used.any():
            return self
        if features[used][0] == self.loss.n_features - 1:
            return self._levelled()
        panel = self.loss.panel(features[used])
        allowed = np.broadcast_to(self.round_off(features), slopes.shape)[:, free] / 2
        change, distance = np.empty(self.residuals.shape), np.empty(self.distance.shape)
        for i, goal in enumerate(slopes[:, free]):
            hessian = self.loss.hessian(panel, self.curvature[i], np.flatnonzero(free[:, used]))
            change[i], distance[i] = _correct(
                hessian, self.residuals[i], goal, curvature[free], allowed[i]
            )
        return replace(self, change=change, distance=distance)

    def _levelled(self) -> Self:
        """The correction for the intercepts alone, at every alpha at once."""
        excess, totals = self.sums[:, 1], self.sums[:, 2]
        if self.loss.n_outputs == 1:
            shift = excess / totals
        else:  # Σ w (diag(p) − pp'), made regular along the shift that changes nothing.
            hessians = totals[:, None] * (np.eye(totals.shape[1]) + totals[..., None])
            hessians -= (self.curvature * self.loss.weights) @ self.curvature.mT
            shift = (np.linalg.pinv(hessians, hermitian=True) @ excess[..., None])[..., 0]
        small = np.abs(shift).max(axis=1) <= 0.5
        distance = np.where(small, np.abs(shift * excess).sum(axis=1), np.inf)
        return replace(self, change=shift[..., None], distance=distance)


def _correct(
    hessian: Hessian, residuals: Array, goal: Array, ridge: Array, allowed: Array
) -> tuple[Array, float]:
    """The u that makes X'θ, on the Hessian's coordinates, the penalty's gradient; and u'Hu."""
    theta, change, solvers = residuals, np.zeros(residuals.shape), _solvers(hessian, ridge)
    bend = partial(hessian.family.bend, hessian.curvature)
    shifts = hessian.shifts()  # No θ has a gradient along these.
    while True:
        gradient = hessian.panel.correlate(theta * hessian.weights).ravel()[hessian.coordinates]
        excess = shifts.removed(gradient - goal)
        if (np.abs(excess) <= allowed).all() or (solve := next(solvers, None)) is None:
            break
        step = shifts.removed(solve(excess))
        change += hessian.panel.times(hessian.unfolded(step))
        # Where there is next to no curvature u may be long, and cutting it short changes little.
        # Classes are measured from the likely ones, so that those are not cut.
        change = np.clip(bend(change) / np.maximum(hessian.curvature, 1e-300), -0.5, 0.5)
        theta = residuals - bend(change)
        goal = goal + ridge * step
    return change, abs(float(((residuals - theta) * change).sum(axis=0) @ hessian.weights))


def _solvers(hessian: Hessian, ridge: Array) -> Iterator[Callable[[Array], Array]]:
    """Ways to solve with H + diag(ridge), to be tried in turn on the error that is left."""
    if ridge.size > 100:  # The error is small already, so a few products may finish it.
        most = ridge.size // (25 if hessian.panel.dense else 5)
        yield lambda excess: hessian.solve_iteratively(excess, ridge, 1e-5, most)[0]
    if ridge.size > min(MAX_GRAM_ORDER // 2, 3 * hessian.curvature.size):
        most = 100 + 5 * ridge.size
        yield from 2 * [lambda excess: hessian.solve_iteratively(excess, ridge, 1e-8, most)[0]]
        if ridge.size > 1000:
            return
    shifts = hessian.shifts()
    factor = factorise(shifts.stiffened(hessian.matrix()) + np.diag(ridge))
    yield from 2 * [lambda excess: factor.solve(excess[None])[0]]
    if factor.condition > 1e10 and (root := hessian.root()) is not None:
        root = shifts.stiffened_root(root[:, :-1])
        precise = factorise_columns(np.vstack([root, np.diag(np.sqrt(ridge))]))
        yield from 3 * [lambda excess: precise.solve(excess[None])[0]]
        # Those steps are long, and leave round-off in the directions that the first factor keeps.
        yield from 2 * [lambda excess: factor.solve(excess[None])[0]]
