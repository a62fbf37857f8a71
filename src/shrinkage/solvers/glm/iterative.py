"""Newton steps that never form the Hessian, for when there are very many coefficients.

Conjugate gradients move the coefficients that are away from their kinks and bounds. Where there are
kinks or bounds, coordinate descent finds which those are.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from shrinkage.matrices.sparse import Sparse
from shrinkage.runtime.arrays import AnyArray, Array, Indices, as_slice, spread
from shrinkage.runtime.threads import stop_flag
from shrinkage.solvers.glm.descent import MOST_SWEEPS, descend
from shrinkage.solvers.glm.working_problem import Point, WorkingProblem

# The coefficients at a share of a step.
Step = Callable[[float], Array]


class IterativeSteps:
    def __init__(self, problem: WorkingProblem) -> None:
        self.problem, net = problem, problem.net
        self.bounded = np.isfinite(net.table[2:].take(problem.movable, axis=1)).any()
        self.crawled = False  # whether the last step was by descent that did not finish

    def is_smooth(self, alpha: float) -> bool:
        return not (self.bounded or (alpha > 0 and self.problem.kinked))

    def product_cost(self, alpha: float) -> float:
        """Of one iteration."""
        if self.is_smooth(alpha):
            return self.problem.pass_cost()
        panel = self.problem.panel
        # Descent is slow on dense columns, which tend to be correlated.
        return self.problem.loss.n_outputs * panel.n_cells * (10 if panel.dense else 2) + 1e5

    @cached_property
    def columns(self) -> tuple[AnyArray, AnyArray, AnyArray]:
        design, working = self.problem.loss.design, self.problem.working
        real = working[working < design.n_features]
        if isinstance(design.X, Sparse):
            block = design.X.values[:, real][as_slice(design.rows)]
        else:
            block = sp.csc_array(design.X.take(as_slice(design.rows), real))
        ones = sp.csc_array(np.ones((design.n_rows, working.size - real.size)))
        columns = sp.hstack([block, ones], format="csc")
        return columns.indptr.astype(np.uint64), columns.indices.astype(np.uint32), columns.data

    def step(
        self, alpha: float, point: Point, violation: Array, distance: float, most: int
    ) -> tuple[Step, int]:
        """A step, and its iterations. `distance` is the error over its goal."""
        problem, net, coef = self.problem, self.problem.net, point.coef
        # More accuracy is wasted far from the answer, and very near it.
        error = distance * problem.stopping.tol
        reduction = min(max(error**0.5 / 3, 1e-3, 0.3 / distance), 0.3)

        def solved(free: Indices) -> tuple[Array, int]:
            ridge = alpha * net.l2[free]
            # Damping keeps the step finite where more features are free than the rows determine.
            damping = 1e-6 * min(error, 1.0) * point.size**2 * problem.norms[free] ** 2
            hessian, ridge = problem.hessian(point, free), np.where(ridge > 0, ridge, damping)
            step, count = hessian.solve_iteratively(violation[free], ridge, reduction, most)
            return spread(step, free, coef.size), count

        if self.is_smooth(alpha):
            step, count = solved(problem.movable)
            return straight(coef, coef + step), count

        smooth = net.smooth_part(np.array([alpha]), coef[None, None])[0].ravel()
        if not (self.crawled and smooth.any()):
            end, centred = coef.copy(), problem.loss.design.centred
            count = descend(
                *self.columns, problem.loss.weights, point.curvature, net.table, alpha,
                smooth | (violation != 0), centred, point.gradient, reduction, stop_flag(), end,
            )  # fmt: skip
            self.crawled = count == MOST_SWEEPS
            return straight(coef, end), count

        self.crawled, (step, count) = False, solved(smooth.nonzero()[0])

        def along(share: float) -> Array:
            moved = coef + share * step
            moved[(alpha * net.l1 > 0) & (moved * coef < 0)] = 0.0
            return np.clip(moved, net.lower, net.upper)

        return along, count


def straight(start: Array, end: Array) -> Step:
    return lambda share: end if share == 1 else start + share * (end - start)
