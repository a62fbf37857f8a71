"""A list of train/test splits whose memory stays linear in the number of rows.

The training rows of n leave-one-out splits are n² indices, but only 2n runs of consecutive ones.
"""

from collections.abc import Iterable, Sequence
from typing import Self, overload

import numpy as np

from shrinkage.designs.data import Split
from shrinkage.runtime.arrays import Indices

# The first splits are stored as they are, which spares the usual few folds any encoding.
UNCOMPRESSED_COUNT = 16


class SplitList(Sequence[Split]):
    """Run-length encodes each split, and decodes it on access."""

    def __init__(self, splits: Iterable[Split] = ()) -> None:
        self._splits = [
            (train, test) if index < UNCOMPRESSED_COUNT else (_encode(train), _encode(test))
            for index, (train, test) in enumerate(splits)
        ]

    def __len__(self) -> int:
        return len(self._splits)

    @overload
    def __getitem__(self, index: int) -> Split: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Split | Self:
        if isinstance(index, slice):
            part = type(self)()
            part._splits = self._splits[index]
            return part
        train, test = self._splits[index]
        return _decode(train), _decode(test)


def _encode(rows: Indices) -> Indices:
    """Return a row of run starts and a row of run lengths, or `rows` if that is smaller."""
    edges = np.concatenate([[0], np.flatnonzero(np.diff(rows) != 1) + 1, [rows.size]])
    return np.array([rows[edges[:-1]], np.diff(edges)]) if 2 * edges.size < rows.size else rows


def _decode(encoded: Indices) -> Indices:
    if encoded.ndim == 1:
        return encoded
    starts, lengths = encoded
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)
