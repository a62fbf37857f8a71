"""scikit-learn's splitters as cells of rows, which a partition can work out for itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.utils import check_random_state

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import AnyArray, Selection

CellSplit = tuple[Sequence[int], Sequence[int]]

MOST_FOLDS = 255
# One task draws the permutation, in five bytes a row.
MOST_SHUFFLED_ROWS = 250_000_000


@dataclass(frozen=True)
class Plan:
    """Cells are runs of rows between `edges`, or else are listed by the Dask array `labels`."""

    splits: Sequence[CellSplit]
    edges: AnyArray | None = None
    labels: Any = None


def most_cells(splitter: Any, grouped: bool) -> int:
    """Refuses, without reading anything, a splitter that cannot be streamed."""
    kind = type(splitter)
    if kind not in (KFold, TimeSeriesSplit, GroupKFold):
        raise InputError(
            "This cv lists the rows of each split, which cannot be done for a Dask collection. "
            "Pass a number of folds, KFold, TimeSeriesSplit, or GroupKFold with groups."
        )
    if grouped != (kind is GroupKFold):
        raise InputError(
            f"{kind.__name__} would ignore groups. Pass cv=GroupKFold() or a number of folds."
            if grouped
            else "GroupKFold needs groups. Pass them to fit."
        )
    if splitter.n_splits > MOST_FOLDS:
        raise InputError(
            f"cv has {splitter.n_splits} splits, but a Dask collection can have at most "
            f"{MOST_FOLDS}. Pass cv=10."
        )
    if kind is not TimeSeriesSplit:
        return splitter.n_splits
    return splitter.n_splits * (1 + bool(splitter.gap) + bool(splitter.max_train_size)) + 1


def plan(splitter: Any, sizes: Sequence[int], groups: Any) -> Plan:
    """For partitions of these sizes. `groups` is a column of folds, from `group_folds`."""
    n = sum(sizes)
    if splitter is None:
        return Plan([], np.array([0, n]))
    count = splitter.n_splits
    if type(splitter) is TimeSeriesSplit:
        return _forward(splitter, n)
    if groups is not None:
        return Plan(leave_each_out(range(count)), labels=groups)
    if count > n:
        raise InputError(f"cv has {count} splits, but X has only {n} rows.")
    edges = np.cumsum([0, *(n // count + (fold < n % count) for fold in range(count))])
    if not splitter.shuffle:
        return Plan(leave_each_out(range(count)), edges)
    if n > MOST_SHUFFLED_ROWS:
        raise InputError(
            f"KFold(shuffle=True) must permute all the rows in one place, and {n:,} is more than "
            f"{MOST_SHUFFLED_ROWS:,}. Pass a row identifier as groups, which are hashed to folds."
        )
    # A fixed seed, so that a task that is run again draws the same folds.
    seed = splitter.random_state
    if not isinstance(seed, int | np.integer):
        seed = check_random_state(seed).randint(2**31)
    labels = da.from_delayed(dask.delayed(_shuffled)(edges, seed), (n, 1), np.uint8)
    return Plan(leave_each_out(range(count)), labels=labels.rechunk((tuple(sizes), 1)))


def leave_each_out(cells: Sequence[int]) -> list[CellSplit]:
    return [([other for other in cells if other != cell], [cell]) for cell in cells]


def cells_between(edges: AnyArray, start: int, stop: int) -> dict[int, Selection]:
    """The rows of each cell among those from `start` to `stop`, counted from `start`."""
    runs = enumerate(pairwise((edges.clip(start, stop) - start).tolist()))
    return {cell: slice(first, last) for cell, (first, last) in runs if first < last}


def cells_labelled(labels: AnyArray) -> dict[int, Selection]:
    ends = np.bincount(labels).cumsum()
    groups = enumerate(np.split(np.argsort(labels, kind="stable"), ends[:-1]))
    return {cell: rows for cell, rows in groups if rows.size}


def _shuffled(edges: AnyArray, seed: int) -> AnyArray:
    order = np.arange(edges[-1], dtype=np.uint32)
    check_random_state(seed).shuffle(order)
    labels = np.empty((order.size, 1), np.uint8)
    for fold, rows in enumerate(np.split(order, edges[1:-1])):
        labels[rows] = fold
    return labels


def _forward(splitter: TimeSeriesSplit, n: int) -> Plan:
    count, gap = splitter.n_splits, splitter.gap
    size = n // (count + 1) if splitter.test_size is None else splitter.test_size
    if size < 1 or n <= gap + count * size:
        raise InputError(f"X has only {n} rows, which is too few for {splitter!r}.")
    tests = n - size * np.arange(count, 0, -1)
    firsts = np.maximum(tests - gap - (splitter.max_train_size or n), 0)
    bounds = np.column_stack([firsts, tests - gap, tests, tests + size])
    edges = np.union1d(bounds, 0)
    cells = np.searchsorted(edges, bounds).tolist()
    return Plan([(range(a, b), range(c, d)) for a, b, c, d in cells], edges)


def group_folds(splitter: GroupKFold) -> Callable[[Any], AnyArray]:
    """Hashes a block of groups to a column of folds, alike in every partition and process."""
    count = splitter.n_splits
    salt = check_random_state(splitter.random_state).randint(2**31) if splitter.shuffle else 0

    def folds(groups: Any) -> AnyArray:
        import pandas as pd

        values = np.asarray(groups).ravel()
        if pd.isna(values).any():
            raise InputError("groups has missing values. Give every row a group.")
        # One group may be stored as 7 in one partition and as 7.0 in another.
        if values.dtype.kind in "fiub":
            values = values.astype(np.float64) + 0.0
        hashes = pd.util.hash_array(values.astype(object) if values.dtype.kind == "U" else values)
        return (pd.util.hash_array(hashes ^ np.uint64(salt)) % count).astype(np.uint8)[:, None]

    return folds
