"""Dates of independent events, such as house sales, which do not make a table a series."""

import numpy as np
import polars as pl
from scipy.stats import rankdata

from shrinkage.runtime.arrays import Array
from shrinkage.tables.cells.dates import holds_dates, regular_step
from shrinkage.tables.encoding.assembling import encode, width_of
from shrinkage.tables.encoding.frames import Columns
from shrinkage.tables.encoding.learning import learn

_MIN_ROWS, _MAX_ROWS = 50, 2000
# The one-sided 5% point. A false positive only costs the efficiency of shuffled folds.
_MAX_Z_SCORE = 1.645


def has_independent_rows(frame: pl.DataFrame, time: str, target: str) -> bool:
    """Whether the dates are irregular, and neither the target nor its residuals depend on them."""
    y = frame[target]
    if not (holds_dates(frame[time]) and (y.dtype.is_numeric() or y.drop_nulls().n_unique() == 2)):
        return False
    if _is_regular(frame[time]):
        return False
    frame = frame.drop_nulls([time, target]).sort(time, maintain_order=True)
    frame = frame.gather_every(frame.height // _MAX_ROWS + 1).cast({pl.String: pl.Categorical})
    if frame.height < _MIN_ROWS or frame.width < 3:
        return False
    y = frame[target] if y.dtype.is_numeric() else frame[target] == frame[target][0]
    values = y.cast(pl.Float64).to_numpy()
    # Other dates would absorb a trend.
    table = Columns(frame.drop(target, *(column.name for column in frame if holds_dates(column))))
    encoding, extracted = learn(table, categorical=(), exposure=None, min_count=None, sparse=False)
    if not 0 < sum(map(width_of, encoding.columns)) < frame.height / 3:
        return False
    design = np.asarray(encode(encoding, table, extracted))
    design = design - design.mean(axis=0)
    design /= np.abs(design).max(axis=0).clip(1e-300)
    residuals = values - design @ np.linalg.lstsq(design, values)[0]
    return not (_depends_on_order(values) or _depends_on_order(residuals))


def _is_regular(dates: pl.Series) -> bool:
    distinct = dates.drop_nulls().unique().sort()
    steps = distinct.diff().drop_nulls()
    modal_count = steps.is_in(steps.mode()[:1].implode()).sum()
    return regular_step(distinct) is not None or 2 * modal_count > len(steps)


def _depends_on_order(values: Array) -> bool:
    """Test the ranks for a lag-1 correlation and for a trend."""
    if np.ptp(values) == 0:
        return True
    ranks = rankdata(values)
    serial = np.corrcoef(ranks[1:], ranks[:-1])[0, 1]
    trend = np.corrcoef(ranks, np.arange(ranks.size))[0, 1]
    return not max(serial, abs(trend)) * np.sqrt(ranks.size) < _MAX_Z_SCORE
