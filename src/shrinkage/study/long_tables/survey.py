"""The first pass over a long table: enough to learn the encoding of any set of its cells.

A cell is a random set of rows that the folds never part.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from shrinkage.designs.design import MAX_GRAM_ORDER
from shrinkage.errors import InputError
from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.study.trials import sample_size
from shrinkage.tables.encoding import learning
from shrinkage.tables.encoding.columns import Encoding, Levels, Quantity
from shrinkage.tables.encoding.values import as_floats, as_labels
from shrinkage.tables.names import quoted
from shrinkage.tables.reading.table import kind_of, stack


class NeedsRowsError(InputError):
    """A study that cannot be made from moments, and what to do about it."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows that can be fitted."""

    frame: pl.DataFrame
    y: Array
    weights: Array
    cells: AnyArray
    seed: tuple[int, ...]
    unused: Counter[str] = field(default_factory=Counter)
    notes: tuple[str, ...] = ()

    def take(self, rows: AnyArray) -> Batch:
        return Batch(self.frame[rows], self.y[rows], self.weights[rows], self.cells[rows], ())


@dataclass(frozen=True)
class _Numbers:
    kind: str
    counts: Array  # by cell
    sums: Array
    low: float
    high: float

    def __add__(self, other: _Numbers) -> _Numbers:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return _Numbers(self.kind, self.counts + other.counts, self.sums + other.sums, low, high)


@dataclass(frozen=True)
class _Labels:
    counts: dict[str, Array] | None  # by cell; None if there are too many labels to keep
    distinct: int  # counted afresh in each block, once there are too many
    kind = "text"

    def __add__(self, other: _Labels) -> _Labels:
        if self.counts is None or other.counts is None:
            return _Labels(None, self.distinct + other.distinct)
        counts = dict(self.counts)
        for label, count in other.counts.items():
            counts[label] = counts.get(label, 0) + count
        return _Labels(counts if len(counts) <= MAX_GRAM_ORDER else None, len(counts))


@dataclass(frozen=True, eq=False)
class Survey:
    rows: Array
    """By cell."""
    columns: dict[str, _Numbers | _Labels]
    """Those that have any values."""
    targets: set[float]
    """Up to three of the target's values."""
    sample: Batch
    priorities: Array
    """The sample holds the rows whose random priorities are lowest."""
    unused: Counter[str]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, batch: Batch, names: Sequence[str], n_cells: int) -> Survey:
        cells = batch.cells.astype(np.intp)
        rows = np.bincount(cells, minlength=n_cells).astype(np.float64)
        used = [column for name in names if (column := batch.frame[name]).count()]
        columns = {column.name: _measure(column, cells, rows) for column in used}
        # The first rows nearly always show three values, and spare a full count.
        targets = set(batch.y[:100].tolist())
        targets = targets if len(targets) > 2 else set(np.unique(batch.y)[:3].tolist())
        priorities = np.random.default_rng([1, *batch.seed]).random(cells.size)
        kept = _lowest(priorities, batch.frame.width)
        sample = batch.take(kept)
        # Categories share one list of labels, which would grow for as long as any was kept.
        sample = replace(sample, frame=sample.frame.cast({pl.Categorical: pl.String}))
        return cls(rows, columns, targets, sample, priorities[kept], batch.unused, batch.notes)

    @classmethod
    def merged(cls, parts: Sequence[Survey]) -> Survey:
        columns: dict[str, Any] = {}
        for name, found in (each for part in parts for each in part.columns.items()):
            if name in columns and columns[name].kind != found.kind:
                raise InputError(
                    f"Column {quoted(name)} holds {columns[name].kind} in one part of the table "
                    f"and {found.kind} in another. Correct it, or use --categorical or --drop."
                )
            columns[name] = columns[name] + found if name in columns else found
        frame = stack([part.sample.frame for part in parts])
        arrays = (
            np.concatenate([getattr(p.sample, n) for p in parts]) for n in ("y", "weights", "cells")
        )
        priorities = np.concatenate([part.priorities for part in parts])
        kept = _lowest(priorities, frame.width)
        return cls(
            np.sum([part.rows for part in parts], axis=0),
            columns,
            set(sorted(set().union(*(part.targets for part in parts)))[:3]),
            Batch(frame, *arrays, ()).take(kept),  # type: ignore[arg-type, call-arg]
            priorities[kept],
            sum((part.unused for part in parts), Counter()),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    def encoding(
        self, names: Sequence[str], marked: Sequence[str], cells: Sequence[int]
    ) -> Encoding:
        """What `learn` would make of the rows of these cells."""
        found = {name: self._learn(name, name in marked, list(cells)) for name in names}
        left_out = {name: why for name, why in found.items() if isinstance(why, str)}
        used = [column for column in found.values() if not isinstance(column, str)]
        sparse = learning.suits_sparse(used, int(self.rows.sum()))
        return Encoding(tuple(names), tuple(used), left_out, sparse)

    def _learn(self, name: str, is_marked: bool, cells: list[int]) -> Quantity | Levels | str:
        found, rows = self.columns.get(name), int(self.rows[cells].sum())
        if isinstance(found, _Labels):
            if not is_marked and learning.is_identifier(found.distinct, int(self.rows.sum())):
                return learning.IDENTIFIER
            if found.counts is None:
                raise NeedsRowsError(
                    f"Column {quoted(name)} has more than {MAX_GRAM_ORDER:,} levels. Leave it "
                    "out with --drop, or merge its levels."
                )
            counts = Counter({label: int(n[cells].sum()) for label, n in found.counts.items()})
            return learning.learn_levels(
                name, +counts, rows, learning.usual_min_count(rows), is_marked
            )
        if found is None:
            return learning.EMPTY
        present = int(found.counts[cells].sum())
        mean = found.sums[cells].sum() / max(present, 1)
        learnt = learning.learn_quantity(name, present, rows, mean, (found.low, found.high))
        return (
            learnt
            if isinstance(learnt, str)
            else structs.replace(learnt, is_date=found.kind == "dates")
        )


def _measure(column: pl.Series, cells: AnyArray, rows: Array) -> _Numbers | _Labels:
    kind, n_cells = kind_of(column), rows.size
    if kind == "text":
        if (distinct := column.drop_nulls().n_unique()) > MAX_GRAM_ORDER:
            return _Labels(None, distinct)
        codes, labels = as_labels(column)
        table = np.bincount(codes * n_cells + cells, minlength=len(labels) * n_cells)
        counts: dict[str, Any] = {}
        for label, count in zip(labels, table.reshape(-1, n_cells), strict=True):
            if label is not None:
                counts[label] = counts.get(label, 0) + count
        return _Labels(counts, distinct)
    values = as_floats(column, None, is_date=kind == "dates")
    if column.has_nulls():
        present = ~np.isnan(values)
        values, cells = values[present], cells[present]
        rows = np.bincount(cells, minlength=n_cells).astype(np.float64)
    sums = np.bincount(cells, values, n_cells).astype(np.float64)
    return _Numbers(kind, rows, sums, float(values.min()), float(values.max()))


def _lowest(priorities: Array, n_columns: int) -> AnyArray:
    count = sample_size(n_columns)
    if priorities.size <= count:
        return np.arange(priorities.size)
    return np.sort(np.argpartition(priorities, count)[:count])
