"""Serial correlation in the order of the file, which reveals a series that has no time column."""

import numpy as np

from shrinkage.study.identifiers import is_sorted_target
from shrinkage.study.scores import HeldOut

_MIN_CORRELATION = 0.7
_MIN_ROWS = 30


def find_serial_correlation(held_out: HeldOut) -> float | None:
    """The lag-1 correlation of the held-out errors, if it is high and no sort explains it."""
    if held_out.predicted.ndim > 1 or held_out.actual.size < _MIN_ROWS:
        return None
    order = np.argsort(held_out.rows)
    errors = (held_out.actual - held_out.predicted)[order]
    errors -= errors.mean()
    if is_sorted_target(held_out.actual[order]) or not errors.any():
        return None
    errors /= np.abs(errors).max()
    correlation = float(errors[1:] @ errors[:-1] / (errors @ errors))
    return correlation if correlation >= _MIN_CORRELATION else None
