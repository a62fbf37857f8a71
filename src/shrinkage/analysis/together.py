"""Small least-squares problems, solved for a batch of resamples at once.

With few columns, the moments of a batch are one matrix product: counts × the products within each
row. With few rows, ridge needs only XX', which all resamples share. A resample whose equations are
ill-conditioned, or whose signs do not settle, is marked and left to the general solver.
"""

from collections.abc import Callable, Iterator

import numpy as np

from shrinkage.analysis.draws import Draws
from shrinkage.designs.rows import Rows
from shrinkage.matrices.dense import Dense
from shrinkage.runtime.arrays import Array, Mask, chunks
from shrinkage.runtime.progress import advance
from shrinkage.runtime.threads import parallel_map
from shrinkage.selection.least_squares import LeastSquaresModel

# Coefficients (resamples, targets, features), intercepts, and which resamples can be trusted.
Batch = tuple[Array, Array, Mask]
Solver = Callable[[Iterator[Array]], Batch]  # from the resamples' counts of each row, in pieces

MOST_COLUMNS, MOST_ROWS, MOST_CELLS, BATCH_CELLS = 100, 200, 2**23, 2**18
WORST_CONDITION = 1e6
MOST_PIVOTS = 12


def in_batches(
    model: LeastSquaresModel, data: Rows, alpha: float, start: Array, draws: Draws
) -> Batch | None:
    """None if the problem does not suit batches. `start` is the fit to all the rows."""
    options, n = model.options, data.weights.size
    is_free = np.isinf(options.lower).all() and np.isinf(options.upper).all()
    if not (is_free and model.tikhonov is None and isinstance(data.X, Dense)):
        return None
    width = data.n_features + data.n_targets + 1
    is_plain_ridge = options.l1_ratio == 0 and np.all(alpha * options.factors)
    is_short = n <= min(MOST_ROWS, width) and n * width <= MOST_CELLS
    if is_short and is_plain_ridge and not options.standardize:
        order, solver = n, _by_rows(model, data, alpha)
    elif width <= min(MOST_COLUMNS, n) and n * width**2 <= 2 * MOST_CELLS:
        order, solver = width, _by_columns(model, data, alpha, start)
    else:
        return None

    def solve(batches: slice) -> Batch:
        numbers = range(draws.n_batches)[batches]
        advance(len(numbers) / draws.n_batches)
        return solver(draws.counts(draws.picks(batch)) for batch in numbers)

    together = min(max(BATCH_CELLS // (draws.batch_size * order**2), 1), 8)
    parts = parallel_map(solve, chunks(draws.n_batches, together))
    coefs, intercepts, trusted = map(np.concatenate, zip(*parts, strict=True))
    return coefs, intercepts, trusted


def _by_rows(model: LeastSquaresModel, data: Rows, alpha: float) -> Solver:
    """β = X'a, where a solves one equation for each row."""
    X, centred = data.X.take().astype(np.float64), model.fit_intercept
    origin = np.average(X, axis=0, weights=data.weights) * centred
    X -= origin
    scaled = X / model.options.factors
    kernel = X @ scaled.T

    def solve(counts: Iterator[Array]) -> Batch:
        weights = np.vstack(list(counts)) * data.weights
        total = weights.sum(axis=1, keepdims=True)
        ridge, roots = alpha * (np.ones_like(total) if model.on_sums else total), np.sqrt(weights)
        shares = weights / total * centred
        drift, y_mean = shares @ kernel, shares @ data.y.T
        drift -= np.vecdot(drift, shares)[:, None] / 2
        system = (kernel - drift[:, None] - drift[..., None]) * roots[:, None] * roots[..., None]
        system += ridge[..., None] * np.eye(len(X))
        trusted = weights @ kernel.diagonal() < WORST_CONDITION * ridge[:, 0]
        system[~trusted] = np.eye(len(X))
        sides = (data.y.T - y_mean[:, None]) * roots[..., None]
        duals = np.linalg.solve(system, sides).mT * roots[:, None]
        duals -= duals.sum(axis=2, keepdims=True) * shares[:, None]
        coefs = (duals.reshape(-1, len(X)) @ scaled).reshape(*y_mean.shape, -1)
        return coefs, y_mean - np.vecdot(coefs, (origin + shares @ X)[:, None]), trusted

    return solve


def _by_columns(model: LeastSquaresModel, data: Rows, alpha: float, start: Array) -> Solver:
    table, options, p = np.column_stack([data.X.take(), data.y.T]), model.options, data.n_features
    origin = np.average(table, axis=0, weights=data.weights)
    table = np.vstack([np.ones(len(table)), (table - origin).T])
    products = np.vstack([table[i] * data.weights * table[i:] for i in range(len(table))])
    places = np.zeros((len(table), len(table)), np.intp)
    places[np.triu_indices(len(table))] = np.arange(len(products))
    places = np.maximum(places, places.T)

    def solve(counts: Iterator[Array]) -> Batch:
        # Each resample's Σ w z z', for z = (1, x − origin, y − origin).
        sums = np.vstack([piece @ products.T for piece in counts]).take(places, axis=1)
        total = sums[:, 0, :1]
        drift, raw = sums[:, 0, 1:] / total, sums[:, 1:, 1:] / total[..., None]
        gram, mean = raw - drift[:, None] * drift[..., None], origin + drift
        variance = gram.diagonal(0, 1, 2).copy()
        # A column that is constant, or nearly so, in a resample has cancelled.
        trusted = (variance > raw.diagonal(0, 1, 2) / 100 + 1e-24 * origin**2).all(axis=1)
        if not model.fit_intercept:
            gram += mean[:, None] * mean[..., None]
            mean = np.zeros_like(mean)
        spreads = options.scales(variance[:, :p]) * np.ones((len(gram), p))
        strengths = alpha * options.factors * spreads / (total if model.on_sums else 1.0)
        system = (
            gram[:, :p, :p] + np.eye(p) * ((1 - options.l1_ratio) * strengths * spreads)[:, None]
        )
        system[~trusted] = np.eye(p)

        scales = np.sqrt(system.diagonal(0, 1, 2))[..., None]
        system /= scales * scales.mT
        inverse = np.linalg.inv(system + 1e-12 * np.eye(p))
        trusted &= np.abs(inverse.diagonal(0, 1, 2)).sum(axis=1) < WORST_CONDITION / 10
        system[~trusted] = np.eye(p)
        sides, kinks = gram[:, :p, p:] / scales, options.l1_ratio * strengths / scales[..., 0]
        if kinks.any():
            parts = [_pivot(system, sides[..., t], kinks, row) for t, row in enumerate(start)]
            coefs, settled = (np.stack(each, axis=-1) for each in zip(*parts, strict=True))
            trusted &= settled.all(axis=1)
        else:
            coefs = inverse @ sides
            coefs += inverse @ (sides - system @ coefs)  # Undoes what was added to the diagonal.
        coefs = (coefs / scales).mT
        return coefs, mean[:, p:] - np.vecdot(coefs, mean[:, None, :p]), trusted

    return solve


def _pivot(system: Array, sides: Array, kinks: Array, start: Array) -> tuple[Array, Mask]:
    """Lassos, by guessing the signs and solving. Signs that give themselves back are optimal."""
    signs = np.where(kinks > 0, np.sign(start), 1.0)
    coefs, settled = np.zeros(sides.shape), np.zeros(len(sides), bool)
    for _ in range(MOST_PIVOTS):
        if not (rows := np.flatnonzero(~settled)).size:
            break
        guess, matrix, kink = signs[rows], system[rows], kinks[rows]
        active = guess != 0
        reduced = np.where(active[:, None] & active[..., None], matrix, np.eye(start.size))
        solved = np.linalg.solve(reduced, ((sides[rows] - kink * guess) * active)[..., None])
        coefs[rows], pull = solved[..., 0], sides[rows] - (matrix @ solved)[..., 0]
        stays = (coefs[rows] * guess > 0) | (kink == 0)
        signs[rows] = np.where(active, guess * stays, np.sign(pull) * (np.abs(pull) > kink))
        settled[rows] = (signs[rows] == guess).all(axis=1)
    return coefs, settled
