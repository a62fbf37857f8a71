"""Passes over a long table's rows, whether they are in memory, in files or on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import polars as pl

from shrinkage.designs.rows import Rows
from shrinkage.estimators.conversion import as_matrix
from shrinkage.runtime.arrays import AnyArray, chunks
from shrinkage.runtime.progress import advance
from shrinkage.runtime.threads import compute, parallel_map
from shrinkage.study.duplicates import hash_block
from shrinkage.study.long_tables.survey import Batch
from shrinkage.study.request import Family, Request
from shrinkage.study.target import amounts
from shrinkage.study.task import Task, usable_rows, weights_of
from shrinkage.tables.reading.table import Table
from shrinkage.tables.saved.recipe import Recipe
from shrinkage.tables.sources.dataset import Stream

_BATCH_ROWS = 2**17
# Rows are encoded this many values at a time, so that they are still in the cache when multiplied.
_ENCODED_VALUES = 2**21


class Batches(Protocol):
    def reduce[Part](
        self, measure: Callable[[Batch], Part], combine: Callable[[Sequence[Part]], Part]
    ) -> Part:
        """One pass."""


@dataclass(frozen=True)
class InMemory:
    task: Task
    cells: AnyArray

    def reduce[Part](
        self, measure: Callable[[Batch], Part], combine: Callable[[Sequence[Part]], Part]
    ) -> Part:
        task, frame = self.task, self.task.table.frame

        def measured(rows: slice) -> Part:
            arrays = task.target.values[rows], task.weights[rows], self.cells[rows]
            part = measure(Batch(frame[rows], *arrays, (rows.start,)))
            advance((rows.stop - rows.start) / frame.height)
            return part

        parts = chunks(frame.height, _BATCH_ROWS)
        return compute(lambda: combine(parallel_map(measured, parts)), np.inf)


@dataclass(frozen=True)
class CellAssigner:
    """A row has the same cell in every pass, as have a group or copies in every block."""

    n_cells: int
    key_columns: list[str]
    """The columns in which copies are equal."""
    group: str | None

    def assign_cells(self, frame: pl.DataFrame, seed: tuple[int, int]) -> AnyArray:
        if self.group is not None:
            cells = frame[self.group].cast(pl.String).hash(0).to_numpy()
        else:
            hashes, is_chance = hash_block(frame[self.key_columns])
            shuffled = np.random.default_rng(seed).permutation(frame.height) + sum(seed)
            # The low bits of a sum of multiplicative hashes are poorly mixed.
            cells = np.where(is_chance, shuffled.astype(np.uint64), hashes >> np.uint64(32))
        return (cells % self.n_cells).astype(np.uint8)


@dataclass(frozen=True)
class Streamed:
    stream: Stream
    request: Request
    assigner: CellAssigner

    def reduce[Part](
        self, measure: Callable[[Batch], Part], combine: Callable[[Sequence[Part]], Part]
    ) -> Part:
        task = partial(_measured, measure, self.request, self.assigner)
        return compute(lambda: self.stream.reduce(task, combine), np.inf)


def _measured[Part](
    measure: Callable[[Batch], Part],
    request: Request,
    assigner: CellAssigner,
    table: Table,
    seed: tuple[int, int],
) -> Part:
    return measure(batch_of(table, request, assigner, seed))


def batch_of(
    table: Table, request: Request, assigner: CellAssigner, seed: tuple[int, int]
) -> Batch:
    table, unused = usable_rows(table, request)
    cells = assigner.assign_cells(table.frame, seed)
    y, weights = amounts(table, request, Family.GAUSSIAN), weights_of(table, request)
    return Batch(table.frame, y, weights, cells, seed, unused, table.notes)


@dataclass(frozen=True)
class Encoded:
    """The rows of each cell under one recipe, as `Cells` asks for them."""

    batches: Batches
    recipe: Recipe

    def reduce[Part](
        self, measure: Callable[[Rows], Part], combine: Callable[[Sequence[Part]], Part]
    ) -> dict[int, Part]:
        merge = partial(_by_cell, combine)
        return self.batches.reduce(partial(_cells_of, self.recipe, measure, merge), merge)


def _cells_of(
    recipe: Recipe, measure: Callable[[Rows], Any], merge: Callable[..., Any], batch: Batch
) -> dict[int, Any]:
    names = [feature.name for feature in recipe.features()]
    step = max(_ENCODED_VALUES // len(names), 4 * len(names))

    def measured(cell: int) -> dict[int, Any]:
        members, total = np.flatnonzero(batch.cells == cell), {}  # type: ignore[var-annotated]
        for part in chunks(members.size, step):
            rows = batch.take(members[part])
            design = as_matrix(recipe.design(rows.frame))
            total = merge([total, {cell: measure(Rows(design, rows.y[None], rows.weights, names))}])
        return total

    return merge(parallel_map(measured, np.flatnonzero(np.bincount(batch.cells)).tolist()))


def _by_cell[Part](
    combine: Callable[[Sequence[Part]], Part], parts: Sequence[dict[int, Part]]
) -> dict[int, Part]:
    cells = sorted(set().union(*parts))
    return {cell: combine([part[cell] for part in parts if cell in part]) for cell in cells}
