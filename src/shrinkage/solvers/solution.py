"""What every solver is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Protocol

import numpy as np

from shrinkage.problem.certificate import Certificate, certify_all
from shrinkage.problem.loss import Loss
from shrinkage.problem.penalty import Penalty
from shrinkage.runtime.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Stopping:
    tol: float = 1e-8
    max_iter: int | None = None


class Solver(IntEnum):
    """The algorithm that produced a fit. It shows where one solver fell back on another."""

    CLOSED_FORM = auto()
    CHOLESKY = auto()
    PRIMAL_DECOMPOSITION = auto()
    DUAL_DECOMPOSITION = auto()
    CONJUGATE_GRADIENTS = auto()
    ACTIVE_SET = auto()
    COORDINATE_DESCENT = auto()
    DUAL_NEWTON = auto()
    PROXIMAL_DESCENT = auto()
    BLOCK_DESCENT = auto()
    GROUP_NEWTON = auto()
    ACCELERATED_GRADIENT = auto()
    DENSE_NEWTON = auto()
    PROXIMAL_NEWTON = auto()
    ITERATIVE_NEWTON = auto()
    BATCHED_NEWTON = auto()
    KERNEL_NEWTON = auto()
    QR = auto()

    def repeat(self, count: int) -> Indices:
        return np.full(count, self.value)


# Coefficients of shape (alphas, outputs, features), and each alpha's iterations and `Solver`.
type SolverResult = tuple[Array, Indices, Indices]


class Method(Protocol):
    def solve(self, working: Indices, alphas: Array, start: Array) -> SolverResult:
        """Solve at each alpha in turn, with every feature outside `working` held at zero.

        `start`, of shape (outputs, all features), is the last answer. The result has
        coefficients for the working set only.
        """


@dataclass(frozen=True)
class Solution:
    """Coefficients of shape (alphas, outputs, support); the other features' are zero."""

    support: Indices
    coefs: Array
    gaps: Array
    objectives: Array
    certified: Mask
    n_iters: Indices
    solvers: Indices  # a `Solver` for each row

    @classmethod
    def of(
        cls, support: Indices, coefs: Array, proof: Certificate, n_iters: Indices, solvers: Indices
    ) -> Solution:
        return cls(support, coefs, proof.gaps, proof.objectives, proof.certified, n_iters, solvers)

    @classmethod
    def judged(
        cls,
        loss: Loss,
        penalty: Penalty,
        alphas: Array,
        tol: float,
        coefs: Array,
        n_iters: Indices,
        solvers: Indices,
    ) -> Solution:
        """Any coefficients, given for every feature, with their certificates."""
        proof = certify_all(loss, penalty, alphas, coefs, tol)
        return cls.of(np.arange(loss.n_features), coefs, proof, n_iters, solvers)

    def stalled(self, stopping: Stopping) -> Mask:
        """The rows that are uncertified although `max_iter` would have let them go on."""
        return ~self.certified & (self.n_iters != stopping.max_iter)

    def take(self, rows: Indices | Mask) -> Solution:
        parts = self.coefs, self.gaps, self.objectives, self.certified, self.n_iters, self.solvers
        return Solution(self.support, *(part[rows] for part in parts))  # type: ignore[arg-type]


def assemble(count: int, pieces: Sequence[tuple[Indices, Solution]]) -> Solution:
    """One solution of `count` rows from (rows, solution) pairs. Later pieces replace earlier."""
    if len(pieces) == 1 and (pieces[0][0] == np.arange(count)).all():
        return pieces[0][1]
    used = [piece.coefs.any(axis=(0, 1)) for _, piece in pieces]
    support = np.unique(
        np.concatenate([p.support[u] for (_, p), u in zip(pieces, used, strict=True)])
    )
    coefs = np.zeros((count, pieces[0][1].coefs.shape[1], support.size))
    whole = Solution(
        support,
        coefs,
        np.empty(count),
        np.empty(count),
        np.empty(count, bool),
        np.empty(count, np.intp),
        np.empty(count, np.intp),
    )
    for (rows, piece), mask in zip(pieces, used, strict=True):
        block = np.zeros((rows.size, *coefs.shape[1:]))
        block[..., np.searchsorted(support, piece.support[mask])] = piece.coefs[..., mask]
        coefs[rows] = block
        whole.gaps[rows], whole.objectives[rows] = piece.gaps, piece.objectives
        whole.certified[rows], whole.n_iters[rows] = piece.certified, piece.n_iters
        whole.solvers[rows] = piece.solvers
    return whole


def improved(solution: Solution, rows: Indices, second: Solution) -> Solution:
    """`solution`, with a second attempt at some rows wherever that is certified or closer."""
    better = second.certified | (second.gaps < np.nan_to_num(solution.gaps[rows], nan=np.inf))
    count = solution.gaps.size
    return assemble(count, [(np.arange(count), solution), (rows[better], second.take(better))])


def in_any_order(solve: Callable[[Array], Solution], alphas: Array) -> Solution:
    """Call a solver that needs decreasing alphas, and return its rows in the order given."""
    if alphas.size == 1 or (alphas[1:] <= alphas[:-1]).all():
        return solve(np.array(alphas))
    order = np.argsort(-alphas, kind="stable")
    return solve(alphas[order]).take(np.argsort(order))
