"""Ridge's leave-one-out residuals without refitting: a row's residual over 1 − its leverage."""

from collections.abc import Callable

import numpy as np

from shrinkage.designs.design import Design
from shrinkage.designs.rows import Rows
from shrinkage.runtime.arrays import Array, Indices, Selection, as_slice, row_dots
from shrinkage.solvers.ridge.pencil import RowPencil, column_pencils, row_pencil

# Gives the residuals of some rows, with shape (alphas, targets, rows). NaN marks one that the
# shortcut cannot give, because the row's leverage is one to within round-off.
Residuals = Callable[[Selection], Array]


def leave_one_out(
    data: Rows, design: Design, features: Indices, penalty: Array, alphas: Array
) -> Residuals:
    """`penalty` is the diagonal of P, or Γ with P = Γ'Γ."""
    if (pencil := row_pencil(design, features, penalty)) is not None:
        return _by_rows(pencil, alphas)
    return _by_columns(data, design, features, penalty, alphas)


def _by_columns(
    data: Rows, design: Design, features: Indices, penalty: Array, alphas: Array
) -> Residuals:
    columns, cross, pencils = as_slice(features), design.cross, []
    for band, pencil in column_pencils(design, features, penalty, alphas):
        filters = pencil.filters(alphas[band])
        rotated = filters[:, None] * (cross[:, columns] @ pencil.basis)
        pencils.append(
            (band, pencil.basis, filters, rotated.reshape(len(filters) * len(cross), -1))
        )

    def residuals(rows: Selection) -> Array:
        block = data.X.take(rows, columns) - design.centre[columns]
        weights = data.weights[rows] / design.total_weight
        out = np.empty((alphas.size, data.n_targets, weights.size))
        for band, basis, filters, rotated in pencils:
            scores = basis.T @ block.T
            errors = (rotated @ scores).reshape(len(filters), -1, weights.size)
            np.subtract(data.y[:, rows] - design.y_centre[:, None], errors, out=errors)
            np.square(scores, out=scores)
            scores *= weights
            slack = filters @ scores
            np.subtract(1 - design.centred * weights, slack, out=slack)
            if not slack.min() > 1e-7:
                slack[~(slack > 1e-7)] = np.nan
            errors /= slack[:, None]
            out[band] = errors
        return out

    return residuals


def _by_rows(pencil: RowPencil, alphas: Array) -> Residuals:
    design, k = pencil.design, len(pencil.y)
    if (diagonals := pencil.inverse_diagonals(alphas)) is not None:
        duals = pencil.duals(alphas, np.arange(k)).reshape(alphas.size, k, -1)
    else:
        values, vectors = pencil.spectrum
        if values.min() + alphas.min() < 1e-8 * values.max():
            values, vectors = pencil.precise_spectrum()
        filters = 1 / (values + alphas[:, None])
        filters[values.min() + alphas < 1e-20 * values.max()] = np.nan
        duals, diagonals = filters[:, None] * (pencil.y @ vectors.T) @ vectors, filters @ vectors**2
    # A row that the unpenalised columns fit by themselves has a leverage of one.
    scales = np.where(1 - row_dots(pencil.fixed, pencil.fixed) < 1e-12, np.nan, pencil.roots)
    out = np.full((alphas.size, k, design.weights.size), np.nan)
    out[..., design.rows] = duals / (diagonals * scales)[:, None]
    return lambda rows: out[..., rows]
