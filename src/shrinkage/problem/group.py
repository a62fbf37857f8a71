"""h(β) = Σ_g ‖d_g ∘ β_g‖ plus an elastic net, where a group's norm runs over all the outputs.

Bounds are signs only, or fix an offset. A feature with d = 0 is unpenalised, and a group by itself.
Within a group, l2 / d² is the same for every feature.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import ALL, Array, Indices, Mask, Selection, row_dots


class Partition:
    """Features in groups. Group g has members[edges[g] : edges[g + 1]]."""

    def __init__(self, labels: Indices) -> None:
        self.members = labels.argsort(kind="stable")
        ordered, starts = labels[self.members], np.ones(labels.size + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
        self.edges = starts.nonzero()[0]
        self.sizes, self.leaders = self.edges[1:] - self.edges[:-1], self.members[self.edges[:-1]]
        self.order: Selection = self.members if np.count_nonzero(ordered - labels) else ALL
        self.group = np.empty(labels.size, np.intp)
        self.group[self.order] = np.arange(self.sizes.size).repeat(self.sizes)

    def dots(self, first: Array, second: Array) -> Array:
        """From (..., outputs, features) to an inner product for each group."""
        terms = np.einsum("...kj,...kj->...j", first, second)[..., self.order]
        if self.sizes.size == self.group.size:
            return terms
        return np.add.reduceat(terms, self.edges[:-1], axis=-1)

    def norms(self, values: Array) -> Array:
        return np.sqrt(self.dots(values, values))

    def each(self, by_group: Array) -> Array:
        """A value for each group, shaped to broadcast against coefficients."""
        return by_group.take(self.group, axis=-1)[..., None, :]


@dataclass(frozen=True, eq=False)
class GroupPenalty:
    separable: ElasticNetPenalty
    labels: Indices
    weights: Array  # d

    @cached_property
    def groups(self) -> Partition:
        return Partition(self.labels)

    @cached_property
    def units(self) -> Array:
        """What to multiply coefficients by, so that the groups' norms are plain ones."""
        return np.where(self.weights > 0, self.weights, 1.0)

    @cached_property
    def radii(self) -> Array:
        """1 for a group that has a norm, and 0 for an unpenalised feature."""
        return np.sign(self.weights[self.groups.leaders])

    @cached_property
    def sparse_within(self) -> bool:
        return bool(np.count_nonzero(self.separable.l1))

    @property
    def rest(self) -> Array:
        return self.separable.rest

    @cached_property
    def always(self) -> Indices:
        return np.flatnonzero(self.unpenalised)

    @cached_property
    def unpenalised(self) -> Mask:
        return (self.weights == 0) & self.separable.movable

    @cached_property
    def selects(self) -> Mask:
        return (self.weights > 0) & self.separable.movable

    def restricted(self, features: Indices) -> Self:
        if features.size == self.labels.size:
            return self
        separable = self.separable.restricted(features)
        return type(self)(separable, self.labels[features], self.weights[features])

    def closure(self, features: Indices) -> Indices:
        touched = np.zeros(self.radii.size, bool)
        touched[self.groups.group[features]] = True
        return np.flatnonzero(touched[self.groups.group])

    def at_rest(self) -> Self:
        return type(self)(
            self.separable.at_rest(), np.arange(self.labels.size), np.zeros_like(self.weights)
        )

    def normalised(self) -> tuple[Indices, Self]:
        """The features that can move, and the penalty on their coefficients times `units`.

        Each group's features are side by side, and the groups go from the smallest to the largest.
        """
        movable = np.flatnonzero(self.separable.movable)
        group = self.groups.group[movable]
        labels = np.bincount(group)[group] * self.labels.size + group
        ranks = np.argsort(labels, kind="stable")
        order = movable[ranks]
        table, units = self.separable.table.take(order, axis=1), self.units[order]
        table[:2] /= units, units**2
        signs = np.sign(self.weights[order])
        return order, type(self)(ElasticNetPenalty(table), labels[ranks], signs)

    def pull(self, gradients: Array, alphas: Array | None = None) -> Array:
        """What bounds, and the lasso part at `alphas`, leave of gradients to move zeros."""
        net = self.separable
        if alphas is not None and self.sparse_within:
            kink = alphas[:, None, None] * net.l1
            gradients = gradients - np.clip(gradients, -kink, kink)
        if net.bounded:
            gradients = np.clip(gradients, net.lower - net.rest, net.upper - net.rest)
        return gradients / self.units

    def _thresholds(self, gradients: Array) -> Array:
        """For each group, the α at which the norm of its pull is α."""
        pull = self.pull(gradients)
        if not self.sparse_within:
            return self.groups.norms(pull) / np.maximum(self.radii, 1e-150)
        # The norm is convex and decreasing in α, so Newton's method rises to the root.
        pull, rates = np.abs(pull), self.separable.l1 / self.units
        alphas = np.zeros((len(pull), self.radii.size))
        for _ in range(100):
            left = np.maximum(pull - self.groups.each(alphas) * rates, 0.0)
            norms = self.groups.norms(left)
            slopes = self.groups.dots(left, rates[None]) / np.maximum(norms, 1e-300) + self.radii
            steps = (norms - alphas * self.radii) / np.maximum(slopes, 1e-150)
            alphas += np.where((self.radii > 0) | (alphas == 0), steps, 0.0)
            if not (steps * self.radii > 1e-9 * alphas).any():
                break
        return alphas

    def entry(self, gradients: Array) -> Array:
        return self._thresholds(gradients).take(self.groups.group, axis=1)

    def value(self, coefs: Array) -> Array:
        norms = self.groups.norms(coefs * self.weights).sum(axis=1)
        separable = self.sparse_within or self.separable.curved
        return norms + self.separable.value(coefs) if separable else norms

    def smooth_part(self, alphas: Array, coefs: Array) -> tuple[Mask, Array, Array]:
        smooth, slopes, curvature = self.separable.smooth_part(alphas, coefs)
        scaled, alpha = coefs * self.weights, alphas[:, None, None]
        norms = self.groups.each(self.groups.norms(scaled))
        slopes += alpha * self.weights * (scaled / np.maximum(norms, 1e-300))
        return smooth & ((norms > 0) | (alpha * self.weights == 0)), slopes, curvature

    def gap(self, alphas: Array, coefs: Array, gradients: Array) -> tuple[Array, Array]:
        alpha, conjugate, thresholds = alphas[:, None], 0.0, self._thresholds(gradients)
        if not self.separable.curved:
            scale = np.fmin.reduce(alpha / thresholds, axis=1, initial=1.0)
        else:
            ridge = alpha * (self.separable.l2 / self.units**2)[self.groups.leaders]
            scale = np.fmin.reduce(alpha / thresholds, axis=1, initial=1.0, where=ridge == 0)
            pull = self.groups.norms(self.pull(scale[:, None, None] * gradients, alphas))
            excess = np.maximum(pull - alpha * self.radii, 0.0)
            conjugate = (excess**2 / (2 * ridge)).sum(axis=1, where=ridge > 0)
        paired = row_dots(gradients, coefs - self.rest).sum(axis=1)
        return scale, alphas * self.value(coefs) + conjugate - scale * paired
