"""The block of a Hessian that covers the working set, computed as features join it."""

from typing import Protocol

import numpy as np

from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.jit import kernel


class Hessian(Protocol):
    n_features: int
    whole_gram: Array | None

    def gram(self, rows: Indices, columns: Indices) -> Array: ...


class GramBlock:
    """Entry (i, j) of `matrix` belongs to features[i] and features[j]; it may have spare room."""

    def __init__(self, hessian: Hessian) -> None:
        self.hessian = hessian
        whole = hessian.whole_gram
        self.matrix = np.empty((0, 0)) if whole is None else whole
        self.features = np.arange(0 if whole is None else hessian.n_features)
        self._positions = np.full(hessian.n_features, -1) if whole is None else self.features

    def cover(self, wanted: Indices) -> Indices:
        """The positions of the wanted features, which take over those of unwanted ones."""
        positions = self._positions[wanted]
        if self.hessian.whole_gram is not None or not (missing := positions < 0).any():
            return positions
        if missing.all():
            self._positions[self.features] = -1
            self._positions[wanted], self.features = np.arange(wanted.size), wanted.copy()
            self.matrix = np.ascontiguousarray(self.hessian.gram(wanted, wanted))
            return self._positions[wanted]
        new, size = wanted[missing], self.features.size
        free = np.ones(max(size, wanted.size), bool)
        free[positions[~missing]] = False
        slots = np.flatnonzero(free)[: new.size]
        if free.size > len(self.matrix):
            room = min(free.size * 3 // 2, self.hessian.n_features)
            old, self.matrix = self.matrix, np.zeros((room, room))
            self.matrix[:size, :size] = old[:size, :size]

        # What is not wanted now gets no entries against the new features, so it is forgotten.
        self._positions[self.features] = -1
        positions[missing] = slots
        self._positions[wanted] = positions
        self.features = np.concatenate([self.features, new[new.size - (free.size - size) :]])
        self.features[slots] = new
        block = np.ascontiguousarray(self.hessian.gram(new, wanted))
        _insert(self.matrix, slots, positions, block)
        return positions


@kernel
def _insert(matrix: Array, rows: Indices, columns: Indices, block: Array) -> None:
    """Write the block and its transpose, a few rows at a time so that both stay in the cache."""
    for top in range(0, len(rows), 8):
        for b, j in enumerate(columns):
            for a in range(top, min(top + 8, len(rows))):
                i = np.uintp(rows[a])
                matrix[i, np.uintp(j)] = matrix[np.uintp(j), i] = block[a, b]
