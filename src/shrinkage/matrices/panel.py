"""Some rows and columns of X beside a column of ones, for methods that pass over them many times.

It is cut into bands of rows. A pass multiplies by a band and then by its transpose while the band
is in the cache, and threads share the bands.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np

from shrinkage.matrices.dense import Dense
from shrinkage.matrices.matrix import Matrix
from shrinkage.matrices.sparse import Sparse
from shrinkage.matrices.sparse_band import even_chunks, sparse_bands
from shrinkage.runtime.arrays import Array, Indices, as_slice, spread
from shrinkage.runtime.linalg import mirror
from shrinkage.runtime.thin_product import thin_product
from shrinkage.runtime.threads import available, checkpoint, parallel_map, shares

BAND_ROWS, BAND_CELLS = 2**13, 2**20
# All the columns of a dense X are copied only if they have no more cells than this.
COPIED_CELLS = 2**22


class Band(Protocol):
    """Its last column is the ones. Vectors come and go as rows."""

    @property
    def rows(self) -> slice: ...

    def times(self, coefs: Array) -> Array: ...

    def correlate(self, vectors: Array) -> Array: ...

    def squares(self, weights: Array) -> Array: ...

    def add_gram(self, weights: Array, columns: Indices, rough: bool, total: Array) -> None:
        """A sparse band adds to the upper triangle only."""


# Gives a band, converting it first if X is read in place and is not in float64.
Opener = Callable[[], Band]


def _product(left: Array, right: Array, out: Array) -> Array:
    if 1 < len(left) <= 8 and right.size > 2**17:
        thin_product(left, right, out)
    else:
        np.matmul(left, right, out=out)
    return out


@dataclass(frozen=True)
class DenseBand:
    rows: slice
    values: Array
    kept: Indices | None = None  # which of the rows of `values` count, if not all do

    def times(self, coefs: Array) -> Array:
        products = _product(coefs[:, :-1], self.values.T, np.empty((len(coefs), len(self.values))))
        products += coefs[:, -1:]
        return products if self.kept is None else products.take(self.kept, axis=1)

    def _padded(self, vectors: Array) -> Array:
        return vectors if self.kept is None else spread(vectors, self.kept, len(self.values))

    def correlate(self, vectors: Array) -> Array:
        out = np.empty((len(vectors), self.values.shape[1] + 1))
        _product(self._padded(vectors), self.values, out[:, :-1])
        vectors.sum(axis=1, out=out[:, -1])
        return out

    def squares(self, weights: Array) -> Array:
        return DenseBand(self.rows, self.values**2, self.kept).correlate(weights)

    def add_gram(self, weights: Array, columns: Indices, rough: bool, total: Array) -> None:
        real = columns[columns < self.values.shape[1]]
        roots = np.sqrt(self._padded(weights))[:, None]
        order: Literal["C", "F"] = "F" if self.values.strides[0] < self.values.strides[1] else "C"
        block = np.empty((len(roots), columns.size), np.float32 if rough else np.float64, order)
        np.multiply(self.values[:, as_slice(real)], roots, out=block[:, : real.size])
        block[:, real.size :] = roots
        total += block.T @ block


def _dense_bands(X: Dense, rows: Indices, columns: Indices) -> list[Opener]:
    height = min(max(BAND_CELLS // max(columns.size, 1), 256), BAND_ROWS)
    if rows.size * columns.size > BAND_CELLS // 8:  # Enough to share among the threads.
        height = min(height, -(-rows.size // available()))
    in_place = columns.size == X.shape[1] and (
        (X.suits_blas and rows.size > 0.75 * X.shape[0]) or rows.size * columns.size > COPIED_CELLS
    )

    def opener(part: slice) -> Opener:
        span = slice(rows[part.start], rows[part.stop - 1] + 1)
        kept = None if span.stop - span.start == len(rows[part]) else rows[part] - span.start
        if in_place and not X.suits_blas:
            return lambda: DenseBand(part, X.take(span), kept)
        block = X.take(span, as_slice(columns))
        if not (in_place or kept is None):
            block, kept = Dense(block).take(kept), None
        band = DenseBand(part, block, kept)
        return lambda: band

    return [opener(part) for part in even_chunks(rows.size, height)]


def _sizes(X: Matrix) -> Indices:
    """What a pass costs for each column, in entries."""
    n, p = X.shape
    return 8 + (np.diff(X.values.indptr) if isinstance(X, Sparse) else np.full(p, n))


def is_worth_a_copy(X: Matrix, n_rows: int, features: Indices) -> bool:
    """Whether these features are too few for a panel of all of X to serve."""
    if features.size > X.shape[1]:
        return False
    columns, sizes = features[features < X.shape[1]], _sizes(X)
    large = isinstance(X, Dense) and n_rows * columns.size > COPIED_CELLS
    return bool(sizes[columns].sum() <= (0.25 if large else 0.6) * sizes.sum())


class Panel:
    """Shows `features` of those that it has `stored`. The feature after X's last is the ones."""

    def __init__(self, X: Matrix, rows: Indices, features: Indices) -> None:
        self.n_rows, p = rows.size, X.shape[1]
        columns = features[features < p]
        self.stored, self.dense = np.append(columns, p), isinstance(X, Dense)
        self.n_cells = int(_sizes(X)[columns].sum() * rows.size / X.shape[0]) + rows.size
        self._bands: Sequence[Opener] = (
            _dense_bands(X, rows, columns)
            if isinstance(X, Dense)
            else sparse_bands(X, rows, columns, BAND_ROWS)
        )
        self.positions = np.searchsorted(self.stored, features)

    def showing(self, features: Indices) -> Self | None:
        """This panel with other features on show, if it has them."""
        positions = self.stored.searchsorted(features)
        return self._at(positions) if (self.stored[positions] == features).all() else None

    @property
    def whole(self) -> Self:
        """This panel with all that it has stored on show."""
        return self._at(np.arange(self.stored.size))

    def _at(self, positions: Indices) -> Self:
        if positions.size == self.positions.size == self.stored.size:
            return self
        panel = copy(self)
        panel.positions = positions
        return panel

    def _shared(self, job: Callable[[Sequence[Opener]], Array], work: float) -> Array:
        if len(self._bands) == 1:
            return job(self._bands)
        parts = shares(len(self._bands), work)
        first, *others = parallel_map(lambda part: job(self._bands[part]), parts)
        return sum(others, first)

    def total(self, measure: Callable[[Band], Array], count: int) -> Array:
        """The sum over the bands of a measure that takes about `count` products."""
        if len(self._bands) == 1:
            return measure(self._bands[0]())

        def job(bands: Sequence[Opener]) -> Array:
            total = measure(bands[0]())
            for band in bands[1:]:
                checkpoint()
                total += measure(band())
            return total

        return self._shared(job, (self.n_cells + 8 * self.n_rows) * (2 + count / 2))

    def widened(self, coefs: Array) -> Array:
        """From the features on show to those stored, which is how bands take them."""
        return spread(coefs, self.positions, self.stored.size)

    def shown(self, values: Array) -> Array:
        return (
            values if self.positions.size == self.stored.size else values.take(self.positions, -1)
        )

    def sweep(self, coefs: Array, respond: Callable[[Array, slice], Array]) -> Array:
        """X' f(Xβ) for each row β, where `respond` is f on some of the rows of X."""
        wide = self.widened(coefs)
        return self.shown(
            self.total(lambda band: band.correlate(respond(band.times(wide), band.rows)), len(wide))
        )

    def visit(self, coefs: Array, use: Callable[[Array, slice], Array]) -> Array:
        """The sum of what `use` makes of each band's part of Xβ."""
        wide = self.widened(coefs)
        return self.total(lambda band: use(band.times(wide), band.rows), len(wide))

    def times(self, coefs: Array) -> Array:
        wide = self.widened(coefs)
        return np.hstack([band().times(wide) for band in self._bands])

    def correlate(self, vectors: Array) -> Array:
        return self.shown(
            self.total(lambda band: band.correlate(vectors[:, band.rows]), len(vectors))
        )

    def squares(self, weights: Array) -> Array:
        """The diagonal of X'WX for each row of `weights`."""
        return self.shown(self.total(lambda band: band.squares(weights[:, band.rows]), 4))

    def gram(self, weights: Array, columns: Indices, rough: bool) -> Array:
        """X'WX on some of the features on show; if `rough`, perhaps in single precision."""
        chosen = self.positions[columns]

        def job(bands: Sequence[Opener]) -> Array:
            total = np.zeros((chosen.size, chosen.size))
            for band in (opened() for opened in bands):
                checkpoint()
                band.add_gram(weights[band.rows], chosen, rough, total)
            return total

        total = self._shared(job, self.n_cells * (2 + self.n_cells / self.n_rows / 16))
        return total if self.dense else mirror(total)
