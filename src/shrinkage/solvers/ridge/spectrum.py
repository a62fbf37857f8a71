"""The singular values of X, as far as they can be had from what a ridge fit already holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.designs.root import independent_columns
from shrinkage.designs.row_design import RowDesign
from shrinkage.matrices.dense import Dense
from shrinkage.runtime.arrays import AnyArray, Array, Indices
from shrinkage.runtime.threads import threaded_blas
from shrinkage.solvers.ridge.path import suits_iteration
from shrinkage.solvers.ridge.pencil import column_pencils, row_pencil


def degrees_of_freedom(design: Design, features: Indices, penalty: Array, alphas: Array) -> Array:
    """The trace of ridge's hat matrix, without the intercept. NaN where X is never decomposed."""
    if not features.size:
        return np.zeros(alphas.size)
    if suits_iteration(design):
        return np.full(alphas.size, np.nan)
    if (rows := row_pencil(design, features, penalty)) is not None:
        return rows.degrees_of_freedom(alphas)
    if alphas.size == penalty.ndim == 1 and (ridge := alphas[0] * penalty).all():
        return design.factor(features, ridge).compute_hat_diagonal(ridge).sum(keepdims=True)
    traces = np.zeros(alphas.size)
    for band, pencil in column_pencils(design, features, penalty, alphas):
        traces[band] = pencil.degrees_of_freedom(alphas[band])
    return traces


def eigenvalue_range(design: Design, features: Indices, weights: Array) -> tuple[float, float]:
    """About the least and greatest positive eigenvalue of H, in units of the penalty's weights."""
    penalised = weights > 0
    squares = design.diagonal[features][penalised] / weights[penalised]
    if not squares.any():
        return 1.0, 1.0
    low, high = squares[squares > 0].min(), squares.sum()
    if suits_iteration(design):
        return low, high
    if (rows := row_pencil(design, features, weights)) is not None:
        values = rows.spectrum[0]
    else:
        chosen, scales = features[penalised], np.sqrt(weights[penalised])
        values = _eigenvalues(design.gram(chosen, chosen) / scales / scales[:, None])
    return min(low, values[values > 1e-13 * values.max()].min()), values.max()


def _eigenvalues(symmetric: Array) -> AnyArray:
    with threaded_blas(3 * len(symmetric)):
        return np.linalg.eigvalsh(symmetric)


@dataclass
class Spectrum:
    """The rank and singular values of a least-squares fit, the latter worked out on demand."""

    rank: int
    length: int
    square: Array  # a Gram matrix of X, or else the squared singular values

    @cached_property
    def singular_values(self) -> Array:
        squares = self.square if self.square.ndim == 1 else np.linalg.eigvalsh(self.square)[::-1]
        return np.sqrt(np.pad(squares[: self.rank], (0, self.length - self.rank)))


def spectrum(design: Design) -> Spectrum | None:
    """Call after an unpenalised fit, which will have turned to QR if the rank was in doubt."""
    features = np.flatnonzero(design.diagonal)
    length, total = min(design.n_rows, design.n_features), design.total_weight
    if (root := design.memo.get("root", (b"", None))[1]) is not None:
        rank = len(independent_columns(root.X, root.X[:, :0], root.input_errors)[0])
        return Spectrum(rank, length, total * np.linalg.svd(root.X, compute_uv=False) ** 2)
    if suits_iteration(design) or (
        isinstance(design, RowDesign) and not isinstance(design.X, Dense)
    ):
        return None  # It may have been solved by iteration, which does not show the rank.
    if (rows := row_pencil(design, features, np.ones(features.size))) is not None:
        kernel = rows.kernel - rows.filler * rows.fixed @ rows.fixed.T
        return Spectrum(design.n_rows - design.centred, length, total * kernel)
    return Spectrum(min(features.size, length), length, total * design.gram(features, features))
