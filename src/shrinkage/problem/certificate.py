"""The duality gap: a bound on how far an answer's objective is above the least possible.

It is computed from the coefficients alone, as a sum of non-negative terms. The plain dual point,
the rescaled residual, can reject an exact answer when the problem is badly scaled. Then the
residual is first corrected by one Newton step on the active features.
"""

from dataclasses import dataclass

import numpy as np

from shrinkage.problem.loss import DualPoint, Loss
from shrinkage.problem.penalty import Penalty
from shrinkage.runtime.arrays import EPS, Array, Indices, Mask, spread


@dataclass(frozen=True)
class Certificate:
    gaps: Array
    objectives: Array
    certified: Mask


def dual_point(loss: Loss, penalty: Penalty, support: Indices, coefs: Array) -> DualPoint:
    """The residual, made orthogonal to the unpenalised features, as feasibility demands."""
    point, local = loss.dual(support, coefs), penalty.restricted(support)
    if not local.unpenalised.any() or (point.losses < EPS * point.nulls).all():
        return point
    smooth, slopes, _ = local.smooth_part(np.zeros(len(coefs)), coefs)
    free = smooth.all(axis=0) & local.unpenalised
    return point.corrected(support, free, slopes, np.zeros(free.shape))


def certify(
    point: DualPoint, penalty: Penalty, alphas: Array, support: Indices, coefs: Array, tol: float
) -> Certificate:
    """Certify coefficients, given that no feature outside `support` would enter at `point`."""
    local = penalty.restricted(support)
    objectives = point.losses + alphas * local.value(coefs)
    allowed = np.maximum(tol * objectives, EPS * point.nulls)
    allowed[~np.isfinite(allowed)] = -1.0  # An objective that overflowed is never certified.
    # θ = 0 is always feasible, and its gap is at most the objective.
    gaps = np.fmin(_gaps(point, local, alphas, support, coefs, forgive=False), objectives)
    if (certified := gaps <= allowed).all():
        return Certificate(gaps, objectives, certified)
    gaps = np.fmin(gaps, _gaps(point, local, alphas, support, coefs))
    for i in np.flatnonzero(~(gaps <= allowed)):
        alpha, coef, p = alphas[i : i + 1], coefs[i : i + 1], penalty.rest.size
        smooth, slopes, curvature = local.smooth_part(alpha, coef)
        bend = np.broadcast_to(curvature, coef.shape)[0]
        corrected = point.take(np.array([i])).corrected(support, smooth[0], slopes, bend)
        gap = _gaps(corrected, penalty, alpha, np.arange(p), spread(coef, support, p))
        gaps[i] = np.fmin(gaps[i], gap[0])
    return Certificate(gaps, objectives, gaps <= allowed)


def certify_all(
    loss: Loss, penalty: Penalty, alphas: Array, coefs: Array, tol: float
) -> Certificate:
    """Certify any coefficients, given for every feature."""
    every = np.arange(loss.n_features)
    return certify(dual_point(loss, penalty, every, coefs), penalty, alphas, every, coefs, tol)


def _gaps(
    point: DualPoint,
    penalty: Penalty,
    alphas: Array,
    features: Indices,
    coefs: Array,
    forgive: bool = True,
) -> Array:
    gradients = point.gradients
    if features.size < gradients.shape[2]:
        gradients = gradients.take(features, axis=2)
    if forgive:
        # The gap is then exact for columns that differ from the given ones in their last bits.
        slopes, allowed = penalty.smooth_part(alphas, coefs)[1], point.round_off(features)
        gradients = np.clip(slopes, gradients - allowed, gradients + allowed)
    scale, gaps = penalty.gap(alphas, coefs, gradients)
    return np.maximum(gaps, 0.0) + point.gap(scale)
