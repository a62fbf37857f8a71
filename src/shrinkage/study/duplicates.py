"""Copies of a row, which must share a fold, and chance repeats, which must not.

A copy in the training rows makes the error optimistic. Equal rows that arose independently are
legitimate training data, and withholding them makes it pessimistic. So each row's number of equal
rows is compared with the number that chance predicts.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import gammainc

from shrinkage.runtime.arrays import AnyArray, Array, Indices, Mask
from shrinkage.study.identifiers import holds_integers
from shrinkage.tables.cells.dates import holds_dates
from shrinkage.tables.encoding.learning import is_identifier

_SCREENED_COLUMNS = 4
_SCREENED_ROWS = 1000
_LONG_ROWS = 50_000
_FALSE_DISCOVERY_RATE, _SIGNIFICANCE_LEVEL = 0.25, 0.01
_MAX_CONTINUOUS_SHARE = 0.05
_MIN_MODE_ROWS = 10
_MAX_COPY_SHARE = 0.1
# With this many distinct rows, chance makes all their counts even once in a thousand tables.
_MIN_ROWS_FOR_DIVISOR = 10


def select_key_columns(frame: pl.DataFrame, target: str, predictors: Sequence[str]) -> list[str]:
    """The target, then the predictors in which a copy must equal its original."""
    return [target, *(name for name in predictors if not _is_row_label(frame[name]))]


def label_copies(keys: pl.DataFrame) -> Indices | None:
    """One label for each row and its copies, or None if there are no copies.

    `keys` has the columns from `select_key_columns`.
    """
    if not _may_have_repeats(keys):
        return None
    hashes = _hash_rows(keys)
    counts = _count_equal(hashes)
    if counts.max() == 1:
        return None
    # If the whole table was repeated, the counts share a divisor, even where rows repeat by chance.
    n_distinct = round(np.sum(1 / counts))
    divisor = np.gcd.reduce(counts) if n_distinct >= _MIN_ROWS_FOR_DIVISOR else 1
    sizes = np.where(_mark_copies(keys, hashes, counts), counts, divisor)
    if sizes.max() == 1:
        return None
    labels, rows = np.arange(keys.height), np.flatnonzero(sizes > 1)
    copies = pl.DataFrame({"row": rows, "hash": hashes[rows], "size": sizes[rows]})
    copies = copies.with_columns(part=pl.int_range(pl.len()).over("hash") // pl.col("size"))
    labels[rows] = copies.select(pl.col("row").first().over("hash", "part")).to_series()
    return labels


def hash_block(keys: pl.DataFrame) -> tuple[AnyArray, Mask]:
    """Row hashes that agree between blocks, and a mask of the rows that repeat by chance."""
    hashes = _hash_rows(keys)
    if pl.Series(hashes).n_unique() == hashes.size:
        return hashes, np.zeros(hashes.size, bool)
    counts = _count_equal(hashes)
    return hashes, (counts > 1) & ~_mark_copies(keys, hashes, counts)


def _is_row_label(column: pl.Series) -> bool:
    """Whether a copy could have been given its own value, such as a number or a time stamp."""
    if column.dtype == pl.Categorical:
        return is_identifier(column.drop_nulls().n_unique(), len(column))
    if not (holds_dates(column) or holds_integers(column)):
        return False
    parts = [column.head(_SCREENED_ROWS), column] if len(column) > _SCREENED_ROWS else [column]
    return all(part.n_unique() - part.has_nulls() > 0.98 * part.count() for part in parts)


def _may_have_repeats(keys: pl.DataFrame) -> bool:
    """A few columns usually distinguish all the rows, which spares hashing the others."""
    return keys.width > 1 and keys[:, :_SCREENED_COLUMNS].hash_rows().n_unique() < keys.height


def _hash_column(column: pl.Series, seed: int) -> AnyArray:
    # A category's code, and the type of an empty column, vary between blocks.
    hashes = (column.cast(pl.String) if column.dtype == pl.Categorical else column).hash(seed)
    return (hashes.set(column.is_null(), 0) if column.has_nulls() else hashes).to_numpy()


def _hash_rows(keys: pl.DataFrame) -> AnyArray:
    """The sum of the columns' hashes, so that subtracting one gives the hash of the others."""
    total = np.zeros(keys.height, np.uint64)
    for seed, column in enumerate(keys):
        total += _hash_column(column, seed)
    return total


def _count_equal(values: AnyArray | pl.Series) -> Indices:
    """For each element, the number of elements equal to it, itself included."""
    counts = pl.DataFrame({"value": values}).select(pl.len().over("value").cast(pl.Int64))
    return counts.to_series().to_numpy()


def _mark_copies(keys: pl.DataFrame, hashes: AnyArray, counts: Indices) -> Mask:
    """Mark the least probable rows, for as long as chance explains few of their repeats."""
    n_rows = keys.height
    same_predictors = _expect_equal_predictors(keys)
    if n_rows >= _LONG_ROWS and counts.max() < _MIN_MODE_ROWS and same_predictors.sum() < 1:
        return counts > 1  # A few equal rows among so many can share a fold at no cost.
    neighbors, from_neighbors = _count_neighbors(keys, hashes, counts)
    expected = np.maximum(
        same_predictors * _expect_equal_target(keys.to_series(), counts), from_neighbors
    )

    # A frequent row in a dense region, or a dominant one such as all zeros, is a mode of the
    # distribution. Dependence between columns makes `expected` far too low for it.
    is_dense = 4 * (same_predictors + neighbors) >= counts
    is_mode = (counts >= _MIN_MODE_ROWS) & (is_dense | (counts > _MAX_COPY_SHARE * n_rows))
    order = np.flatnonzero(~is_mode)
    order = order[np.argsort(expected[order], kind="stable")]
    expected_pairs, pairs = expected[order].cumsum() / 2, (counts[order] - 1).cumsum() / 2
    is_excess = expected_pairs < _FALSE_DISCOVERY_RATE * pairs
    is_excess &= gammainc(pairs, expected_pairs) < _SIGNIFICANCE_LEVEL  # The Poisson upper tail.
    # Tied rows are accepted together, so that the result does not depend on the row order.
    is_excess &= np.diff(expected[order], append=np.inf) > 0
    threshold = expected[order][is_excess].max(initial=-1.0)
    return ~is_mode & (expected <= threshold)


def _expect_equal_predictors(keys: pl.DataFrame) -> Array:
    """The number of rows expected to have each row's predictors, if those are independent."""
    expected = np.full(keys.height, float(keys.height))
    for column in keys.get_columns()[1:]:
        expected *= _count_equal(column) / keys.height
        if expected.sum() < 1e-2:
            break
    return expected


def _expect_equal_target(target: pl.Series, counts: Indices) -> Array:
    """The probability that another row with the same predictors has each row's target."""
    shares = (_count_equal(target) - counts) / len(target)
    # A value that no other row has is still about as probable as the average value. Among a few
    # values, the predictors may make it far more probable.
    has_few_values = shares.mean() > _MAX_CONTINUOUS_SHARE
    return np.maximum(shares, 0.5 if has_few_values else shares.mean())


def _count_neighbors(keys: pl.DataFrame, hashes: AnyArray, counts: Indices) -> tuple[Array, Array]:
    """The rows that differ from each row in one column, and the equal rows that they predict.

    If column j is independent of the others, equal rows and neighbours in j occur in the ratio
    of the odds of the row's value in j. The other columns may depend on each other in any way.
    If no column is independent, a row is about as frequent as its neighbours in one predictor.
    """
    neighbors, in_predictors, expected = np.zeros((3, keys.height))
    # A neighbour agrees in all the even columns or in all the odd ones.
    halves = (keys[:, start::2].hash_rows() for start in range(min(2, keys.width)))
    rows = np.flatnonzero(np.any([_count_equal(half) > counts for half in halves], axis=0))
    for seed, column in enumerate(keys if rows.size else []):
        others = _count_equal(hashes[rows] - _hash_column(column[rows], seed)) - counts[rows]
        if others.any():
            same = _count_equal(column)[rows]
            odds = (same - counts[rows]) / np.maximum(keys.height - same, 1)
            neighbors[rows] += others
            expected[rows] = np.maximum(expected[rows], others * odds)
            in_predictors[rows] += others * (seed > 0)
    return neighbors, np.maximum(expected, in_predictors / keys.width)
