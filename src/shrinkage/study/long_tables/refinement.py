"""One encoding from which that of any subset of the rows follows by a linear map."""

import numpy as np
import scipy.sparse as sp
from msgspec.structs import replace

from shrinkage.tables.encoding.assembling import width_of
from shrinkage.tables.encoding.columns import Encoding, Exposure, Levels, Quantity
from shrinkage.tables.encoding.matching import compute_indicators


def finest(encoding: Encoding) -> Encoding:
    """The encoding of all the rows, but with an indicator for every level."""

    def unpooled(column: Levels) -> Levels:
        common = (*column.common, *column.pooled)
        # Two classes would share one indicator, so they get an empty pool as a third.
        return replace(
            column, common=common, pooled=("",) * (len(common) + column.has_missing == 2)
        )

    return encoding.map_levels(unpooled)


def projection(fine: Encoding, coarse: Encoding) -> sp.csr_array:
    """The matrix that turns the design of `fine` into that of `coarse`."""
    blocks = {column.name: column for column in coarse.columns}
    parts = [
        _block(column, blocks[column.name])
        if column.name in blocks
        else np.empty((width_of(column), 0))
        for column in fine.columns
    ]
    return sp.block_diag([sp.coo_array(part) for part in parts], "csr")  # Else zeros are stored.


def _block(fine: Exposure | Quantity | Levels, coarse: Exposure | Quantity | Levels) -> np.ndarray:
    if isinstance(fine, Levels) and isinstance(coarse, Levels):
        labels = [*fine.common, *fine.pooled, *[None] * fine.has_missing]
        offsets, marks = compute_indicators(coarse, labels)
        return (offsets[:, None] == np.arange(width_of(coarse))) * marks[:, None]
    assert isinstance(fine, Quantity)
    assert isinstance(coarse, Quantity)
    # Another fill adds a multiple of the flag.
    whole = np.array([[1.0, 0.0], [coarse.fill - fine.fill, 1.0]])
    return whole[[fine.has_values, fine.has_flag]][:, [coarse.has_values, coarse.has_flag]]
