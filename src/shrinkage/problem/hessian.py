"""The Hessian of a generalised linear model on a panel of columns: weighted least squares."""

from dataclasses import dataclass

import numpy as np

from shrinkage.designs.root import stacked_triangle
from shrinkage.matrices.panel import Panel
from shrinkage.problem.families import Family
from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.runtime.conjugate_gradients import conjugate_gradients
from shrinkage.runtime.jit import kernel


@kernel
def _add_term(gram: Array, columns: Indices, signs: Array, places: Indices, total: Array) -> None:
    for a in range(len(places)):
        source, target = gram[columns[a]], total[places[a]]
        for b in range(len(places)):
            target[np.uintp(places[b])] += signs[a] * signs[b] * source[np.uintp(columns[b])]


@dataclass(frozen=True)
class Shifts:
    """Adding to a feature's coefficient in every class leaves the loss as it is.

    Round-off would send a Newton step any distance that way. Where the best such shift is known to
    leave the coefficients summing to zero, the Hessian is stiffened against it.
    """

    places: Indices  # among the coordinates: a row for each class, and a column for each feature

    def removed(self, vector: Array) -> Array:
        """In place."""
        if self.places.size:
            vector[self.places] -= vector[self.places].mean(axis=0)
        return vector

    def stiffened(self, matrix: Array) -> Array:
        """In place, and by no more than the least of the diagonals, so as to lose no digits."""
        if self.places.size:
            matrix[self.places[:, None], self.places] += matrix.diagonal()[self.places].min(axis=0)
        return matrix

    def stiffened_root(self, root: Array) -> Array:
        count = self.places.shape[1]
        rows = np.zeros((count, root.shape[1]))
        rows[np.arange(count), self.places] = np.linalg.norm(root, axis=0)[self.places].min(axis=0)
        return np.vstack([root, rows])


@dataclass(frozen=True, eq=False)
class Hessian:
    """Its coordinates are some of the (output, column) pairs, numbered output × width + column."""

    panel: Panel
    weights: Array
    family: Family
    curvature: Array
    coordinates: Indices

    def shifts(self, among: Mask | bool = True) -> Shifts:
        """Those of the features that have a coordinate for every class, and are `among` these."""
        if (k := len(self.curvature)) == 1:
            return Shifts(np.empty((1, 0), np.intp))
        columns = self.coordinates % self.panel.positions.size
        return Shifts(np.flatnonzero((np.bincount(columns)[columns] == k) & among).reshape(k, -1))

    def matrix(self, rough: bool = False) -> Array:
        """If `rough`, in half the time and to seven digits."""
        matrix = self._summed(rough)
        # Single precision has less range, too.
        usable = not rough or (
            ((diagonal := matrix.diagonal()) < 1e30).all()
            and diagonal.min(initial=1.0, where=diagonal > 0) > 1e-30
        )
        return matrix if usable else self._summed(False)

    def _summed(self, rough: bool) -> Array:
        outputs, columns = np.divmod(self.coordinates, self.panel.positions.size)
        if len(self.curvature) == 1:
            return self.panel.gram(self.weights * self.curvature[0], columns, rough)
        total = np.zeros((columns.size, columns.size))
        for contrast, curvature in self.family.terms(self.curvature):
            places = np.flatnonzero(contrast[outputs])
            used, among = np.unique(columns[places], return_inverse=True)
            gram = self.panel.gram(self.weights * curvature, used, rough)
            _add_term(gram, among, contrast[outputs[places]], places, total)
        return total

    def root(self, residuals: Array | float = 0.0) -> Array | None:
        """[R z] with R'R = H and R'z = X'Wr, by QR, which keeps twice the digits.

        None if it would take too long.
        """
        width, size = self.panel.positions.size, self.coordinates.size
        if self.curvature.size * len(self.curvature) * max(size, width, 100) ** 2 > 1e10:
            return None
        outputs, columns = np.divmod(self.coordinates, width)
        X = self.panel.times(np.eye(width)[columns]).T
        moves = residuals / np.maximum(self.curvature, 1e-300)
        return stacked_triangle(
            np.sqrt(self.weights * curvature)[:, None]
            * np.column_stack([X * contrast[outputs], contrast @ moves])
            for contrast, curvature in self.family.terms(self.curvature)
        )

    def unfolded(self, step: Array | float) -> Array:
        """From the coordinates to (outputs, columns)."""
        full = np.zeros((len(self.curvature), self.panel.positions.size))
        full.reshape(-1)[self.coordinates] = step
        return full

    def solve_iteratively(
        self, excess: Array, ridge: Array, reduction: float, most: int
    ) -> tuple[Array, int]:
        """Solve (H + diag(ridge)) step = excess. Returns the number of products too.

        Where the intercepts are free, columns are centred, which removes the worst correlation.
        Adding to a feature's coefficient in every class changes only the ridge part, so that
        direction is solved for apart.
        """
        panel, k, count = self.panel.whole, len(self.curvature), 0
        # Vectors have an entry for each output and stored column, which is how bands take them.
        mask, ridge, excess = (self.panel.widened(self.unfolded(v)) for v in (1.0, ridge, excess))
        weights = self.weights * self.family.diagonal(self.curvature)
        squares, means = panel.squares(weights), np.zeros(mask.shape)
        if mask[:, -1].all():
            sums = panel.correlate(weights)
            means[:, :-1] = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-300)
            squares = np.maximum(squares - means * sums, 1e-8 * squares)
        shared = mask.prod(axis=0) / k

        def own(vector: Array) -> Array:
            return vector if k == 1 else vector - shared * vector.sum(axis=0)

        def uncentred(flat: Array) -> Array:
            step = flat.reshape(k, -1).copy()
            step[:, -1] -= np.vecdot(means, step)
            return own(step)

        def centred(gradient: Array) -> Array:
            gradient = own(gradient)
            return (mask * (gradient - means * gradient[:, -1:])).reshape(1, -1)

        def respond(change: Array, rows: slice) -> Array:
            return self.weights[rows] * self.family.bend(self.curvature[:, rows], change)

        def times(flat: Array) -> Array:
            nonlocal count
            step, count = uncentred(flat), count + 1
            return centred(panel.sweep(step, respond) + ridge * step)

        scales = np.maximum(squares + ridge, 1e-300).ravel()
        step = uncentred(conjugate_gradients(times, centred(excess), scales, reduction, most))
        if k > 1:
            step += np.where(ridge > 1e-12 * squares, (excess - own(excess)) / ridge, 0.0)
        return self.panel.shown(step).take(self.coordinates), count
