"""Following a path of alphas for any loss and penalty, a working set of features at a time.

Features that look likely to enter over the next few alphas join the working set, and a method
solves that small problem. One product with X then checks every other feature at all those alphas
together; only the alphas at which one would enter are solved again.
"""

from collections.abc import Callable

import numpy as np

from shrinkage.problem.certificate import certify, dual_point
from shrinkage.problem.loss import Loss
from shrinkage.problem.penalty import Penalty
from shrinkage.runtime.arrays import Array, Indices, Mask, spread
from shrinkage.runtime.progress import advance
from shrinkage.runtime.threads import checkpoint
from shrinkage.solvers.solution import Method, Solution, assemble

BATCH = 8
# A batch ends once alpha has fallen by this factor, and no step is longer.
REACH = 0.4
NONE = np.empty(0, np.intp)


def follow_path(
    loss: Loss,
    penalty: Penalty,
    alphas: Array,
    method: Method,
    tol: float,
    start: Array | None = None,
    unscreened: bool = False,
    margin: Callable[[], float] = lambda: 0.9,
) -> Solution:
    """Solve at decreasing `alphas`, from `start` (outputs × features) or else from rest.

    `unscreened` suits problems so small that screening would cost more than it saves. A feature
    joins the working set when its gradient is expected within the factor `margin()` of entering,
    and the smaller that is, the faster the set may grow.
    """
    p = loss.n_features
    coef = np.zeros((loss.n_outputs, p)) + penalty.rest if start is None else start
    every = np.arange(p)
    if unscreened and p <= 32:
        advance(1.0)
        return Solution.judged(loss, penalty, alphas, tol, *method.solve(every, alphas, coef))

    moved = np.flatnonzero(coef.any(axis=0))
    screen = _Screen(penalty, loss.dual(moved, coef[None][..., moved]).gradients)
    stops, rows = _with_waypoints(alphas, screen.alpha)
    pending, pieces = np.arange(stops.size), []
    while pending.size:
        checkpoint()
        near = stops[pending[:BATCH]] >= REACH * min(stops[pending[0]], screen.alpha or np.inf)
        batch = pending if unscreened else pending[: max(np.count_nonzero(near), 1)]
        working = every if unscreened else screen.working_set(coef, stops[batch[-1]], margin())
        if working.size == p:
            batch = pending[: max(batch.size, BATCH)]
        coefs, n_iters, solvers = method.solve(working, stops[batch], coef)
        coef = spread(coefs[-1], working, p)
        point = dual_point(loss, penalty, working, coefs)
        complete = screen.check(point.gradients, stops[batch], working, coefs)

        wanted = rows[batch] >= 0
        if (done := np.flatnonzero(complete & wanted)).size:
            proof = certify(
                point.take(done), penalty, stops[batch[done]], working, coefs[done], tol
            )
            pieces.append(
                (
                    rows[batch[done]],
                    Solution.of(working, coefs[done], proof, n_iters[done], solvers[done]),
                )
            )
            advance(done.size / alphas.size)
        again = ~complete & wanted
        again[-1] |= screen.overwhelmed and not complete[-1]
        pending = np.concatenate([batch[again], pending[batch.size :]])
    return assemble(alphas.size, pieces)


def _with_waypoints(alphas: Array, top: float) -> tuple[Array, Indices]:
    """The alphas with short steps between them, and each one's row in the result, or −1."""
    stops, rows, floor = [], [], 1e-7 * top
    for row, alpha in enumerate(alphas.tolist()):
        while (top := 1.25 * REACH * top) > max(1.2 * alpha, floor):
            stops.append(top)
            rows.append(-1)
        top = min(alpha, top / (1.25 * REACH))
        stops.append(alpha)
        rows.append(row)
    return np.array(stops), np.array(rows)


class _Screen:
    """Guesses which features are about to enter, and remembers those that it missed."""

    def __init__(self, penalty: Penalty, gradients: Array) -> None:
        self.penalty = penalty
        self.gradients = gradients
        self.trend: Array | None = None
        self.alpha = float(penalty.entry(gradients)[0].max(initial=0.0, where=penalty.selects))
        self.missed = NONE
        self.overwhelmed, self.failures, self.margin = False, 0, 1.0

    def working_set(self, coef: Array, alpha: float, margin: float) -> Indices:
        self.margin, expected = margin, self.gradients
        if self.trend is not None and alpha < self.alpha:
            expected = expected + (alpha - self.alpha) * self.trend
        entry = self.penalty.entry(expected)[0]
        held = np.concatenate([np.flatnonzero(coef.any(axis=0)), self.penalty.always, self.missed])
        entry[held] = 0.0
        return self.penalty.closure(
            np.concatenate([held, self._strongest(entry, margin * alpha, held.size)])
        )

    def check(self, gradients: Array, alphas: Array, working: Indices, coefs: Array) -> Mask:
        """For each alpha, whether every feature outside the working set is right to stay out."""
        last = gradients[-1:]
        before, earlier = (
            (gradients[-4:][:1], alphas[-4:][0])
            if alphas.size > 1
            else (self.gradients, self.alpha)
        )
        if earlier > 1.01 * alphas[-1]:
            self.trend = (last - before) / (alphas[-1] - earlier)
        self.gradients, self.alpha = last, float(alphas[-1])

        complete, self.missed = np.ones(alphas.size, bool), NONE
        if working.size < gradients.shape[2]:
            entry = self.penalty.entry(gradients)
            entry[:, working] = 0.0
            complete = ~(entry.max(axis=1) > alphas)
            if not complete.all():
                excess = (entry[~complete] - alphas[~complete, None]).max(axis=0)
                # After a few failures the working set only grows, so the path must end.
                kept = working if self.failures > 3 else working[coefs.any(axis=(0, 1))]
                entering = self._strongest(excess, 0.0, kept.size)
                self.overwhelmed = entering.size > working.size // 4
                self.missed = np.concatenate([kept, entering])
        self.failures = 0 if complete.all() else self.failures + 1
        return complete

    def _strongest(self, scores: Array, threshold: float, size: int) -> Indices:
        """Features scoring above the threshold, but only so many as suit a set of `size`."""
        above, most = np.flatnonzero(scores > threshold), 100 + int(10 * (1 - self.margin) * size)
        if above.size > most:
            above = above[np.argpartition(scores[above], -most)[-most:]]
        return above
