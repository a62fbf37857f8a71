"""Half the weighted mean squared residual, and its dual points."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.designs.row_design import RowDesign
from shrinkage.runtime.arrays import EPS, Array, Indices, Mask, as_slice, row_dots


@dataclass(eq=False)
class ResidualPoint:
    design: Design
    losses: Array
    nulls: Array
    gradients: Array
    moved: Array  # a bound on ‖r − θ‖

    def round_off(self, features: Indices) -> Array:
        size = 4 * EPS * (np.sqrt(2 * self.losses) + self.moved)
        return size[:, None, None] * self.design.norms[features]

    def gap(self, scale: Array) -> Array:
        return ((1 - scale) * np.sqrt(2 * self.losses) + scale * self.moved) ** 2 / 2

    def take(self, rows: Indices) -> Self:
        row = as_slice(rows)
        return type(self)(
            self.design, self.losses[row], self.nulls[row], self.gradients[row], self.moved[row]
        )

    def corrected(self, features: Indices, free: Mask, slopes: Array, curvature: Array) -> Self:
        gradients, moved = self.gradients.copy(), np.zeros(self.gradients.shape[:2])
        allowed = self.round_off(features)[:, 0]
        for output, mask in enumerate(free):
            if not mask.any():
                continue
            columns, goal, bend = features[mask], slopes[:, output, mask], curvature[output, mask]
            # A column that is dependent to within its round-off is treated as exactly dependent.
            slack = np.sqrt(2 * self.losses)[:, None] * self.design.compute_dependence_errors(
                columns, bend
            )
            # Each step leaves about κε of the excess, so nearly collinear columns need several.
            least = np.inf
            for count in range(20):
                excess = gradients[:, output, columns] - goal
                excess[np.abs(excess) <= slack] = 0.0
                worst = np.fmax.reduce(np.abs(excess) / allowed[:, mask], axis=None, initial=0.0)
                if worst <= 1 or (count > 2 and not worst < least):
                    break
                least = min(worst, least)
                # An iterative solver must not be sent after round-off, which may have no solution.
                noise = np.linalg.norm(allowed[:, mask]) / np.linalg.norm(excess)
                step = self.design.solve(columns, bend, excess, min(max(noise / 10, 1e-8), 0.1))
                change, square = self.design.residual(columns, step, None)
                gradients[:, output] += change
                moved[:, output] += np.sqrt(square)
                goal = goal + bend * step
            current = gradients[:, output, columns]
            gradients[:, output, columns] = np.clip(goal, current - slack, current + slack)
        distance = np.sqrt((moved**2).sum(axis=1))
        return replace(self, gradients=gradients, moved=self.moved + distance)


@dataclass(eq=False)
class LeastSquares:
    """`targets` lists the targets fitted together, or has a row of them for each alpha."""

    design: Design
    targets: Indices

    def __post_init__(self) -> None:
        self.n_outputs, self.n_features = self.targets.shape[-1], self.design.n_features

    def dual(self, support: Indices, coefs: Array) -> ResidualPoint:
        m, k, _ = coefs.shape
        targets = np.zeros((m, k), np.intp) + self.targets
        if support.size:
            rows = coefs.reshape(m * k, -1)
            gradients, squares = self.design.residual(support, rows, targets.ravel())
        else:
            gradients, squares = self.design.cross[targets], self.design.y_square[targets]
        return ResidualPoint(
            self.design,
            squares.reshape(m, k).sum(axis=1) / 2,
            self.design.y_square[targets].sum(axis=1) / 2,
            gradients.reshape(m, k, -1),
            np.zeros(m),
        )

    def dual_at(self, coefs: Array, duals: Array, gradients: Array) -> ResidualPoint:
        """For one output: a solver's own θ, on the rows scaled by root weights, and its X'θ."""
        design, targets = self.design, self.targets[:, 0]
        assert isinstance(design, RowDesign)
        residuals = design.y[targets] - design.times(np.arange(self.n_features), coefs[:, 0])
        residuals = residuals[:, design.rows] * np.sqrt(design.weights[design.rows])
        distances = np.linalg.norm(residuals - duals, axis=1)
        losses, nulls = row_dots(residuals, residuals) / 2, design.y_square[targets] / 2
        return ResidualPoint(design, losses, nulls, gradients, distances)
