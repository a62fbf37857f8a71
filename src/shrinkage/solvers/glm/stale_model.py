"""The quadratic model with the Hessian G of an earlier point, accelerated by Anderson's method."""

from enum import IntEnum

import numpy as np

from shrinkage.problem.group import GroupPenalty
from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.solvers.anderson import extrapolate
from shrinkage.solvers.glm import minimisers
from shrinkage.solvers.glm.working_problem import Point, WorkingProblem

MEMORY = 10
# That method factorises afresh for each coordinate that enters or leaves.
MOST_BY_QR = 1000


class Precision(IntEnum):
    SINGLE, DOUBLE, QR = range(3)

    def next(self) -> Precision:
        return Precision(min(self + 1, Precision.QR))


class StaleModel:
    """Only the coordinates `inside` move. A model by QR holds its gradient, so it serves `once`."""

    def __init__(
        self,
        problem: WorkingProblem,
        alpha: float,
        origin: Point,
        inside: Indices,
        precision: Precision,
    ) -> None:
        hessian, cost = problem.hessian(origin, inside), problem.matrix_cost(inside.size)
        rough = precision == Precision.SINGLE and cost > 1e6
        self.origin, self.inside, self.alpha = origin, inside, alpha
        self.precision = Precision.SINGLE if rough else max(precision, Precision.DOUBLE)
        self.units, net = 1 / problem.norms[inside], problem.net.restricted(inside)
        self.smooth = not (alpha * problem.kinked or net.bounded)

        self.shifts = hessian.shifts(problem.symmetric(alpha)[inside])
        self.gram = gram = self.shifts.stiffened(hessian.matrix(rough))
        if rough:
            gram.flat[:: inside.size + 1] *= 1 + 1e-6
        by_qr = precision == Precision.QR and (self.smooth or inside.size <= MOST_BY_QR)
        if (root := hessian.root(origin.residuals) if by_qr else None) is not None:
            root = self.shifts.stiffened_root(root)

        if isinstance(problem.penalty, GroupPenalty) and alpha > 0:
            penalty = problem.penalty.restricted(inside)
            self.minimiser = minimisers.by_groups(gram, root, penalty, problem.stopping.tol)
        elif root is not None:
            self.minimiser = minimisers.by_qr(root, net)
        elif self.smooth:
            self.minimiser = minimisers.by_factor(gram, alpha * net.l2)
        else:
            self.minimiser = minimisers.by_pivoting(gram, net, origin.coef[inside])

        each_step = problem.pass_cost() + (1 if self.smooth else 6) * inside.size**2
        self.cost = cost / each_step
        self.age, self.worn, self.once = 0, False, root is not None
        # Rings of the latest points, with their gradients, and of what the model missed there.
        self.points, self.misses = (
            np.empty((MEMORY, 2 * inside.size)),
            np.empty((MEMORY, inside.size)),
        )
        self.dots, self.count = np.empty((MEMORY, MEMORY)), 0

    def covers(self, alpha: float, wanted: Mask) -> bool:
        inside = np.count_nonzero(wanted[self.inside]) == np.count_nonzero(wanted)
        return inside and not self.once and (alpha == self.alpha or not (self.smooth or alpha == 0))

    def forget(self) -> None:
        self.count = 0

    def step(self, alpha: float, point: Point) -> tuple[Array, bool]:
        """The next coefficients, and whether the step was from `point` and not from a mixture."""
        start, gradient = point.coef[self.inside], point.gradient[self.inside]
        if (count := self.count) > 1:
            start, gradient = mixed = np.empty((2, start.size))
            newest, unseen = (count - 1) % MEMORY, 2 if count == 2 else 1
            extrapolate(
                self.points[:count], self.misses[:count], self.dots, newest, unseen, mixed.ravel()
            )
        coef, start = point.coef.copy(), self.shifts.removed(start)
        coef[self.inside] = end = self.shifts.removed(self.minimiser(alpha, start, gradient))
        self.expected = gradient - self.gram @ (end - start)
        return coef, count < 2

    def record(self, point: Point, whole: bool, rate: float, distance: float) -> None:
        """Note where a step led, the factor by which it cut the error, and the error left."""
        self.age += 1
        remaining = np.log(max(distance, 1e-9)) / -np.log(min(max(rate, 1e-9), 0.9))
        overdue = self.age >= 0.7 * self.cost and remaining > self.cost + 2
        # The residuals' size stands for the curvature.
        outgrown = not 0.7 * self.origin.size < point.size < 1.4 * self.origin.size
        self.worn = outgrown or overdue or not whole
        gradient, slot = point.gradient[self.inside], self.count % MEMORY
        self.points[slot] = np.concatenate([point.coef[self.inside], gradient])
        self.misses[slot], self.count = (gradient - self.expected) * self.units, self.count + 1
