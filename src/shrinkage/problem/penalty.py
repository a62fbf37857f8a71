"""What the path driver and the certificate ask of a penalty α h(β).

Coefficients and gradients have shape (alphas, outputs, features). A gradient here is X'θ, the
negative gradient of the loss, so that at the optimum it is a subgradient of the penalty.
"""

from typing import Protocol, Self

from shrinkage.runtime.arrays import Array, Indices, Mask


class Penalty(Protocol):
    @property
    def rest(self) -> Array:
        """Each feature's coefficient under an infinite alpha."""

    @property
    def always(self) -> Indices:
        """Features that screening cannot leave out."""

    @property
    def unpenalised(self) -> Mask:
        """Features that cost nothing to move."""

    @property
    def selects(self) -> Mask:
        """Features that stay at rest until alpha falls below some positive value."""

    def restricted(self, features: Indices) -> Self:
        """The penalty on some features, which `closure` has given."""

    def closure(self, features: Indices) -> Indices:
        """These features and those that can only move with them, sorted."""

    def at_rest(self) -> Self:
        """The limit of an infinite alpha: every penalised feature is held at rest."""

    def entry(self, gradients: Array) -> Array:
        """The alpha below which each feature would leave its rest: shape (alphas, features)."""

    def value(self, coefs: Array) -> Array:
        """h(β) for each alpha."""

    def smooth_part(self, alphas: Array, coefs: Array) -> tuple[Mask, Array, Array]:
        """Where α h is differentiable, its gradient, and a diagonal that stands for its Hessian."""

    def gap(self, alphas: Array, coefs: Array, gradients: Array) -> tuple[Array, Array]:
        """The largest s ≤ 1 at which (αh)*(s g) is finite, and αh(β) + (αh)*(s g) − s g'β."""
