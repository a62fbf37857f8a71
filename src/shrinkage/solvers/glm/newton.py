"""Proximal Newton with a line search, at one alpha at a time. It converges from any start.

Steps come from a factorised Hessian, which is kept until its age costs more than a new one would,
or from iterations that never form it, for as long as those are the cheaper.
"""

import numpy as np

from shrinkage.runtime.arrays import EPS, Array, Indices, Mask
from shrinkage.runtime.threads import checkpoint
from shrinkage.solvers.glm.head_start import head_start, suits_head_start
from shrinkage.solvers.glm.iterative import IterativeSteps, Step, straight
from shrinkage.solvers.glm.stale_model import MOST_BY_QR, Precision, StaleModel
from shrinkage.solvers.glm.working_problem import Point, Standing, WorkingProblem
from shrinkage.solvers.solution import Solver

MOST_STEPS = 1000
# Steps without progress, after which only round-off is taken to be left.
PATIENCE = 30
# Steps that fail to halve the error, after which Hessians become more precise.
CRAWL = 20
MOST_COORDINATES = 6000


class Newton:
    def __init__(self, precision: Precision = Precision.SINGLE) -> None:
        self.precision = precision  # raised whenever it proves too little for a Hessian
        self.iterating = False
        self.iterations = 4  # that the last step by iteration took

    def focus(self, problem: WorkingProblem) -> None:
        self.problem, self.iterative = problem, IterativeSteps(problem)
        self.model: StaleModel | None = None
        self.point: Point | None = None

    def minimise(self, alpha: float, start: Array, loosely: bool) -> tuple[Point, int]:
        problem, point, count = self.problem, self.point, 0
        self.solver = Solver.PROXIMAL_NEWTON  # that took the last step
        if suits_head_start(problem) and self.precision < Precision.QR:
            start, count = head_start(problem, alpha, start, loosely)
            self.solver = Solver.DENSE_NEWTON
        if point is None or not np.array_equal(point.coef, start):
            point = problem.evaluate(start)
        if self.model is not None:
            self.model.forget()
        now, stalls = problem.standing(alpha, point), 0
        goal = max(0.1 / max(problem.stopping.tol, EPS), 1.0) if loosely else 1.0
        most, patience = problem.stopping.max_iter or MOST_STEPS, count + PATIENCE
        best_error, best_objective, halved = now.error, now.objective, count
        while now.error > goal and count < min(most, patience) and stalls < 3:
            checkpoint()
            step, descends = self._step(alpha, point, now, now.error / goal)
            self.solver = Solver.ITERATIVE_NEWTON if self.iterating else Solver.PROXIMAL_NEWTON
            noise, count = self._noise(point, now), count + 1
            for halvings in range(60 if descends else 1):
                trial = problem.evaluate(step(0.5**halvings))
                new = problem.standing(alpha, trial)
                if (gain := now.objective - new.objective) >= -noise:
                    break
            else:
                stalls += self._distrust(point, descends)
                continue
            rate = new.error / now.error
            if rate > 0.9 and gain < max(noise, 1e-11 * now.objective * halvings):
                stalls += self._distrust(point, descends)
            elif self.model is not None:
                self.model.record(trial, halvings == 0, rate, new.error / goal)
            point, now = trial, new
            if now.error < best_error / 2:
                best_error, halved, patience = now.error, count, count + PATIENCE
            elif count - halved >= CRAWL:
                self.precision, self.model, halved = self.precision.next(), None, count
            if now.objective < best_objective * (1 - 1e-7):
                best_objective, patience = now.objective, count + PATIENCE
        self.point = point
        return point, count

    def _noise(self, point: Point, standing: Standing) -> float:
        """In the objective. Large coefficients that cancel leave their round-off in η."""
        reach = point.size * float(np.abs(point.coef) @ self.problem.norms)
        return EPS * (16 * (standing.objective + abs(self.problem.loss.constant)) + reach)

    def _distrust(self, point: Point, descends: bool) -> bool:
        """React to a step that failed. Returns whether there was nothing better to try."""
        model = self.model
        if model is None:
            return True
        if not descends:
            model.forget()
            return False
        self.model = None
        if model.origin is not point:
            return False
        before, self.precision = self.precision, max(self.precision, model.precision.next())
        return self.precision == before

    def _step(
        self, alpha: float, point: Point, standing: Standing, distance: float
    ) -> tuple[Step, bool]:
        """The next step, and whether some share of it must lower the objective."""
        model = self.model
        if model is None or model.worn or not model.covers(alpha, standing.wanted):
            inside = self._coordinates(alpha, point, standing.wanted)
            budget = self._iterations_worth(alpha, inside.size)
            self.iterating = budget > self.iterations
            if self.iterating:
                self.model = None
                step, self.iterations = self.iterative.step(
                    alpha, point, standing.violation, distance, int(budget) + 1
                )
                return step, True
            model = self.model = StaleModel(self.problem, alpha, point, inside, self.precision)
        coef, plain = model.step(alpha, point)
        return straight(point.coef, coef), plain

    def _iterations_worth(self, alpha: float, size: int) -> float:
        """As many as cost less than a Hessian on this many coordinates."""
        problem = self.problem
        if problem.penalty is not problem.net:
            return 0.0
        if self.precision == Precision.QR and size <= MOST_BY_QR:
            return 0.0
        budget = problem.matrix_cost(size) / self.iterative.product_cost(alpha) / 2 - 4
        return max(budget, self.iterations + MOST_STEPS) if size > MOST_COORDINATES else budget

    def _coordinates(self, alpha: float, point: Point, wanted: Mask) -> Indices:
        """Those for a new Hessian: all that may move, unless the likely ones cost much less."""
        problem, movable = self.problem, self.problem.net.movable
        cost = problem.matrix_cost(problem.movable.size)
        if cost < 3 * problem.pass_cost() or not (alpha > 0 and problem.kinked):
            return problem.movable
        active = (point.coef != 0) | (problem.kinks == 0)
        urges = np.abs(problem.standing(0.8 * alpha, point).violation) / problem.norms * ~active
        # On wide data, far more coordinates are pulled than can enter.
        most = max(100 + int(active.sum()) // 2, point.curvature.size // 4)
        least = np.partition(urges, -most)[-most] if urges.size > most else 0.0
        likely = active | ((urges >= least) & (urges > 0))
        if not (likely & wanted).any():
            likely |= wanted
        inside = problem.penalty.closure(np.flatnonzero(likely & movable))
        saves = 1.5 * problem.matrix_cost(inside.size) < cost
        return inside[movable[inside]] if saves else problem.movable
