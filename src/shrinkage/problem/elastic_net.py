"""h(β) = Σ l1_j |β_j| + l2_j β_j² / 2, on lower ≤ β ≤ upper.

Standardising and penalty factors are weights; an excluded feature or an offset has equal bounds.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shrinkage.runtime.arrays import Array, Indices, Mask


@dataclass(frozen=True, eq=False)
class ElasticNetPenalty:
    table: Array  # the rows l1, l2, lower and upper, as kernels take them

    @property
    def l1(self) -> Array:
        return self.table[0]

    @property
    def l2(self) -> Array:
        return self.table[1]

    @property
    def lower(self) -> Array:
        return self.table[2]

    @property
    def upper(self) -> Array:
        return self.table[3]

    @cached_property
    def bounded(self) -> bool:
        return not np.isinf(self.table[2:]).all()

    @cached_property
    def curved(self) -> bool:
        return bool(self.l2.any())

    @cached_property
    def movable(self) -> Mask:
        return self.lower < self.upper

    @cached_property
    def rest(self) -> Array:
        return np.minimum(np.maximum(self.lower, 0.0), self.upper)

    @cached_property
    def always(self) -> Indices:
        restless = (self.l1 == 0) & (self.lower < 0) & (self.upper > 0)
        return np.flatnonzero(restless | (self.rest != 0))

    @cached_property
    def unpenalised(self) -> Mask:
        return (self.l1 + self.l2 == 0) & self.movable

    @cached_property
    def selects(self) -> Mask:
        return (self.l1 > 0) & self.movable

    def is_interior(self, coefs: Array) -> Mask:
        """Whether each coefficient is strictly between its bounds, which an offset's is not."""
        return (self.lower < coefs) & (coefs < self.upper)

    def restricted(self, features: Indices) -> Self:
        if features.size == self.table.shape[1]:
            return self
        return type(self)(self.table.take(features, axis=1))

    def closure(self, features: Indices) -> Indices:
        return np.flatnonzero(np.bincount(features))

    def at_rest(self) -> Self:
        table = np.zeros_like(self.table)
        table[2:] = np.where(self.unpenalised, self.table[2:], self.rest)
        return type(self)(table)

    @cached_property
    def _per_slope(self) -> Array:
        return self.movable / np.maximum(self.l1 + self.l2 * np.abs(self.rest), 1e-150)

    @cached_property
    def _one_way(self) -> bool:
        return bool(((self.upper > self.rest) != (self.lower < self.rest)).any())

    def entry(self, gradients: Array) -> Array:
        if self._one_way:
            open_way = np.where(gradients > 0, self.upper > self.rest, self.lower < self.rest)
            gradients = gradients * open_way
        sizes = (
            np.abs(gradients[:, 0]) if gradients.shape[1] == 1 else np.abs(gradients).max(axis=1)
        )
        sizes *= self._per_slope
        return sizes

    def value(self, coefs: Array) -> Array:
        terms = np.abs(coefs) @ self.l1
        if self.curved:
            terms += coefs**2 @ self.l2 / 2
        return terms.sum(axis=1)

    def smooth_part(self, alphas: Array, coefs: Array) -> tuple[Mask, Array, Array]:
        alpha = alphas[:, None, None]
        kink, curvature = alpha * self.l1, alpha * self.l2
        smooth = (coefs != 0) | (kink == 0)
        if self.bounded:
            smooth &= self.is_interior(coefs)
        return smooth, kink * np.sign(coefs) + curvature * coefs, curvature

    def violation(self, alpha: float, coefs: Array, gradients: Array) -> Array:
        """By how much each gradient misses the subdifferential, and so which way it pulls."""
        kink = alpha * self.l1
        net = gradients - alpha * self.l2 * coefs if self.curved else gradients
        low, high = np.where(coefs > 0, kink, -kink), np.where(coefs < 0, -kink, kink)
        if self.bounded:
            low[coefs <= self.lower], high[coefs >= self.upper] = -np.inf, np.inf
        return net - np.minimum(np.maximum(net, low), high)

    def gap(self, alphas: Array, coefs: Array, gradients: Array) -> tuple[Array, Array]:
        if self.curved and not (self.bounded or self.l1.any()) and self.l2.all() and alphas.all():
            excess = gradients - alphas[:, None, None] * (self.l2 * coefs)
            excess *= excess
            return np.ones(alphas.size), (excess @ (0.5 / self.l2)).sum(axis=1) / alphas

        kink = alphas[:, None, None] * self.l1
        if not (self.bounded or self.curved):
            scale = np.fmin.reduce(kink / np.abs(gradients), axis=(1, 2), initial=1.0)
            terms = kink * np.abs(coefs) - scale[:, None, None] * gradients * coefs
            return scale, terms.sum(axis=(1, 2))

        curvature = alphas[:, None, None] * self.l2
        endless = (curvature == 0) & np.isinf(np.where(gradients > 0, self.upper, self.lower))
        scale = np.fmin.reduce(kink / np.abs(gradients), axis=(1, 2), initial=1.0, where=endless)
        dual = scale[:, None, None] * gradients
        # The conjugate is attained at `best`; in this form no two large numbers are subtracted.
        excess = dual - np.clip(dual, -kink, kink)
        best = np.where(endless | (excess == 0), 0.0, excess / curvature)
        if self.bounded:
            best = np.clip(best, self.lower, self.upper)
        terms = kink * (np.abs(coefs) - np.abs(best))
        terms += (coefs - best) * (curvature * (coefs + best) / 2 - dual)
        return scale, terms.sum(axis=(1, 2))
