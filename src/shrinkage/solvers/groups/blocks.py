"""Block descent on groups, in the coordinates that make it converge quickly.

Each group is rotated so that its block of G is diagonal, and can be minimised over exactly. With
common factors split off, as G = G₀ + VV', the sweeps run on G₀, and t ≈ V'β follows them as a few
more coordinates: the multipliers of an augmented Lagrangian. The matrix is [[G₀, V], [−V', I]].
"""

from collections.abc import Callable

import numpy as np

from shrinkage.runtime.arrays import AnyArray, Array, Indices, Mask, chunks
from shrinkage.runtime.lanes import WIDTH, lane_rows
from shrinkage.runtime.threads import checkpoint, parallel_map, shares, stop_flag
from shrinkage.solvers.groups.descent import BLURRED, DONE, LIVE, descend
from shrinkage.solvers.groups.factors import Factors
from shrinkage.solvers.groups.one_group import BEND, WEIGHT
from shrinkage.solvers.groups.problem import GroupProblem, RowProblem
from shrinkage.solvers.penalty_table import LOWER, UPPER

# The entries of a matrix that are handled at a time.
CHUNK = 2**16


class BlockDescent:
    """With factors, a sweep may raise the objective."""

    def __init__(self, problem: GroupProblem, factors: Factors) -> None:
        self.problem, self.loadings, penalty = problem, factors.loadings, problem.penalty
        (r, p), groups, net = self.loadings.shape, penalty.groups, penalty.separable
        self.table = table = np.zeros((6, p + r))
        table[:BEND, :p], table[BEND, :p] = net.table, problem.column_norms**2
        self.edges, self.radii = groups.edges.astype(np.uintp), penalty.radii
        self.largest = int(groups.sizes[-1])
        if r:
            table[LOWER, p:], table[UPPER, p:], table[BEND, p:] = -np.inf, np.inf, factors.stiffness
            table[BEND, :p] -= (self.loadings**2).sum(axis=0)
            self.edges = np.append(groups.edges, p + 1 + np.arange(r)).astype(np.uintp)
            self.radii = np.append(penalty.radii, np.zeros(r))
        self.rotations: list[tuple[slice, Array]] = []
        for size in sorted(set(groups.sizes.tolist()) - {1}):
            members = groups.leaders[groups.sizes == size, None] + np.arange(size)
            loadings = self.loadings.T[members]
            values, vectors = _spectra(problem.blocks(members) - loadings @ loadings.mT)
            # Kinks tie a group to its axes. It then takes a gradient step, not the exact one.
            if net.bounded or penalty.sparse_within:
                table[BEND, members] = values[:, -1:]
            else:
                table[BEND, members] = np.maximum(values, 1e-14 * values[:, -1:])
                self.rotations.append((slice(members[0, 0], members[-1, -1] + 1), vectors))
        np.maximum(table[BEND], 1e-290, out=table[BEND])  # A GLM's curvature can underflow.
        # A multiplier moves by only a small share of its error, so its moves count for more.
        table[WEIGHT, :p], table[WEIGHT, p:] = np.sqrt(table[BEND, :p]), factors.stiffness
        if isinstance(problem, RowProblem):
            self.left, self.right = self._factored_matrix(problem.Z, factors.directions @ problem.Z)
        else:
            self.left = self._whole_matrix()
            self.right = self.left[:0]
        # A move of length 1 changes a penalised group's gradient by at most about this.
        self.gain = float(problem.column_norms.max(where=penalty.weights > 0, initial=1e-150))
        self.gain *= max(self.largest / 8, 1) ** 0.5

    def _whole_matrix(self) -> AnyArray:
        (r, p), inverse = self.loadings.shape, 1 / self.table[WEIGHT]
        matrix = _single_rows(p + r, p + r)

        def fill(rows: slice, turn: Callable[[Array], Array]) -> None:
            strip = self.problem.rows(rows)
            if r:
                strip -= np.dot(self.loadings[:, rows].T, self.loadings)
                matrix[rows, p : p + r] = turn(self.loadings[:, rows].T) * inverse[p:]
            np.multiply(self._rotate(turn(strip)), inverse[:p], matrix[rows, :p], casting="unsafe")

        self._by_strips(fill, p)
        if r:
            below = self._rotate(np.hstack([-self.loadings, np.eye(r)]))
            matrix[p:, : p + r] = below * inverse * inverse[p:, None]
        return matrix

    def _factored_matrix(self, Z: Array, scores: Array) -> tuple[AnyArray, AnyArray]:
        """With V = ZU, it is [[Z, 0], [0, I]] times the transpose of [[Z − VU', −V], [U', I]]."""
        (r, p), n = self.loadings.shape, Z.shape[1]
        left, right = _single_rows(p + r, n + r), _single_rows(p + r, n + r)
        below = np.hstack([scores, np.eye(r)])

        def fill(rows: slice, turn: Callable[[Array], Array]) -> None:
            left[rows, :n] = strip = turn(Z[rows])
            right[rows, : n + r] = shared = np.dot(turn(-self.loadings[:, rows].T), below)
            right[rows, :n] = np.add(strip, shared[:, :n], out=strip)

        self._by_strips(fill, n)
        right[p:, : n + r] = below / self.table[WEIGHT, p:, None]
        left[p:, n : n + r] = right[p:, n : n + r]
        return left, right

    def _by_strips(self, fill: Callable[..., None], width: int) -> None:
        """Call `fill` with some features, and what rotates their rows and divides by weights."""

        def call(strip: tuple[slice, Array | None]) -> None:
            rows, vectors = strip
            inverse = 1 / self.table[WEIGHT, rows, None]
            if vectors is None:
                return fill(rows, lambda values: values * inverse)
            stack = *vectors.shape[:2], -1
            turn = np.multiply(vectors.mT, inverse.reshape(stack), order="C")
            return fill(rows, lambda v: (turn @ v.reshape(*stack[:2], v.shape[1])).reshape(v.shape))

        height = max(CHUNK // width, 16)
        plain = self.rotations[0][0].start if self.rotations else self.loadings.shape[1]
        strips: list[tuple[slice, Array | None]] = [(rows, None) for rows in chunks(plain, height)]
        for slab, vectors in self.rotations:
            size = vectors.shape[1]
            for part in chunks(len(vectors), height // size):
                rows = slice(slab.start + part.start * size, slab.start + part.stop * size)
                strips.append((rows, vectors[part]))
        parallel_map(call, strips)

    def _rotate(self, rows: Array, back: bool = False) -> Array:
        """In place."""
        for slab, vectors in self.rotations:
            blocks = rows[:, slab].reshape(len(rows), *vectors.shape[:2]).swapaxes(0, 1)
            blocks[:] = blocks @ (vectors.mT if back else vectors)
        return rows

    def run(
        self, alphas: Array, coefs: Array, accuracy: Array, limit: int
    ) -> tuple[Array, Indices, Mask]:
        """Sweep until gradients are right to about `accuracy` × alpha.

        Returns the new coefficients, the sweeps that each took, and whether they were enough.
        """
        (m, k, p), goals, weights = coefs.shape, accuracy * alphas / self.gain, self.table[WEIGHT]
        rows = coefs.reshape(m * k, p)
        rows = np.concatenate([rows, rows @ self.loadings.T], axis=1)
        gradients, (states, counts) = np.empty(rows.shape), np.zeros((2, m), np.intp)
        while True:
            gradients[:, :p] = self.problem.gradients(rows[:, :p].reshape(m, k, p)).reshape(-1, p)
            if self.loadings.size:
                gradients[:, p:] = lag = rows[:, :p] @ self.loadings.T - rows[:, p:]
                gradients[:, :p] += lag @ self.loadings
            sizes = np.abs(self._rotate(rows)) * weights + np.abs(self._rotate(gradients)) / weights
            descend(
                self.left, self.right, self.table, self.edges, self.radii,
                alphas.repeat(k), goals, 0.3 / self.gain, rows, gradients, sizes.max() + 1e-300,
                self.largest, limit, stop_flag(), states, counts,
            )  # fmt: skip
            checkpoint()
            self._rotate(rows, back=True)
            if BLURRED not in states.tolist():
                return rows[:, :p].reshape(m, k, p), counts, states == DONE
            states[states == BLURRED] = LIVE


def _spectra(blocks: Array) -> tuple[Array, Array]:
    parts = shares(len(blocks), 100 * blocks.size)
    values, vectors = zip(*parallel_map(np.linalg.eigh, [blocks[p] for p in parts]), strict=True)
    return np.concatenate(values), np.concatenate(vectors)


def _single_rows(height: int, width: int) -> AnyArray:
    """Zeros in single precision, with each row padded to whole cache lines."""
    return lane_rows(height * -(-width // (2 * WIDTH))).view(np.float32).reshape(height, -1)
