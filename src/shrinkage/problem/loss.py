"""What the path driver and the certificate ask of a loss."""

from typing import Protocol, Self

from shrinkage.runtime.arrays import Array, Indices, Mask


class DualPoint(Protocol):
    """A dual vector θ for each of several coefficient vectors. It begins as their residuals."""

    @property
    def losses(self) -> Array:
        """The loss of each coefficient vector."""

    @property
    def nulls(self) -> Array:
        """The loss of the model with no features."""

    @property
    def gradients(self) -> Array:
        """X'θ, of shape (alphas, outputs, features)."""

    def round_off(self, features: Indices) -> Array:
        """A bound on the error of those gradients, that broadcasts against them."""

    def gap(self, scale: Array) -> Array:
        """The loss's part of the duality gap at `scale` × θ."""

    def take(self, rows: Indices) -> Self:
        """The points of some of the coefficient vectors, in increasing order."""

    def corrected(self, features: Indices, free: Mask, slopes: Array, curvature: Array) -> Self:
        """The residual after a Newton step, whose gradient equals the penalty's where `free`.

        `free` and `curvature` have shape (outputs, features); `slopes` is like the gradients.
        """


class Loss(Protocol):
    n_outputs: int
    n_features: int

    def dual(self, support: Indices, coefs: Array) -> DualPoint:
        """The residuals of coefficients of shape (alphas, outputs, support)."""
