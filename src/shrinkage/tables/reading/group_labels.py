"""Labels that are written only in the first row of a group, as in merged cells and pivot tables."""

import numpy as np
import polars as pl

from shrinkage.runtime.arrays import Indices

_MIN_EMPTY_SHARE = 0.4


def fill_group_labels(cells: pl.DataFrame, last_labels: dict[str, object]) -> list[pl.Series]:
    """Return the leading columns that label groups, with each label copied to its whole group.

    `last_labels` comes from the file's previous block, and is updated for the next.
    """
    filled, parent_starts = [], np.zeros(1, np.intp)
    for column in cells if cells.height and cells.width > 1 else []:
        if column.name not in last_labels and column.null_count() < _MIN_EMPTY_SHARE * len(column):
            break
        starts = column.is_not_null().arg_true().to_numpy().astype(np.intp)
        if column.name not in last_labels and not _is_grouping(column, starts, parent_starts):
            break
        column = column.forward_fill()
        if column.name in last_labels:
            column = column.fill_null(pl.lit(last_labels[column.name]).cast(column.dtype))
        last_labels[column.name], parent_starts = column[-1], starts
        filled.append(column)
    return filled


def _is_grouping(column: pl.Series, starts: Indices, parent_starts: Indices) -> bool:
    """Whether a label opens each parent group, and no label follows an equal one."""
    if starts.size < 2 or not np.isin(parent_starts, starts).all():
        return False
    labels = column.gather(starts)
    # Numbers with gaps are measurements, unless the groups have one size.
    is_text = labels.dtype == pl.String and labels.str.contains(r"^\p{L}").all()
    has_one_size = starts.size > 2 and np.ptp(np.diff(starts, append=len(column))) == 0
    pairs = pl.DataFrame({"parent": parent_starts.searchsorted(starts, "right"), "label": labels})
    # Values with gaps would often follow an equal one. Labels may recur, but never directly.
    expected_repeats = (labels.unique_counts() ** 2).sum() / starts.size
    has_no_repeats = (pairs.select(pl.struct(pl.all()).rle_id()).n_unique()) == starts.size
    is_distinct = pairs.n_unique() == starts.size or (has_no_repeats and expected_repeats >= 5)
    return bool((is_text or has_one_size) and is_distinct)
