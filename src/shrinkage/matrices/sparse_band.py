"""A band of a `Panel` in compressed rows. Several vectors pass over it side by side, as lanes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.jit import kernel
from shrinkage.runtime.lanes import WIDTH, load, store, zero_like
from shrinkage.runtime.threads import available

TILE = 64


@kernel
def _times_one(
    pointers: AnyArray, columns: AnyArray, values: Array, coefs: Array, out: Array
) -> None:
    for i in range(out.shape[1]):
        total = coefs[0, -1]
        for entry in range(pointers[i], pointers[i + 1]):
            total += values[entry] * coefs[0, columns[entry]]
        out[0, i] = total


@kernel
def _correlate_one(
    pointers: AnyArray, columns: AnyArray, values: Array, vectors: Array, out: Array
) -> None:
    sums, total = out[0], 0.0
    for i, scale in enumerate(vectors[0]):
        total += scale
        for entry in range(pointers[i], pointers[i + 1]):
            sums[columns[entry]] += values[entry] * scale
    sums[-1] = total


@kernel
def _times(pointers: AnyArray, columns: AnyArray, values: Array, coefs: Array, out: Array) -> None:
    width, n = coefs.shape[1], out.shape[1]
    lanes, tile = np.zeros((width, WIDTH)), np.empty((TILE, WIDTH))
    for first in range(0, len(coefs), WIDTH):
        count = min(WIDTH, len(coefs) - first)
        for j in range(width):
            for lane in range(count):
                lanes[j, lane] = coefs[first + lane, j]
        for top in range(0, n, TILE):
            height = min(TILE, n - top)
            for i in range(height):
                sums = load(lanes, width - 1)
                for entry in range(pointers[top + i], pointers[top + i + 1]):
                    sums = sums + values[entry] * load(lanes, columns[entry])
                store(tile, i, sums)
            for lane in range(count):
                target = out[first + lane, top : top + height]
                for i in range(height):
                    target[i] = tile[i, lane]


@kernel
def _correlate(
    pointers: AnyArray, columns: AnyArray, values: Array, vectors: Array, out: Array
) -> None:
    width, n = out.shape[1], vectors.shape[1]
    tile = np.zeros((TILE, WIDTH))
    for first in range(0, len(vectors), WIDTH):
        count, lanes = min(WIDTH, len(vectors) - first), np.zeros((width, WIDTH))
        ones = zero_like(lanes)
        for top in range(0, n, TILE):
            height = min(TILE, n - top)
            for lane in range(count):
                source = vectors[first + lane, top : top + height]
                for i in range(height):
                    tile[i, lane] = source[i]
            for i in range(height):
                row = load(tile, i)
                ones = ones + row
                for entry in range(pointers[top + i], pointers[top + i + 1]):
                    j = columns[entry]
                    store(lanes, j, load(lanes, j) + values[entry] * row)
        store(lanes, width - 1, ones)
        for j in range(width):
            for lane in range(count):
                out[first + lane, j] = lanes[j, lane]


@kernel
def _add_gram(
    pointers: AnyArray,
    columns: AnyArray,
    values: Array,
    weights: Array,
    places: Indices,
    total: Array,
) -> None:
    """Add to the upper triangle. `places` has each column's place in `total`, or −1."""
    found, entries = np.empty(len(total) + 1, np.uintp), np.empty(len(total) + 1)
    for i in range(len(weights)):
        count = 0
        for entry in range(pointers[i], pointers[i + 1]):
            found[count], entries[count] = places[columns[entry]], values[entry]
            count += places[columns[entry]] >= 0
        found[count], entries[count] = places[-1], 1.0
        count += places[-1] >= 0
        for a in range(count):
            sums, scale = total[found[a]], weights[i] * entries[a]
            for b in range(np.uintp(a), np.uintp(count)):
                sums[found[b]] += scale * entries[b]


@dataclass(frozen=True)
class SparseBand:
    rows: slice
    pointers: AnyArray
    columns: AnyArray
    values: Array
    width: int

    def times(self, coefs: Array) -> Array:
        out = np.empty((len(coefs), self.pointers.size - 1))
        multiply = _times_one if len(coefs) == 1 else _times
        multiply(self.pointers, self.columns, self.values, np.ascontiguousarray(coefs), out)
        return out

    def correlate(self, vectors: Array) -> Array:
        out = np.zeros((len(vectors), self.width))
        multiply = _correlate_one if len(vectors) == 1 else _correlate
        multiply(self.pointers, self.columns, self.values, np.ascontiguousarray(vectors), out)
        return out

    def squares(self, weights: Array) -> Array:
        return replace(self, values=self.values**2).correlate(weights)

    def add_gram(self, weights: Array, columns: Indices, rough: bool, total: Array) -> None:
        places = np.full(self.width, -1)
        places[columns] = np.arange(columns.size)
        _add_gram(self.pointers, self.columns, self.values, weights, places, total)


def even_chunks(length: int, size: int) -> list[slice]:
    """Slices no longer than `size`: one, or else as many for each thread."""
    count = -(-length // size)
    count = min(count + -count % available(), length) if count > 1 else 1
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


def sparse_bands(X: Any, rows: Indices, columns: Indices, height: int) -> list[Callable[[], Any]]:
    by_row = X.by_row if columns.size == X.shape[1] else X.values[:, columns].tocsr()
    if rows.size < X.shape[0]:
        by_row = by_row[rows]
    pointers, indices, values = by_row.indptr, by_row.indices.astype(np.uint32), by_row.data
    # Every band costs a pass over the coefficients, which its entries must outweigh.
    height = max(height, 8 * columns.size * rows.size // max(values.size, 1))

    def opener(part: slice) -> Callable[[], SparseBand]:
        mine = slice(int(pointers[part.start]), int(pointers[part.stop]))
        starts = (pointers[part.start : part.stop + 1] - mine.start).astype(np.uint64)
        band = SparseBand(part, starts, indices[mine], values[mine], columns.size + 1)
        return lambda: band

    return [opener(part) for part in even_chunks(rows.size, height)]
