"""The group lasso on a working set: β'Gβ/2 − c'β + α h(β), in units where the norms are plain."""

from abc import ABC, abstractmethod

import numpy as np

from shrinkage.problem.group import GroupPenalty
from shrinkage.runtime.arrays import EPS, Array, Indices, Selection, row_dots
from shrinkage.runtime.jit import kernel
from shrinkage.runtime.linalg import product


class GroupProblem(ABC):
    linear: Array  # c, of shape (outputs, features)
    penalty: GroupPenalty  # normalised
    column_norms: Array

    @abstractmethod
    def rows(self, features: Selection) -> Array:
        """Some rows of G."""

    @abstractmethod
    def blocks(self, members: Indices) -> Array:
        """The block of G for each row of features."""

    @abstractmethod
    def times(self, coefs: Array) -> Array:
        """Gβ."""

    def gradients(self, coefs: Array) -> Array:
        return self.linear - self.times(coefs)

    def advance(self, coefs: Array, move: Array) -> None:
        coefs += move

    def objectives(self, alpha: float, coefs: Array) -> Array:
        """Less a constant."""
        fit = row_dots(self.gradients(coefs) + self.linear, coefs).sum(axis=1) / 2
        return alpha * self.penalty.value(coefs) - fit

    def round_off(self, coefs: Array) -> tuple[Array | float, Array]:
        """What to forgive in the gradients of free coefficients, and of those at zero."""
        noise = 2 * EPS * (np.abs(coefs) @ self.column_norms)[..., None] * self.column_norms
        return noise, noise

    def violations(self, alphas: Array, coefs: Array, gradients: Array) -> tuple[Array, Array]:
        """The largest distance of a group's gradient from the subgradients, less round-off.

        The first result is for coefficients that are free to move, the second for those at zero.
        """
        penalty, groups = self.penalty, self.penalty.groups
        smooth, slopes, _ = penalty.smooth_part(alphas, coefs)
        inside, outside = self.round_off(coefs)
        errors = np.maximum(np.abs(gradients - slopes) - inside, 0.0) * smooth
        pull = np.maximum(np.abs(penalty.pull(gradients, alphas)) - outside, 0.0) * ~smooth
        room = alphas[:, None] * penalty.radii * (groups.norms(coefs) == 0)
        return groups.norms(errors).max(axis=1), (groups.norms(pull) - room).max(axis=1)


class GramProblem(GroupProblem):
    """G is the block of `source` at `positions`, with its rows and columns times `scales`."""

    def __init__(
        self, source: Array, positions: Indices, scales: Array, linear: Array, penalty: GroupPenalty
    ) -> None:
        self.extent = int(positions.max()) + 1
        if self.extent > 1.3 * positions.size:
            source = source[positions].take(positions, axis=1)
            self.extent, positions = positions.size, np.arange(positions.size)
        self.source, self.positions, self.scales = source, positions, scales
        self.linear, self.penalty = linear, penalty
        self.column_norms = np.sqrt(source.diagonal()[positions]) * scales

    def rows(self, features: Selection) -> Array:
        positions, scales = self.positions[features], self.scales[features]
        out = np.empty((positions.size, self.scales.size))
        _gather(self.source, positions, scales, self.positions, self.scales, out)
        return out

    def blocks(self, members: Indices) -> Array:
        at, scales = self.positions[members], self.scales[members]
        return self.source[at[:, :, None], at[:, None]] * scales[:, :, None] * scales[:, None]

    def times(self, coefs: Array) -> Array:
        placed = np.zeros((coefs.size // self.scales.size, self.extent))
        placed[:, self.positions] = coefs.reshape(len(placed), -1) * self.scales
        images = product(placed, self.source[: self.extent, : self.extent].T)
        return (images.take(self.positions, axis=1) * self.scales).reshape(coefs.shape)


class RowProblem(GroupProblem):
    """G = ZZ' and c = yZ', where Z has a row for each feature. It is smaller if they are many."""

    def __init__(self, Z: Array, y: Array, penalty: GroupPenalty) -> None:
        self.Z, self.y, self.penalty = Z, y, penalty
        self.linear, self.column_norms = y @ Z.T, np.sqrt(row_dots(Z, Z))

    def rows(self, features: Selection) -> Array:
        return product(self.Z[features], self.Z.T)

    def blocks(self, members: Indices) -> Array:
        run = members.size == np.ptp(members) + 1
        Z = self.Z[members.min() : members.max() + 1] if run else self.Z[members]
        Z = Z.reshape(*members.shape, -1)
        return Z @ Z.mT

    def times(self, coefs: Array) -> Array:
        return _product(_product(coefs, self.Z), self.Z.T)

    def gradients(self, coefs: Array) -> Array:
        return _product(self.y - _product(coefs, self.Z), self.Z.T)


class RootProblem(RowProblem):
    """For when G has lost too many digits, and must not be formed even in part."""

    def __init__(self, Z: Array, y: Array, penalty: GroupPenalty) -> None:
        super().__init__(Z, y, penalty)
        self.given = y

    def round_off(self, coefs: Array) -> tuple[Array | float, Array]:
        return 0.0, 2 * EPS * np.linalg.norm(self.given) * self.column_norms

    def advance(self, coefs: Array, move: Array) -> None:
        """Where columns cancel, the last bits of the coefficients would swamp the gradients.

        So y takes up what rounding does to a short move, and the residual is the one intended.
        """
        residual = self.y - coefs[0] @ self.Z - move @ self.Z
        coefs += move
        short = (np.abs(move) @ self.column_norms <= np.abs(coefs) @ self.column_norms / 100).all()
        self.y = residual + coefs[0] @ self.Z if short else self.given


def _product(stack: Array, matrix: Array) -> Array:
    return product(stack.reshape(-1, len(matrix)), matrix).reshape(*stack.shape[:-1], -1)


@kernel
def _gather(
    source: Array, rows: Indices, row_scales: Array, columns: Indices, scales: Array, out: Array
) -> None:
    for i in range(len(rows)):
        row, scale = np.uintp(rows[i]), row_scales[i]
        for j in range(len(columns)):
            out[i, j] = source[row, np.uintp(columns[j])] * scales[j] * scale
