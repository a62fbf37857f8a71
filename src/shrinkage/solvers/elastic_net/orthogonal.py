"""The elastic net by QR, for problems too ill-conditioned for a Gram matrix.

One feature enters or leaves at a time, and each step is a correction computed from the residual,
so it is slow but as accurate as the data allows. It starts from the fast solver's answer.
"""

import numpy as np

from shrinkage.designs.design import Factor
from shrinkage.designs.root import RootDesign
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import EPS, Array, Indices
from shrinkage.runtime.threads import checkpoint


def solve_by_qr(
    design: RootDesign, target: int, penalty: ElasticNetPenalty, alpha: float, start: Array
) -> Array:
    coef, kink, curvature = start.copy(), alpha * penalty.l1, alpha * penalty.l2
    sides = np.sign(coef)
    smooth = np.flatnonzero(penalty.smooth_part(np.array([alpha]), coef[None, None])[0])
    active = smooth[design.factor(smooth, curvature[smooth]).kept] if smooth.size else smooth
    barred, settled = np.zeros(coef.size, bool), False
    for _ in range(200 + 20 * min(design.X.shape)):
        checkpoint()
        support = np.flatnonzero(coef)
        (pull,), (square,) = design.residual(support, coef[None, support], np.array([target]))
        step = np.zeros(active.size)
        if active.size:
            factor = _factor(design, active, curvature[active])
            # A step along a null direction is all but endless, and refining it would be noise.
            for _ in range(2 if factor.condition < np.inf else 1):
                slopes = (kink * sides + curvature * coef)[active] + curvature[active] * step
                change = factor.solve((pull[active] - slopes)[None])
                # Without pivoting, a singular factor can go unnoticed. Refinement then diverges.
                if (
                    step.any()
                    and np.abs(change[0]) @ factor.scales > np.abs(step) @ factor.scales / 2
                ):
                    break
                pull = pull + design.residual(active, change, None)[0][0]
                step += change[0]

        now, signed = coef[active], kink[active] > 0
        ends = np.where(signed & ((now + step) * sides[active] < 0), 0.0, now + step)
        ends = np.clip(ends, penalty.lower[active], penalty.upper[active])
        shares = np.where(ends != now + step, (ends - now) / step, 2.0)
        if shares.min(initial=2.0) <= 1:
            blocker = int(shares.argmin())
            coef[active] = np.clip(now + shares[blocker] * step, *penalty.table[2:, active])
            coef[active[blocker]] = ends[blocker]
            barred &= shares[blocker] == 0
            barred[active[blocker]] = shares[blocker] == 0 and blocker == active.size - 1
            active = np.delete(active, blocker)
            continue

        coef[active] += step
        net = penalty.violation(alpha, coef, pull)
        excess = np.abs(net) - 1e-12 * kink - 4 * EPS * design.norms * np.sqrt(square)
        excess[active] = excess[barred | (design.norms == 0)] = 0.0
        if excess.max() <= 0:
            if settled:
                break
            settled = True  # Once more from a fresh residual, for the round-off of a long step.
            continue
        entering = int(np.argmax(excess / np.maximum(design.norms, 1e-300)))
        sides[entering] = np.sign(coef[entering] or net[entering])
        active = np.append(active, entering)
    return coef


def _factor(design: RootDesign, active: Indices, curvature: Array) -> Factor:
    """QR in the order of entry. A dependent column gets a tiny pivot, which leads to a swap."""
    columns = design.stacked(active, curvature)
    scales = np.linalg.norm(columns, axis=0)
    triangle = np.zeros((active.size, active.size))
    triangle[: len(columns)] = np.linalg.qr(columns / scales, mode="r")
    weak = np.flatnonzero(np.abs(triangle.diagonal()) < 1e-14)
    triangle[weak, weak] = 1e-14
    return Factor(np.arange(active.size), scales, triangle, np.inf if weak.size else 1.0)
