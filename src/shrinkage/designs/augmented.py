"""A Tikhonov penalty as extra rows: ‖Γβ‖² is the squared residual of Γ against a zero target."""

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.runtime.arrays import Array, Indices, row_dots


class AugmentedDesign(Design):
    def __init__(self, source: Design, rows: Array, square: Array) -> None:
        """`square` is rows'rows, which a path computes once and scales."""
        super().__init__(source.summary, source.centred)
        self.source, self.rows, self.square = source, rows, square
        self.cross = source.cross
        self.diagonal = source.diagonal + square.diagonal()

    def gram(self, rows: Indices, columns: Indices) -> Array:
        return self.source.gram(rows, columns) + self.square[rows].take(columns, axis=1)

    def residual(
        self, support: Indices, coefs: Array, targets: Indices | None
    ) -> tuple[Array, Array]:
        gradients, squares = self.source.residual(support, coefs, targets)
        images = coefs @ self.rows[:, support].T
        return gradients - images @ self.rows, squares + row_dots(images, images)

    def root(self) -> Array | None:
        root = self.source.root()
        if root is None:
            return None
        padded = np.pad(self.rows, [(0, 0), (0, len(self.cross))])
        varying = np.concatenate([self.source.diagonal, self.y_square]) > 0
        return np.vstack([root * varying, padded])
