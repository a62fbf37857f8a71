"""The quadratic model that least-squares solvers see.

With weights that sum to one, and X and y centred if there is an intercept, half the mean squared
residual is β'Hβ/2 − c'β + y'Wy/2, where H = X'WX and c = X'Wy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from shrinkage.runtime.arrays import EPS, AnyArray, Array, Indices, row_dots
from shrinkage.runtime.linalg import cholesky, solve_cholesky, solve_triangular

# The largest square matrix that is formed when another method exists.
MAX_GRAM_ORDER = 8192


@dataclass(frozen=True)
class Summary:
    """The first two moments of each column of X and then of y."""

    n_rows: int
    total_weight: float
    n_features: int
    mean: Array
    variance: Array
    epsilon: float  # as in `Matrix`


@dataclass(frozen=True)
class Factor:
    """R'R = A[kept, kept] / outer(scales, scales), for a largest independent set of columns."""

    kept: Indices
    scales: Array
    triangle: Array
    condition: float

    def solve(self, rows: Array) -> Array:
        scaled = rows[:, self.kept] / self.scales
        solved = np.zeros(rows.shape)
        solved[:, self.kept] = solve_cholesky(self.triangle, scaled) / self.scales
        return solved

    def compute_hat_diagonal(self, ridge: Array) -> Array:
        """Return the diagonal of A⁻¹H, where A = H + diag(ridge) is the factorised matrix."""
        half = solve_triangular(self.triangle, np.diag(1 / self.scales), transposed=True)
        diagonal = np.zeros(ridge.size)
        diagonal[self.kept] = 1 - ridge[self.kept] * row_dots(half, half)
        return diagonal


def factorise(symmetric: Array) -> Factor:
    """Cholesky's method on a unit diagonal, with pivoting only if the matrix needs it."""
    scales = np.sqrt(symmetric.diagonal())
    if not scales.size:  # LAPACK would print a complaint.
        return Factor(np.empty(0, np.intp), scales, symmetric, 1.0)
    scales[scales == 0] = 1.0
    scaled = symmetric / scales
    scaled /= scales[:, None]
    triangle = np.array(scaled, order="C")
    norm = lapack.dlange("1", triangle.T)
    if cholesky(triangle) and (inverse := lapack.dpocon(triangle.T, norm, "L")[0]) > 1e-13:
        return Factor(np.arange(len(scales)), scales, triangle, 1 / inverse)
    lower, order, rank, _ = lapack.dpstrf(scaled, tol=1e-11, lower=True)
    kept = order[:rank].astype(np.intp) - 1
    return Factor(kept, scales[kept], np.ascontiguousarray(lower[:rank, :rank].T), np.inf)


def without_round_off(mean: Array, variance: Array) -> Array:
    """The variances, with zero for columns that differ only in their last bits."""
    return np.where(variance > (2 * EPS * mean) ** 2, variance, 0.0)


class Design(ABC):
    """H, c and y'Wy, through a few coarse calls. Lists of features are in increasing order."""

    cross: Array  # c, one row a target
    # All of H, perhaps with further rows and columns after it, where it is at hand.
    whole_gram: Array | None = None

    def __init__(self, summary: Summary, centred: bool) -> None:
        self.summary, self.centred = summary, centred
        self.n_rows, self.total_weight = summary.n_rows, summary.total_weight
        p = self.n_features = summary.n_features
        centre = summary.mean if centred else np.zeros(summary.mean.size)
        squares = summary.variance if centred else summary.variance + summary.mean**2
        self.centre, self.y_centre = centre[:p], centre[p:]
        self.diagonal, self.y_square = squares[:p], squares[p:]
        self.variance = summary.variance[:p]
        self.memo: dict[str, tuple[bytes, Any]] = {}

    def remember[Value](
        self, name: str, inputs: Sequence[AnyArray], make: Callable[[], Value]
    ) -> Value:
        """Keep the latest decomposition of each kind: solving, certifying and scoring share it."""
        key, last = b"".join(array.tobytes() for array in inputs), self.memo.get(name)
        if last is None or last[0] != key:
            last = self.memo[name] = key, make()
        return last[1]

    @cached_property
    def norms(self) -> Array:
        """The size of each column as it is multiplied, which sets the round-off of a product."""
        return np.sqrt(self.diagonal)

    @abstractmethod
    def gram(self, rows: Indices, columns: Indices) -> Array:
        """A block of H, in a new array."""

    @abstractmethod
    def residual(
        self, support: Indices, coefs: Array, targets: Indices | None
    ) -> tuple[Array, Array]:
        """X'Wr and r'Wr for r = y − Xβ, for each row β and its target (y = 0 if there are none)."""

    @abstractmethod
    def root(self) -> Array | None:
        """Z with Z'Z = [X y]'W[X y], by QR, which does not square the condition number.

        None if the rows are not at hand, or Z is too large to hold.
        """

    def factor(self, features: Indices, curvature: Array) -> Factor:
        """Factorise a block of H + diag(curvature)."""
        inputs = features, curvature
        return self.remember("factor", inputs, lambda: self._factorise(*inputs))

    def _factorise(self, features: Indices, curvature: Array) -> Factor:
        block = self.gram(features, features)
        block.flat[:: features.size + 1] += curvature
        return factorise(block)

    def compute_dependence_errors(self, features: Indices, curvature: Array) -> Array:
        """Bound the change that makes each column which `solve` omits exactly dependent.

        It is zero for the other columns, and for designs too imprecise to determine a rank.
        """
        return np.zeros(features.size)

    def solve(
        self, features: Indices, curvature: Array, rows: Array, reduction: float = 1e-8
    ) -> Array:
        """Solve with a block of H + diag(curvature), leaving at most `reduction` of each row."""
        return self.factor(features, curvature).solve(rows)
