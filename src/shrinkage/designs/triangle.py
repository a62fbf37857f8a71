"""QR factors that merge as moments do, for ill-conditioned rows that cannot all be held."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shrinkage.designs.design import factorise
from shrinkage.designs.moments import Moments
from shrinkage.designs.root import stacked_triangle
from shrinkage.designs.rows import Rows, weighted_triangle
from shrinkage.runtime.arrays import Array

# Up to this condition number, a Cholesky factor of the moments is about as accurate as QR.
WELL_CONDITIONED = 1e4


@dataclass(frozen=True)
class Triangle:
    """R of √w [1, X − origin, y − origin]. Called, it serves as `Moments.root`."""

    origin: Array
    factor: Array

    def about(self, origin: Array) -> Array:
        """A new origin adds multiples of the column of ones, so only the first row changes."""
        factor = self.factor.copy()
        factor[0, 1:] += factor[0, 0] * (self.origin - origin)
        return factor

    def __call__(self, centred: bool) -> Array:
        root = self.factor[1:] if centred else self.about(np.zeros(self.origin.size))
        return root[:, 1:] / abs(self.factor[0, 0])


def triangle_of(rows: Rows) -> Triangle:
    moments = rows.moments()
    return triangle_from_moments(moments) or Triangle(
        moments.mean, weighted_triangle(rows.X, rows.y, rows.weights, moments.mean, True)
    )


def triangle_from_moments(moments: Moments, limit: float = WELL_CONDITIONED) -> Triangle | None:
    """None if the moments have a condition number above `limit`."""
    cholesky = factorise(moments.covariance)
    if cholesky.condition > limit:
        return None
    factor = np.eye(moments.mean.size + 1)
    factor[1:, 1:] = np.triu(cholesky.triangle) * cholesky.scales
    return Triangle(moments.mean, np.sqrt(moments.total_weight) * factor)


def merge_triangles(parts: Sequence[Triangle]) -> Triangle:
    if len(parts) == 1:
        return parts[0]
    # Heavy parts first, as Householder's method needs when weights differ widely.
    parts = sorted(parts, key=lambda part: -abs(part.factor[0, 0]))
    origin = parts[0].origin
    return Triangle(origin, stacked_triangle(part.about(origin) for part in parts))
