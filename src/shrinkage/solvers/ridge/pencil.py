"""One decomposition of the smaller side of X that serves ridge at every alpha and every target.

Both sides give the coefficients and the exact leave-one-out residuals. Ridge here minimises
r'Wr + α β'Pβ, with weights that sum to one.
"""

import weakref
from functools import cached_property

import numpy as np

from shrinkage.designs.augmented import AugmentedDesign
from shrinkage.designs.design import Design, Factor
from shrinkage.designs.root import independent_columns, precise
from shrinkage.designs.row_design import RowDesign
from shrinkage.runtime.arrays import Array, Indices, Selection, as_slice, row_dots, spread
from shrinkage.runtime.linalg import cholesky, eigh, product, solve_cholesky, solve_triangular
from shrinkage.runtime.threads import parallel_map

# Up to this many alphas, a Cholesky factor for each costs less than one set of eigenvectors.
FEW_ALPHAS = 4


class ColumnPencil:
    """V with V'(H + α₀P)V = I and V'PV = Λ, so that (H + αP)⁻¹ = V (I + (α − α₀)Λ)⁻¹ V'.

    Unlike the eigenvectors of H, this ignores the columns' scales and allows a singular P.
    `factor` is that of H + α₀P; P is a diagonal or a matrix.
    """

    def __init__(self, factor: Factor, penalty: Array, anchor: float) -> None:
        self.anchor = anchor
        whitener = solve_triangular(factor.triangle, np.diag(1 / factor.scales), transposed=True)
        self.basis = np.zeros((len(penalty), factor.kept.size))
        self.basis[factor.kept] = whitener
        if penalty.ndim == 1:
            half = self.basis * np.sqrt(penalty)[:, None]
            whitened = half.T @ half
        else:
            whitened = product(self.basis.T, product(penalty, self.basis))
        self.values, rotation = eigh(whitened)
        self.basis = product(self.basis, rotation)

    def filters(self, alphas: Array) -> Array:
        values = np.maximum(self.values, 0.0)
        return 1 / (np.maximum(1 - self.anchor * values, 0.0) + alphas[:, None] * values)

    def degrees_of_freedom(self, alphas: Array) -> Array:
        return self.filters(alphas) @ np.maximum(1 - self.anchor * self.values, 0.0)

    def coefs(self, alphas: Array, cross: Array) -> Array:
        rotated = self.filters(alphas)[:, None] * (cross @ self.basis)
        flat = product(rotated.reshape(alphas.size * len(cross), -1), self.basis.T)
        return flat.reshape(alphas.size, len(cross), -1)


class RowPencil:
    """K = Z P⁻¹ Z', for a diagonal P, outside the span of the intercept and unpenalised columns.

    Then (K + αI) a = y gives the residual αa and the coefficients P⁻¹Z'a.
    """

    def __init__(self, design: RowDesign, features: Indices, penalty: Array) -> None:
        # A proxy, because the design keeps its pencil, and a cycle would delay freeing both.
        self.design = weakref.proxy(design)
        self.roots = np.sqrt(design.weights[design.rows])
        self.loose = features[penalty == 0]
        self.spans = np.zeros(design.n_features)
        self.spans[features[penalty > 0]] = 1 / penalty[penalty > 0]

        fixed = design.columns(self.loose)
        if design.centred:
            fixed = np.column_stack([self.roots, fixed])
        if self.loose.size:
            triangle, order, _, _ = independent_columns(fixed, fixed[:, :0])
            fixed = np.linalg.qr(fixed[:, order[: len(triangle)]])[0]
        self.fixed = fixed
        # The projection centres too, and where the means are modest it loses nothing in doing so.
        modest = design.offsets**2 @ self.spans <= 4 * design.diagonal @ self.spans
        centre = design.offsets * (not modest)
        kernel = design.X.row_gram(as_slice(design.rows), centre, np.sqrt(self.spans))
        kernel *= self.roots * self.roots[:, None]
        self.kernel = self.project(self.project(kernel).T)
        # The projected-out directions are given a typical eigenvalue, so that K can be inverted.
        self.filler = np.trace(self.kernel) / len(kernel) or 1.0
        self.kernel += self.filler * fixed @ fixed.T
        self.y = self.project(design.y[:, design.rows] * self.roots)

    def project(self, rows: Array) -> Array:
        return rows - rows @ self.fixed @ self.fixed.T

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        values, vectors = eigh(self.kernel)
        return np.maximum(values, 0.0), self.project(vectors.T)

    def precise_spectrum(self) -> tuple[Array, Array]:
        """The same from the singular values of Z, which keep twice as many digits."""
        penalised = np.flatnonzero(self.spans)
        columns = self.project((self.design.columns(penalised) * np.sqrt(self.spans[penalised])).T)
        stack = np.vstack([columns, np.sqrt(self.filler) * self.fixed.T])
        _, singular, vectors = np.linalg.svd(np.linalg.qr(stack, mode="r"))
        return np.pad(singular, (0, len(vectors) - singular.size)) ** 2, self.project(vectors)

    def inverse_diagonals(self, alphas: Array) -> Array | None:
        """The diagonal of (K + αI)⁻¹ at each alpha, if that is safe and cheaper than `spectrum`."""
        if self._by_spectrum(alphas) or not alphas.min() > 1e-8 * self.filler * len(self.kernel):
            return None

        def diagonal(triangle: Array) -> Array:
            half = solve_triangular(triangle, self.project(np.eye(len(triangle))), transposed=True)
            return row_dots(half, half)

        def make() -> Array:
            return np.array(parallel_map(diagonal, self._factors(alphas)))

        return self.design.remember("diagonals", [alphas, self.spans], make)

    def degrees_of_freedom(self, alphas: Array) -> Array:
        if (diagonals := self.inverse_diagonals(alphas)) is not None:
            return len(self.kernel) - self.design.centred - alphas * diagonals.sum(axis=1)
        values, vectors = self.spectrum
        kept = np.where(values > 1e-14 * values.max(), values / (values + alphas[:, None]), 0.0)
        return kept @ row_dots(vectors, vectors) + self.fixed.shape[1] - self.design.centred

    def duals(self, alphas: Array, targets: Indices) -> Array:
        """a, with a row for each alpha and, within that, each target."""
        y = self.y[targets]
        if not self._by_spectrum(alphas):
            solved = [solve_cholesky(triangle, y) for triangle in self._factors(alphas)]
            return self.project(np.vstack(solved))
        values, vectors = self.spectrum
        rotated = (y @ vectors.T) / (values + alphas[:, None, None])
        return self.project(rotated.reshape(-1, values.size) @ vectors)

    def coefs(self, duals: Array, targets: Indices) -> Array:
        """Of every feature, for each row of `duals` and its target."""
        design = self.design
        coefs = design.correlate(spread(duals * self.roots, design.rows, design.weights.size))
        coefs *= self.spans
        if self.loose.size:
            pull = design.residual(np.arange(design.n_features), coefs, targets)[0][:, self.loose]
            coefs[:, self.loose] = design.solve(self.loose, np.zeros(self.loose.size), pull)
        return coefs

    def _by_spectrum(self, alphas: Array) -> bool:
        return alphas.size > FEW_ALPHAS or "spectrum" in self.__dict__

    def _factors(self, alphas: Array) -> list[Array]:
        inputs = alphas, self.spans
        return self.design.remember("triangles", inputs, lambda: parallel_map(self._factor, alphas))

    def _factor(self, alpha: float) -> Array:
        """Of K + αI, or NaN if that is nearly singular."""
        triangle = self.kernel.copy()
        triangle.flat[:: len(triangle) + 1] += alpha
        scale = triangle.diagonal().copy()
        if not (cholesky(triangle) and (triangle.diagonal() ** 2 > 1e-9 * scale).all()):
            triangle[:] = np.nan
        return triangle


def row_pencil(design: Design, features: Indices, penalty: Array) -> RowPencil | None:
    """The pencil on the rows, if theirs is the smaller side."""
    if (
        not isinstance(design, RowDesign)
        or penalty.ndim > 1
        or np.count_nonzero(penalty) < design.n_rows
    ):
        return None
    return design.remember(
        "rows", [features, penalty], lambda: RowPencil(design, features, penalty)
    )


def column_pencils(
    design: Design, features: Indices, penalty: Array, alphas: Array
) -> list[tuple[Selection, ColumnPencil]]:
    """A pencil for each band of alphas. `penalty` is the diagonal of P, or Γ with P = Γ'Γ."""

    def pencil(anchor: float) -> ColumnPencil:
        model, local, curvature = design, penalty, anchor * penalty
        if penalty.ndim == 2:
            square, curvature = penalty.T @ penalty, np.zeros(features.size)
            model = AugmentedDesign(design, np.sqrt(anchor) * penalty, anchor * square)
            local = square[np.ix_(features, features)]
        factor = model.factor(features, curvature)
        if factor.condition > 1e11 and (root := precise(model)) is not None:
            factor = root.factor(features, curvature)
        return ColumnPencil(factor, local, anchor)

    def make() -> list[tuple[Selection, ColumnPencil]]:
        return [(as_slice(band), pencil(anchor)) for band, anchor in _bands(alphas)]

    return design.remember("columns", [features, penalty, alphas], make)


def _bands(alphas: Array) -> list[tuple[Indices, float]]:
    """Groups of alphas near enough to an anchor α₀ to share a `ColumnPencil`. Zero stands alone."""
    groups = [(np.flatnonzero(alphas == 0), 0.0)] if (alphas == 0).any() else []
    left = np.flatnonzero(alphas > 0)
    while left.size:
        top = alphas[left].max()
        near = alphas[left] >= 1e-12 * top
        groups.append((left[near], float(np.sqrt(top) * np.sqrt(alphas[left[near]].min()))))
        left = left[~near]
    return groups
