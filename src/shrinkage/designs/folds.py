"""Cutting rows into folds, without copying them.

On tall data, rows that play the same part in every split form a cell. Each cell's moments are
taken once and merged, so all the folds together cost one pass. Where the cells are too many or too
wide to keep, the rows that a fold leaves out are taken from the whole, if that is safe.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from shrinkage.designs.data import Fold, Folds, Split
from shrinkage.designs.moments import Moments, merge, without
from shrinkage.designs.rows import Rows
from shrinkage.designs.scatter import dense_moments
from shrinkage.matrices.dense import Dense
from shrinkage.runtime.arrays import AnyArray, Indices


def split_rows(data: Rows, splits: Sequence[Split], by_moments: bool) -> Folds:
    """`by_moments` says that the model can be fitted from moments alone."""
    n, p = data.X.shape
    affordable = max(n * p // 8, 2**21) // (p + data.n_targets) ** 2
    suited = by_moments and isinstance(data.X, Dense) and data.suits_moments()
    found = _cells(data, splits, min(affordable, 64)) if suited and n > 4 * p else None
    if found is None:
        training_rows = partial(_by_difference, data, data.moments()) if suited else data.selected

        def load_training_rows(index: int) -> Rows:
            return training_rows(splits[index][0])  # A `SplitList` decodes them on each access.

        tests = enumerate(test for _, test in splits)
        return Folds(data, [Fold(partial(load_training_rows, i), test) for i, test in tests])

    cells, roles = found
    parts = dense_moments(data.X, data.y, data.weights, cells)
    data.adopt(merge(parts))

    def merged(members: AnyArray) -> Moments:
        return merge([part for part, member in zip(parts, members, strict=True) if member])

    def training(rows: Indices, members: AnyArray) -> Rows:
        fold = data.selected(rows)
        fold.adopt(merged(members))
        return fold

    return Folds(
        data,
        [
            Fold(partial(training, train, role & 1), test, partial(merged, role & 2))
            for (train, test), role in zip(splits, roles, strict=True)
        ],
    )


def _by_difference(data: Rows, whole: Moments, train: Indices) -> Rows:
    fold = data.selected(train)
    out = np.flatnonzero(fold.weights != data.weights)
    if 0 < 3 * out.size <= whole.n_rows and not fold.weights[out].any() and fold.suits_moments():
        moments = without(whole, *dense_moments(data.X, data.y, data.weights, [out]))
        if moments is not None:
            fold.adopt(moments)
    return fold


def _cells(data: Rows, splits: Sequence[Split], most: int) -> tuple[list[Indices], AnyArray] | None:
    """The rows of each cell, and its role in each split: 1 to train, 2 to test, 3 for both.

    None if there are more than `most` cells, or a split repeats a row.
    """
    if len(splits) > min(most, 31):
        return None
    roles = np.zeros((len(splits), data.weights.size), np.uint8)
    for role, (train, test) in zip(roles, splits, strict=True):
        role[train] = 1
        repeats = np.count_nonzero(role) != train.size
        role[test] += 2
        if repeats or np.count_nonzero(role > 1) != test.size:
            return None
    codes = np.zeros(data.weights.size, np.int64)
    for role in roles:
        codes <<= 2
        codes |= role
    rows = data.used[np.argsort(codes[data.used], kind="stable")]
    starts = np.flatnonzero(np.diff(codes[rows])) + 1
    if starts.size >= most:
        return None
    cells = np.split(rows, starts)
    return cells, roles[:, [cell[0] for cell in cells]]
