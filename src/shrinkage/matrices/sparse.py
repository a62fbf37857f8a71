"""A sparse matrix, by columns. Centring is applied to products, so it is never made dense."""

from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from shrinkage.matrices import sparse_kernels as kernels
from shrinkage.matrices.matrix import Matrix, Operator
from shrinkage.runtime.arrays import ALL, AnyArray, Array, Indices, Mask, Selection, chunks, spread
from shrinkage.runtime.lanes import WIDTH, lane_rows
from shrinkage.runtime.threads import parallel_map, shares


def _kernel_arrays(matrix: Any) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Pointers, indices and values in the one form for which the kernels are compiled."""
    arrays = (
        matrix.indptr.astype(np.uint64),
        np.ascontiguousarray(matrix.indices, np.int32).view(np.uint32),
        np.ascontiguousarray(matrix.data).view(),
    )
    for array in arrays:
        array.flags.writeable = False
    return arrays


class Sparse(Matrix):
    """Wraps a float64 CSC array with valid indices and no duplicates."""

    def __init__(self, values: Any, shift: Array | None = None) -> None:
        self.values = values
        self.shape = values.shape
        self.n_stored = values.nnz
        self.shift = np.zeros(values.shape[1]) if shift is None else shift

    @cached_property
    def arrays(self) -> tuple[AnyArray, AnyArray, AnyArray]:
        return _kernel_arrays(self.values)

    @cached_property
    def by_row(self) -> Any:
        return self.values.tocsr()

    @cached_property
    def transposed(self) -> Any:
        return self.values.T

    def _part(self, rows: Selection, columns: Selection) -> Any:
        if columns is ALL:
            return self.values if rows is ALL else self.by_row[rows]
        return self.values[:, columns] if rows is ALL else self.values[:, columns][rows]

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Array:
        return self._part(rows, columns).toarray()

    def subset(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        return type(self)(self._part(rows, columns).tocsc(), self.shift[columns])

    def shifted(self, columns: Mask, by: Array) -> Self:
        shift = np.where(columns, by, 0.0)
        filling = sp.csc_array(np.ones((self.shape[0], 1))) @ sp.csc_array(shift[None])
        return type(self)(sp.csc_array(self.values - filling), self.shift + shift)

    def times(self, columns: Indices, coefs: Array) -> Array:
        if len(coefs) == 1 and 4 * columns.size >= self.shape[1]:
            return (self.values @ spread(coefs[0], columns, self.shape[1]))[None]
        out = np.empty((len(coefs), self.shape[0]))

        def fill(group: slice) -> None:
            lanes, sums = lane_rows(columns.size), lane_rows(self.shape[0])
            lanes[:, : group.stop - group.start] = coefs[group].T
            kernels.times(*self.arrays, columns, lanes, sums)
            out[group] = sums[:, : group.stop - group.start].T

        parallel_map(fill, chunks(len(coefs), WIDTH))
        return out

    def correlate(self, vectors: Array) -> Array:
        if len(vectors) == 1:
            return (self.transposed @ vectors[0])[None]
        out = np.empty((len(vectors), self.shape[1]))

        def fill(group: slice) -> None:
            lanes = lane_rows(self.shape[0])
            lanes[:, : group.stop - group.start] = vectors[group].T
            parallel_map(
                lambda part: kernels.correlate(
                    *self.arrays, part.start, part.stop, lanes, out[group]
                ),
                self._balanced_shares(),
            )

        parallel_map(fill, chunks(len(vectors), WIDTH))
        return out

    def _balanced_shares(self) -> list[slice]:
        """Runs of columns with about equally many entries."""
        entries = [part.start for part in shares(self.n_stored, 8 * self.n_stored)]
        edges = [0, *np.searchsorted(self.values.indptr, entries[1:]).tolist(), self.shape[1]]
        return list(map(slice, edges[:-1], edges[1:], strict=True))

    def statistics(self, weights: Array) -> tuple[Array, Array]:
        mean, variance = np.empty((2, self.shape[1]))
        kernels.statistics(*self.arrays, weights, int(np.count_nonzero(weights)), mean, variance)
        return mean, variance

    def gram(self, weights: Array, centre: Array, rows: Indices, columns: Indices) -> Array:
        across = self.by_row if columns.size == self.shape[1] else self.values[:, columns].tocsr()
        block = np.outer(-weights.sum() * centre[rows], centre[columns])
        kernels.add_gram(*self.arrays, rows, *_kernel_arrays(across), weights, block)
        return block

    def gram_operator(self, weights: Array, centre: Array, columns: Indices) -> Operator:
        (n, p), (pointers, indices, values) = self.shape, _kernel_arrays(self.by_row)

        @cache
        def bands(width: int) -> list[Any]:
            return [
                (pointers[at.start : at.stop + 1], weights[at], lane_rows(2 * p, width))
                for at in shares(n, 10 * self.n_stored)
            ]

        def multiply(vectors: Array) -> Array:
            given = np.ascontiguousarray(vectors)

            def apply(band: Any) -> Array:
                images = np.empty(vectors.shape)
                pointers, weights, scratch = band
                kernels.gram_times(
                    pointers, indices, values, weights, scratch, centre, columns, given, images
                )
                return images

            first, *others = parallel_map(apply, bands(WIDTH if len(vectors) > 2 else 1))
            return sum(others, first)

        return multiply

    def row_gram(self, rows: Selection, centre: Array, scales: Array) -> Array:
        scaled = Sparse((self._part(rows, ALL) @ sp.diags_array(scales)).T.tocsc())
        p, n = scaled.shape
        every = np.arange(n)
        pull = scaled.correlate((centre * scales)[None])[0] - np.sum((centre * scales) ** 2) / 2
        return scaled.gram(np.ones(p), np.zeros(n), every, every) - pull - pull[:, None]

    def first_not_finite(self) -> tuple[int, int] | None:
        bad = np.flatnonzero(~np.isfinite(self.values.data))
        if not bad.size:
            return None
        first = bad[self.values.indices[bad].argmin()]
        column = np.searchsorted(self.values.indptr, first, side="right") - 1
        return int(self.values.indices[first]), int(column)
