"""A design held as a QR factor, for problems whose Gram matrix has lost too many digits."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from shrinkage.designs.design import Design, Factor
from shrinkage.runtime.arrays import EPS, Array, Indices, row_dots
from shrinkage.runtime.linalg import pivoted_qr
from shrinkage.runtime.threads import checkpoint, threaded_blas


def stacked_triangle(blocks: Iterable[Array]) -> Array:
    """R of the blocks stacked on one another, with only one of them in memory at a time."""
    triangle: Any = None
    for block in blocks:
        checkpoint()
        stack = block if triangle is None else np.vstack([triangle, block])
        with threaded_blas(min(stack.shape)):
            triangle = np.linalg.qr(stack, mode="r")
    assert triangle is not None
    return triangle


def independent_columns(
    matrix: Array, carried: Array, errors: Array | float = 0.0
) -> tuple[Array, Indices, Array, Array]:
    """Pivoted QR of the columns scaled to equal round-off, cut off where only round-off is left.

    `errors` bound the rounding that the columns had as input. Returns R (rank × columns), the order
    of its columns, their scales in that order, and Q'carried.
    """
    scales = np.linalg.norm(matrix, axis=0) + errors / rank_tolerance(matrix.shape[1])
    scales[scales == 0] = 1.0
    triangle, order, rotated = pivoted_qr(matrix / scales, carried)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > rank_tolerance(matrix.shape[1]))
    return triangle[:rank], order, scales[order], rotated[:rank]


def factorise_columns(columns: Array, errors: Array | float = 0.0) -> Factor:
    """The factor of their Gram matrix, which is never formed."""
    triangle, order, scales, _ = independent_columns(columns, np.empty((len(columns), 0)), errors)
    rank = len(triangle)
    return Factor(order[:rank], scales[:rank], np.ascontiguousarray(triangle[:, :rank]), 1.0)


def rank_tolerance(n_columns: int) -> float:
    """What is left of a dependent column of unit length, with a safe margin."""
    return EPS * (200 + 4 * n_columns)


class RootDesign(Design):
    """The same quadratic as `source`, through Z = [X y] with no more rows than columns."""

    def __init__(self, source: Design, root: Array) -> None:
        super().__init__(source.summary, source.centred)
        p = self.n_features
        self._root = root = root * (np.concatenate([source.diagonal, source.y_square]) > 0)
        self.X, self.y = root[:, :p], root[:, p:].T
        self.diagonal = row_dots(self.X.T, self.X.T)
        self.cross = self.y @ self.X
        # The values were rounded, in their own type, before they were centred.
        self.input_errors = 2 * source.summary.epsilon * np.hypot(self.centre, self.norms)

    def gram(self, rows: Indices, columns: Indices) -> Array:
        return self.X[:, rows].T @ self.X[:, columns]

    def residual(
        self, support: Indices, coefs: Array, targets: Indices | None
    ) -> tuple[Array, Array]:
        residuals = (0.0 if targets is None else self.y[targets]) - coefs @ self.X[:, support].T
        return residuals @ self.X, row_dots(residuals, residuals)

    def root(self) -> Array:
        return self._root

    def stacked(self, features: Indices, curvature: Array) -> Array:
        """Columns whose Gram matrix is a block of H + diag(curvature)."""
        curved = np.flatnonzero(curvature)
        below = np.zeros((curved.size, features.size))
        below[np.arange(curved.size), curved] = np.sqrt(curvature[curved])
        return np.vstack([self.X[:, features], below])

    def _factorise(self, features: Indices, curvature: Array) -> Factor:
        errors = 0.0 if curvature.any() else self.input_errors[features]
        return factorise_columns(self.stacked(features, curvature), errors)

    def compute_dependence_errors(self, features: Indices, curvature: Array) -> Array:
        errors = rank_tolerance(features.size) * self.norms[features]
        if not curvature.any():
            errors += self.input_errors[features]
        errors[self.factor(features, curvature).kept] = 0.0
        return errors


def precise(design: Design) -> RootDesign | None:
    """The design as a QR factor, if one can be had."""
    if isinstance(design, RootDesign):
        return design

    def make() -> RootDesign | None:
        root = design.root()
        return None if root is None else RootDesign(design, root)

    return design.remember("root", [], make)
