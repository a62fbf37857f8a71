"""How rows are divided into folds: the same way for the outer folds and for those inside them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from shrinkage.designs.data import Split
from shrinkage.runtime.arrays import AnyArray, Indices

# Errors at neighbouring times are alike, so they are compared in this many long runs.
RUNS = 10
MIN_UNITS = 4


def rank_values(column: pl.Series) -> Indices:
    """Dense ranks from 1, with 0 for a missing value."""
    column = column.cast(pl.String) if column.dtype == pl.Categorical else column
    return column.rank("dense").fill_null(0).to_numpy().astype(np.intp)


@dataclass(frozen=True, eq=False)
class Folding:
    """Rows that share a unit (a time, a group or a set of copies) are never parted."""

    count: int
    units: Indices | None = None
    is_forward: bool = False
    """Whether the units are times, in increasing order."""
    classes: Indices | None = None
    seed: int = 0

    def split(self, rows: Indices) -> list[Split]:
        """Training and test rows, as positions in `rows`. Few units give fewer folds."""
        if self.is_forward:
            return self._forward(*self._units_of(rows))
        folds = self.deal(rows)
        numbers = range(folds.max() + 1)
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in numbers]

    def deal(self, rows: Indices) -> AnyArray:
        """Each row's fold, shuffled with a fixed seed."""
        units, n_units = self._units_of(rows)
        order = np.random.default_rng(self.seed).permutation(n_units)
        if self.classes is not None:
            # Dealing the units out class by class spreads each class over the folds.
            kinds = np.zeros(n_units, np.intp)
            np.maximum.at(kinds, units, self.classes[rows])
            order = order[np.argsort(kinds[order], kind="stable")]
        count = min(self.count, n_units)
        dealt = np.empty(n_units, np.uint8)
        dealt[order] = np.arange(n_units) % count
        return dealt[units]

    def clusters(self, rows: Indices) -> Indices:
        """Labels of sets of rows whose errors can be taken as independent of the other sets'."""
        units, n_units = self._units_of(rows)
        return units * min(RUNS, n_units) // n_units if self.is_forward else units

    def _units_of(self, rows: Indices) -> tuple[Indices, int]:
        if self.units is None:
            return np.arange(rows.size), rows.size
        distinct, units = np.unique(self.units[rows], return_inverse=True)
        return units, distinct.size

    def _forward(self, times: Indices, n_times: int) -> list[Split]:
        """Only the later half is tested: a model of the first few rows is unlike the final one."""
        first = n_times - n_times // 2
        count = min(self.count, n_times - first)
        edges = np.searchsorted(times, first + np.arange(count + 1) * (n_times - first) // count)
        return [(np.arange(start), np.arange(start, stop)) for start, stop in pairwise(edges)]
