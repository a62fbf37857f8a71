"""Cross-validation within a fold's training rows, or within a resample.

The inner splits are the outer ones, less the rows that are absent. So they keep groups together
and respect the order of time whenever the user's splits do, whatever made those.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from shrinkage.designs.data import Data, Folds, Split
from shrinkage.designs.folds import split_rows
from shrinkage.designs.moments import Moments
from shrinkage.designs.rows import Rows
from shrinkage.runtime.arrays import chunks

MOST_SPLITS = 5


def few_splits(splits: Sequence[Any]) -> list[Split]:
    """At most five splits, so that the cost of nesting is not the square of their number.

    Neighbours are held out together, unless they already share test rows.
    """
    if len(splits) <= MOST_SPLITS or np.bincount(np.hstack([test for _, test in splits])).max() > 1:
        return list(splits[:MOST_SPLITS])
    runs = [splits[run] for run in chunks(len(splits), -(-len(splits) // MOST_SPLITS))]
    return [
        (reduce(np.intersect1d, (train for train, _ in run)), np.hstack([test for _, test in run]))
        for run in runs
    ]


def folds_within(data: Data, splits: Sequence[Split]) -> Folds:
    """A fold for each split that has some of this data on both of its sides."""
    if isinstance(data, Moments):
        return Folds(data, data.cut(splits) if data.cut else [])
    assert isinstance(data, Rows)
    inside = [[rows[data.weights[rows] > 0] for rows in split] for split in splits]
    usable = [(train, test) for train, test in inside if train.size and test.size]
    return split_rows(data, usable, by_moments=True) if usable else Folds(data, [])
