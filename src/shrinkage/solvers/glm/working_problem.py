"""A generalised linear model on a working set. Its coordinates are flat: output × feature."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.group import GroupPenalty
from shrinkage.problem.hessian import Hessian
from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.runtime.jit import kernel
from shrinkage.solvers.glm import optimality
from shrinkage.solvers.solution import Stopping

GlmPenalty = ElasticNetPenalty | GroupPenalty
# A badly fitted row can lose all its curvature. It keeps enough to ask for no longer a step in η.
LONGEST_STEP = 1e4


@dataclass(frozen=True, eq=False)
class Point:
    coef: Array
    loss: float
    gradient: Array  # X'Wr, the way down
    residuals: Array
    curvature: Array
    size: float  # of the residuals


@dataclass(frozen=True, eq=False)
class Standing:
    """Of a point, at some alpha."""

    objective: float
    violation: Array  # by how much each gradient misses the subdifferential
    wanted: Mask  # where that is beyond its tolerance
    error: float  # the largest violation, in tolerances


@kernel
def _weigh(
    losses: Array, residuals: Array, bends: Array, weights: Array, first: int, out: Array
) -> tuple[float, float]:
    """Copy a band's residuals and curvature `out`, weigh the former in place, and sum the band."""
    loss = square = 0.0
    for k in range(len(losses)):
        kept, curvature = out[0, k, first:], out[1, k, first:]
        for i in range(losses.shape[1]):
            kept[i] = residual = residuals[k, i]
            weight = weights[np.uintp(first + i)]
            curvature[i] = max(bends[k, i], abs(residual) * (1 / LONGEST_STEP))
            residuals[k, i] = weight * residual
            loss, square = loss + weight * losses[k, i], square + weight * residual**2
    return loss, square


class WorkingProblem:
    def __init__(
        self, loss: Likelihood, penalty: GlmPenalty, working: Indices, stopping: Stopping
    ) -> None:
        self.loss, self.working, self.stopping = loss, working, stopping
        self.panel, k = loss.panel(working), loss.n_outputs
        local = penalty.restricted(working)
        separable = local.separable if isinstance(local, GroupPenalty) else local
        self.net = ElasticNetPenalty(np.hstack(k * [separable.table]))
        self.penalty: GlmPenalty = self.net
        # For each coordinate, its share of the slope at a kink.
        self.kinks = self.net.l1
        if isinstance(local, GroupPenalty):
            weights = np.tile(local.weights, k)
            labels = np.where(weights > 0, np.tile(local.labels, k), -1 - np.arange(weights.size))
            self.penalty = GroupPenalty(self.net, labels, weights)
            groups = self.penalty.groups
            # Less than in full, since the certificate cannot correct for a group's curvature.
            self.kinks = 0.3 * self.penalty.weights / np.sqrt(groups.sizes[groups.group])
        self.kinked, self.movable = bool(self.kinks.any()), self.net.movable.nonzero()[0]
        self._unbounded = (self.net.lower == -np.inf) & (self.net.upper == np.inf)
        self.norms = np.concatenate(k * [np.maximum(loss.norms[working], 1e-150)])

    @cached_property
    def columns(self) -> Array:
        """Each in a dense row."""
        return self.panel.times(np.eye(self.working.size))

    def evaluate(self, coef: Array) -> Point:
        loss, by_row, sums = self.loss, np.empty((2, *self.loss.y.shape)), []

        def respond(eta: Array, rows: slice) -> Array:
            losses, residuals, bends = loss.family.evaluate(eta, loss.y[:, rows])
            sums.append(_weigh(losses, residuals, bends, loss.weights, rows.start, by_row))
            return residuals

        gradient = self.panel.sweep(coef.reshape(loss.n_outputs, -1), respond).ravel()
        value, square = map(sum, zip(*sorted(sums), strict=True))  # Threads finish in any order.
        total = max(value + loss.constant, 0.0)
        if loss.n_outputs > 1:  # The curvature is probabilities, which must still sum to one.
            by_row[1] /= by_row[1].sum(axis=0)
        return Point(coef, total, gradient, by_row[0], by_row[1], square**0.5)

    def gradients(self, coefs: Array) -> Array:
        """At each row of `coefs`."""
        loss, m, k = self.loss, len(coefs), self.loss.n_outputs

        def respond(eta: Array, rows: slice) -> Array:
            residuals = loss.family.residual(eta.reshape(m, k, -1), loss.y[:, rows])
            residuals *= loss.weights[rows]
            return residuals.reshape(m * k, -1)

        return self.panel.sweep(coefs.reshape(m * k, -1), respond).reshape(m, -1)

    def hessian(self, point: Point, coordinates: Indices) -> Hessian:
        return self.loss.hessian(self.panel, point.curvature, coordinates)

    def symmetric(self, alpha: float) -> Mask:
        """Coordinates with no lasso part or bound, which may as well sum to zero over classes."""
        return self._unbounded & (self.net.l1 == 0) if alpha > 0 else self._unbounded

    def standing(self, alpha: float, point: Point) -> Standing:
        violation = np.empty(point.coef.size)
        cost = optimality.violations(self.net.table, alpha, point.coef, point.gradient, violation)
        if isinstance(self.penalty, GroupPenalty) and alpha > 0:
            cost = alpha * float(self.penalty.value(point.coef[None, None])[0])
            violation = _group_violation(self.penalty, alpha, point)
        ratios = np.abs(violation) / self.tolerances(alpha, point.size, point.loss)
        return Standing(point.loss + cost, violation, ratios > 1, float(ratios.max(initial=0.0)))

    def tolerances(self, alpha: float, size: float, loss: float = np.inf) -> Array:
        out, tol = np.empty(self.norms.size), self.stopping.tol
        optimality.tolerances(self.net.table, self.kinks, self.norms, alpha, tol, size, loss, out)
        return out

    def pass_cost(self, count: int = 1) -> float:
        """Roughly, in nanoseconds: the gradients at `count` points."""
        panel, vectors = self.panel, count * self.loss.n_outputs
        each = 0.3 + 0.12 * vectors if panel.dense else 1.5 + 0.2 * vectors
        return each * panel.n_cells + (15 + 5 * vectors) * panel.n_rows + 6e4

    def matrix_cost(self, size: float) -> float:
        """Likewise, a Hessian on this many coordinates and its factor."""
        panel, k = self.panel, self.loss.n_outputs
        share = min(size / k * min(k, 2) / panel.stored.size, 1.0)
        # The fullest columns of a sparse X tend to be the first to enter.
        cells = (share if panel.dense else share**0.25) * panel.n_cells
        each = 2 * cells + cells**2 / panel.n_rows * (1 / 80 if panel.dense else 1) + 3e4
        # The group solver finds eigenvectors, which cost many factorisations.
        factor = size**2 * (6 + size / 100) * (1 if self.penalty is self.net else 10)
        return max(k * (k - 1) // 2, 1) * each + factor


def _group_violation(penalty: GroupPenalty, alpha: float, point: Point) -> Array:
    coef, gradient = point.coef[None, None], point.gradient[None, None]
    smooth, slopes, _ = penalty.smooth_part(np.array([alpha]), coef)
    pull, groups = penalty.pull(gradient) * ~smooth, penalty.groups
    room = alpha * penalty.radii * (groups.norms(coef) == 0)
    beyond = groups.each(np.fmax(1 - room / groups.norms(pull), 0.0))
    return np.where(smooth, gradient - slopes, beyond * pull * penalty.units).ravel()
