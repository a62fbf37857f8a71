"""Conformal prediction intervals from held-out residuals.

An interval is the prediction ± a multiple of the typical error at that prediction. The multiple
is a quantile of the held-out residuals, each divided by its own typical error.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import AnyArray, Array

ROWS_PER_KNOT = 60
MOST_KNOTS = 20
# Each knot's typical error is drawn towards the overall one as if by this many rows.
PRIOR_ROWS = 2
# The levels at which quantiles are kept. One in between takes the next above it.
LEVELS = np.concatenate([np.arange(1, 198) / 200, np.arange(990, 1001) / 1000])
ROUND_OFF = 1e-9


@dataclass(frozen=True)
class Calibration:
    """Two short tables of plain numbers, which hold no training row."""

    knots: list[float]  # increasing predictions,
    scales: list[float]  # and the mean absolute error near each
    levels: list[float]  # increasing coverages,
    multiples: list[float]  # and the multiple of the scale that reaches each

    def __post_init__(self) -> None:
        for keys, values in [(self.knots, self.scales), (self.levels, self.multiples)]:
            if not (
                len(keys) == len(values) > 0
                and np.isfinite([keys, values]).all()
                and (np.diff(keys) >= 0).all()
                and min(values) >= 0
            ):
                raise InputError(
                    "A calibration pairs increasing knots and levels with as many finite, "
                    "non-negative scales and multiples."
                )

    def limits(self, predictions: AnyArray, level: float) -> Array:
        """Lower and upper limits, of shape (n, 2)."""
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1, such as 0.9, but is {level!r}.")
        position = np.searchsorted(self.levels, level - ROUND_OFF)
        if position == len(self.levels):
            raise InputError(
                f"level={level:g} needs about {np.ceil(level / (1 - level) - ROUND_OFF):.0f} "
                "held-out rows, more than this fit kept. The highest level it supports is "
                f"{np.floor(1e4 * self.levels[-1]) / 1e4:g}."
            )
        half = self.multiples[position] * np.interp(predictions, self.knots, self.scales)
        return np.column_stack([predictions - half, predictions + half])


@dataclass(frozen=True)
class OutOfFold:
    """Held-out rows with their predictions at the chosen alpha."""

    predictions: Array
    residuals: Array
    weights: Array

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(self)


def calibrate(held: OutOfFold) -> Calibration:
    used = held.weights > 0
    predictions, errors = held.predictions[used], np.abs(held.residuals[used])
    # In these units the weights sum to the effective number of rows, and a new row weighs one.
    weights = held.weights[used] / held.weights.max()
    weights *= weights.sum() / (weights @ weights)
    count = int(np.clip(weights.sum() // ROWS_PER_KNOT, 1, MOST_KNOTS))
    centres = (np.arange(count) + 0.5) / count
    knots = np.unique(np.quantile(predictions, centres, weights=weights, method="inverted_cdf"))
    scales, own_scales = _scales(knots, predictions, errors, weights)

    scores = np.divide(errors, own_scales, out=np.zeros(errors.size), where=own_scales > 0)
    order = np.argsort(scores)
    reached = weights[order].cumsum() / (weights.sum() + 1)
    kept = np.unique(np.searchsorted(reached, LEVELS - ROUND_OFF).clip(max=order.size - 1))
    return Calibration(
        knots.tolist(), scales.tolist(), reached[kept].tolist(), scores[order[kept]].tolist()
    )


def _scales(knots: Array, predictions: Array, errors: Array, weights: Array) -> tuple[Array, Array]:
    """The mean error at each knot, and at each row when that row is left out, as a new one is."""
    overall = np.average(errors, weights=weights)
    if knots.size == 1:
        return np.array([overall]), np.full(errors.size, overall)
    nearness = np.array([np.interp(predictions, knots, unit) for unit in np.eye(knots.size)])
    masses = nearness * weights
    sums = masses * errors
    mass = masses.sum(axis=1, keepdims=True) + PRIOR_ROWS
    total = sums.sum(axis=1, keepdims=True) + PRIOR_ROWS * overall
    return (total / mass)[:, 0], (nearness * (total - sums) / (mass - masses)).sum(axis=0)
