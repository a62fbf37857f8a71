"""The moments of every fold of a Dask array, in one pass and a tree of merges.

Rows that play the same part in every split form a cell. Each partition gives the moments of the
cells that it touches, and only these travel. A second pass, for QR factors, is made if a solver
finds the moments too ill-conditioned.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.callbacks import Callback

from shrinkage.designs.rows import Rows
from shrinkage.errors import InputError
from shrinkage.matrices.finite import require_finite
from shrinkage.runtime.arrays import AnyArray, Selection
from shrinkage.runtime.progress import advance, is_watched
from shrinkage.runtime.threads import compute_alone

# From a block's first row number and its part of each array, makes its rows and lists each cell's.
Reader = Callable[..., tuple[Rows, dict[int, Selection]]]

FAN_IN = 8


@dataclass(frozen=True)
class Partitions:
    """Dask arrays of two dimensions, cut alike into blocks of whole rows."""

    arrays: Sequence[Any]
    read: Reader

    def reduce[Part](
        self, measure: Callable[[Rows], Part], combine: Callable[[Sequence[Part]], Part]
    ) -> dict[int, Part]:
        """One pass. A cell with no row of positive weight is left out."""
        sizes = self.arrays[0].chunks[0]
        leaves = da.map_blocks(
            _Leaf(self.read, measure, np.cumsum([0, *sizes])),
            *self.arrays,
            chunks=(1, 1),
            meta=np.empty((0, 0), object),
            name=f"summarise-{dask.base.tokenize(object())}",
        )
        level = first = list(leaves.to_delayed().ravel())
        while len(level) > 1:
            level = [
                dask.delayed(_merge_cells)(combine, *level[start : start + FAN_IN])
                for start in range(0, len(level), FAN_IN)
            ]
        return _watched(level[0], first) if is_watched() else level[0].compute()


@dataclass(frozen=True)
class _Leaf:
    read: Reader
    measure: Callable[[Rows], Any]
    starts: AnyArray

    def __call__(self, *blocks: Any, block_id: tuple[int, int] = (0, 0)) -> dict[int, Any]:
        start, stop = self.starts[block_id[0] : block_id[0] + 2].tolist()
        for block in blocks:
            if block.shape[0] != stop - start:
                raise InputError(
                    f"Partition {block_id[0]} has {block.shape[0]} rows, but {stop - start} were "
                    "expected. Correct the chunk sizes, and keep the data unchanged during a fit."
                )
        return compute_alone(lambda: dict(self._cells(start, blocks))) if stop > start else {}

    def _cells(self, start: int, blocks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        rows, cells = self.read(start, *blocks)
        if not rows.weights.all():
            require_finite(rows.X, "X", rows.names, start)
        for cell, part in cells.items():
            members = Rows(rows.X.subset(part), rows.y[:, part], rows.weights[part], rows.names)
            members.X.epsilon = rows.X.epsilon
            if not members.used.size:
                continue
            try:
                yield cell, self.measure(members)
            except ValueError:
                require_finite(rows.X, "X", rows.names, start)  # names the row among all rows
                raise


def _merge_cells[Part](
    combine: Callable[[Sequence[Part]], Part], *parts: dict[int, Part]
) -> dict[int, Part]:
    cells = sorted(set().union(*parts))
    return compute_alone(
        lambda: {c: combine([part[c] for part in parts if c in part]) for c in cells}
    )


def _watched(total: Any, leaves: Sequence[Any]) -> Any:
    """Compute `total`, advancing the progress bar as each of the leaves below it is done."""
    client: Any = getattr(get_scheduler(collections=[total]), "__self__", None)
    if not hasattr(client, "scheduler_info"):
        keys = {leaf.key for leaf in leaves}
        with Callback(posttask=lambda key, *_: advance((key in keys) / len(keys))):
            return total.compute()
    from distributed import as_completed

    # Futures of the leaves themselves would keep every one of them in memory.
    result, *ticks = client.compute([total, *map(dask.delayed(len), leaves)])
    for tick in as_completed(ticks):
        if tick.status != "finished":
            break
        advance(1 / len(ticks))
    return result.result()
