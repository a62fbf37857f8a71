"""One pass over dense rows for their moments, shifted a block at a time before multiplying."""

from collections.abc import Sequence

import numpy as np

from shrinkage.designs.moments import Moments
from shrinkage.matrices.matrix import Matrix
from shrinkage.runtime.arrays import Array, Indices, as_slice, chunks
from shrinkage.runtime.linalg import add_gram, mirror
from shrinkage.runtime.threads import checkpoint, parallel_map, shares

# Up to this many columns NumPy's product is quicker than adding to a triangle in place.
NARROW = 128


def dense_moments(X: Matrix, y: Array, weights: Array, cells: Sequence[Indices]) -> list[Moments]:
    """The moments of each cell, an increasing list of rows of positive weight."""
    firsts = [slice(cell[0], cell[0] + 1) for cell in cells]
    origins = [np.concatenate([X.take(first)[0], y[:, first.start]]) for first in firsts]
    found = _moments_about(origins, X, y, weights, cells)
    # The first row is nearly always typical. Where it is not, too many digits have cancelled.
    for i, moments in enumerate(found):
        if ((moments.mean - origins[i]) ** 2 > 1e3 * moments.covariance.diagonal()).any():
            (found[i],) = _moments_about([moments.mean], X, y, weights, cells[i : i + 1])
    return found


def _moments_about(
    origins: Sequence[Array], X: Matrix, y: Array, weights: Array, cells: Sequence[Indices]
) -> list[Moments]:
    p, width = X.shape[1], origins[0].size
    # A further column of ones gives the sums, and more make up the multiple that BLAS prefers.
    padded = width + 4 - width % 4
    height = max(2**18 // padded // min(len(cells), 8), 384)
    pieces = [(i, cell[at]) for i, cell in enumerate(cells) for at in chunks(cell.size, height)]
    # Cells take turns down the rows, so that shuffled ones find their neighbours in the cache.
    pieces.sort(key=lambda piece: piece[1][0])
    by_row = X.take(slice(1)).strides[1] == 8

    def accumulate(share: slice) -> dict[int, Array]:
        scatters: dict[int, Array] = {}
        buffer = np.empty(min(height, weights.size) * padded)
        for i, rows in pieces[share]:
            checkpoint()
            block = buffer[: rows.size * padded].reshape((-1, padded), order="C" if by_row else "F")
            part = as_slice(rows)
            np.subtract(X.take(part), origins[i][:p], out=block[:, :p])
            np.subtract(y[:, part].T, origins[i][p:], out=block[:, p:width])
            block[:, width:] = 1.0
            if (weights[part] != 1).any():
                block *= np.sqrt(weights[part])[:, None]
            if i not in scatters:
                scatters[i] = np.zeros((padded, padded))
            if padded <= NARROW:
                scatters[i] += np.dot(block.T, block)  # `@` keeps the GIL for a small result.
            else:
                add_gram(scatters[i], block)
        return scatters

    work = sum(cell.size for cell in cells) * width * (1 + width / 32)
    sums = parallel_map(accumulate, shares(len(pieces), work))
    found = []
    for i, cell in enumerate(cells):
        scatter, *others = [share.pop(i) for share in sums if i in share]
        while others:
            scatter += others.pop()
        total = float(scatter[width, width])
        drift = scatter[:, width] / total
        if padded <= NARROW:
            scatter = scatter / total - drift * drift[:, None]
        else:
            add_gram(scatter, drift[None], -1.0, 1 / total)
            mirror(scatter)
        mean = origins[i] + drift[:width]
        found.append(Moments(cell.size, total, p, mean, _corner(scatter, width)))
    return found


def _corner(square: Array, size: int) -> Array:
    """The leading block, made contiguous in the square's own memory."""
    corner = square.reshape(-1)[: size * size].reshape(size, size)
    for top in range(0, size, 64):
        corner[top : top + 64] = square[top : min(top + 64, size), :size]
    return corner
