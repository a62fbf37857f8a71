"""A dense array of any layout and type, converted a block at a time and never whole."""

from collections.abc import Callable
from typing import Self

import numpy as np

from shrinkage.matrices.matrix import Matrix
from shrinkage.runtime.arrays import (
    ALL,
    AnyArray,
    Array,
    Indices,
    Mask,
    Selection,
    as_slice,
    chunks,
)
from shrinkage.runtime.linalg import add_gram, mirror, product
from shrinkage.runtime.threads import checkpoint, parallel_map, shares

CACHED_CELLS = 2**16
BLOCK_CELLS = 2**19


class Dense(Matrix):
    def __init__(self, values: AnyArray, shift: Array | None = None) -> None:
        self.values = values
        self.shape = (values.shape[0], values.shape[1])
        self.n_stored = values.size
        self.is_shifted = shift is not None
        self.shift = np.zeros(values.shape[1]) if shift is None else shift
        self.by_column = abs(values.strides[0]) < abs(values.strides[1])
        self.suits_blas = values.dtype == np.float64 and 8 in values.strides and shift is None

    def _raw(self, rows: Selection, columns: Selection) -> AnyArray:
        values = self.values[
            rows if isinstance(rows, slice) else ALL, columns if isinstance(columns, slice) else ALL
        ]
        wanted = [(0, rows), (1, columns)]
        if not (isinstance(rows, slice) or isinstance(columns, slice)):
            # Cut first what leaves less; picking across the stored order costs four times more.
            stride = 4 if self.by_column else 0.25
            if self.shape[0] * columns.size < stride * rows.size * self.shape[1]:
                wanted.reverse()
        for axis, indices in wanted:
            if isinstance(indices, slice):
                continue
            if not values.flags.forc:  # `take` is faster, but would first copy all of a view.
                values = values[:, indices] if axis else values[indices]
            elif values.flags.f_contiguous:
                values = values.T.take(indices, 1 - axis).T
            else:
                values = values.take(indices, axis)
        return values

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Array:
        block = self._raw(rows, columns)
        return block - self.shift[columns] if self.is_shifted else np.asarray(block, np.float64)

    def subset(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        return type(self)(
            self._raw(rows, columns), self.shift[columns] if self.is_shifted else None
        )

    def shifted(self, columns: Mask, by: Array) -> Self:
        return type(self)(self.values, self.shift + np.where(columns, by, 0.0))

    def times(self, columns: Indices, coefs: Array) -> Array:
        n, p = self.shape
        if self.suits_blas and columns.size == p:
            return product(coefs, self.values.T)
        out = np.empty((len(coefs), n))
        chosen = as_slice(columns)

        def fill(rows: slice) -> None:
            np.matmul(coefs, self.take(rows, chosen).T, out=out[:, rows])

        parallel_map(fill, chunks(n, max(BLOCK_CELLS // max(columns.size, 1), 256)))
        return out

    def _sum_down(self, measure: Callable[[slice, slice], Array], cells: int) -> Array:
        """Add up a measure of each column over tiles of rows and columns, of about `cells` each."""
        n, p = self.shape
        width = max(cells // n, 1 if self.by_column else 64)
        first, *others = chunks(n, BLOCK_CELLS // min(width, p))

        def total(columns: slice) -> Array:
            return sum((measure(rows, columns) for rows in others), measure(first, columns))

        return np.hstack(parallel_map(total, chunks(p, width)))

    def correlate(self, vectors: Array) -> Array:
        if self.suits_blas:
            return product(vectors, self.values)
        return self._sum_down(
            lambda rows, part: vectors[..., rows] @ self.take(rows, part), 2 * CACHED_CELLS
        )

    def statistics(self, weights: Array) -> tuple[Array, Array]:
        sample = self.take(slice(0, None, max(self.shape[0] // 16, 1)))
        if (np.abs(sample[0]) <= 3 * np.ptp(sample, axis=0)).all():  # Probably no shift is needed.
            mean, variance = self._statistics_about(None, weights)
            if (mean**2 <= 100 * variance).all():
                return mean, variance
        # About a row of the data, a constant column is exactly zero and a large mean does no harm.
        heaviest = int(weights.argmax())
        return self._statistics_about(self.take(slice(heaviest, heaviest + 1))[0], weights)

    def _statistics_about(self, origin: Array | None, weights: Array) -> tuple[Array, Array]:
        def measure(rows: slice, part: slice) -> Array:
            block = self.take(rows, part)
            block = block if origin is None else block - origin[part]
            return np.array([weights[rows] @ block, weights[rows] @ np.square(block)])

        offset, square = self._sum_down(measure, CACHED_CELLS)
        return offset if origin is None else origin + offset, np.maximum(square - offset**2, 0.0)

    def gram(self, weights: Array, centre: Array, rows: Indices, columns: Indices) -> Array:
        symmetric, roots = rows is columns, np.sqrt(weights)[:, None]
        height = max(BLOCK_CELLS // max(columns.size, 1), 256)

        def centred(part: slice, features: Indices) -> Array:
            block = self.take(part, as_slice(features)) - centre[features]
            block *= roots[part]
            return block

        def accumulate(share: slice) -> Array:
            total = np.zeros((rows.size, columns.size))
            for piece in chunks(share.stop - share.start, height):
                checkpoint()
                part = slice(share.start + piece.start, share.start + piece.stop)
                if symmetric:
                    add_gram(total, centred(part, rows))
                else:  # Centred columns sum to zero, so the other side needs no centring.
                    left = centred(part, rows)
                    left *= roots[part]
                    total += left.T @ self.take(part, as_slice(columns))
            return total

        n = self.shape[0]
        total, *others = parallel_map(accumulate, shares(n, n * rows.size * columns.size / 16))
        for other in others:
            total += other
        return mirror(total) if symmetric else total

    def row_gram(self, rows: Selection, centre: Array, scales: Array) -> Array:
        n = np.arange(self.shape[0])[rows].size
        plain = not centre.any() and (scales == 1).all()

        def accumulate(share: slice) -> Array:
            total = np.zeros((n, n))
            for piece in chunks(share.stop - share.start, max(2 * CACHED_CELLS // n, 256)):
                checkpoint()
                part = slice(share.start + piece.start, share.start + piece.stop)
                block = self.take(rows, part)
                if not plain:
                    block = block - centre[part]
                    block *= scales[part]
                add_gram(total, block.T)
            return total

        parts = parallel_map(accumulate, shares(self.shape[1], n * self.n_stored / 16))
        return mirror(sum(parts[1:], parts[0]))

    def first_not_finite(self) -> tuple[int, int] | None:
        n, p = self.shape
        for rows in chunks(n, max(8 * BLOCK_CELLS // p, 1)):
            finite = np.isfinite(self.values[rows])
            if not finite.all():
                row, column = np.argwhere(~finite)[0]
                return rows.start + int(row), int(column)
        return None
