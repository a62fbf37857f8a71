"""Prediction intervals from held-out errors, and a test of how often they hold."""

from dataclasses import dataclass

import numpy as np

from shrinkage.runtime.arrays import Mask
from shrinkage.selection.intervals import Calibration, OutOfFold, calibrate
from shrinkage.selection.search import calibration_sample
from shrinkage.study.scores import HeldOut
from shrinkage.study.trials import SAMPLE_ROWS

_ROWS_PER_BAND = 50


@dataclass(frozen=True)
class Band:
    """Rows whose predictions lie from `low` to `high`."""

    low: float
    high: float
    rows: int
    covered: float
    half_width: float


def calibration_of(held: HeldOut, marked: Mask | None = None) -> Calibration:
    """From the held-out rows, or from those of them that are marked."""
    rows = np.arange(held.actual.size) if marked is None else np.flatnonzero(marked)
    rows = rows[calibration_sample(rows.size, SAMPLE_ROWS)]
    predicted = held.predicted[rows]
    return calibrate(OutOfFold(predicted, held.actual[rows] - predicted, held.weights[rows]))


def coverage(held: HeldOut, level: float) -> list[Band]:
    """Up to ten bands of predicted value, and then all the rows; none if the rows are too few.

    Each fold's intervals come from the other folds' errors, so no row vouches for itself.
    """
    halves = np.empty(held.actual.size)
    for fold in np.unique(held.folds):
        own = held.folds == fold
        calibration = calibration_of(held, ~own)
        if calibration.levels[-1] < level:
            return []
        halves[own] = calibration.limits(held.predicted[own], level)[:, 1] - held.predicted[own]
    inside = np.abs(held.actual - held.predicted) <= halves
    order = np.argsort(held.predicted, kind="stable")
    count = min(order.size // _ROWS_PER_BAND, 10)
    return [
        Band(
            low=held.predicted[rows[0]],
            high=held.predicted[rows[-1]],
            rows=rows.size,
            covered=float(np.average(inside[rows], weights=held.weights[rows])),
            half_width=float(halves[rows].mean()),
        )
        for rows in [*(np.array_split(order, count) if count > 1 else []), order]
    ]
