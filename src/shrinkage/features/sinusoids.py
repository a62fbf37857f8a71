"""Fit a polynomial and a few sinusoids by weighted least squares, frequencies included.

Times lie in [0, 1], so a frequency is a number of cycles in the whole series.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from shrinkage.runtime.arrays import Array

MIN_SEPARATION = 0.5  # two closer sinusoids cancel each other to mimic a changing amplitude


@dataclass(frozen=True)
class Series:
    """Distinct times in order, their values, and weights that sum to 1."""

    times: Array
    values: Array
    weights: Array

    def trend(self, degree: int) -> Array:
        return legvander(2 * self.times - 1, degree).T.astype(float, copy=False)


class SinusoidFit:
    """The best amplitudes and trend for given frequencies."""

    def __init__(self, series: Series, frequencies: Array, trend: Array) -> None:
        """`trend` has a row for each power, from `Series.trend`."""
        self.series, self.frequencies, self.trend = series, frequencies, trend
        self._root_weights = np.sqrt(series.weights)
        angles = 2 * np.pi * np.outer(frequencies, series.times)
        self._terms = np.concatenate([np.cos(angles), np.sin(angles), trend])
        self._terms *= self._root_weights
        target = self._root_weights * series.values
        self._coefs = _least_squares(self._terms, target)
        self.weighted_residual = target - self._coefs @ self._terms
        self.residual = self.weighted_residual / self._root_weights
        self.error = float(self.weighted_residual @ self.weighted_residual)
        self.spare_rows = len(target) - len(self._terms) - len(frequencies)

    def strongest_first(self) -> Array:
        cos, sin, a, b = self._waves()
        return self.frequencies[np.argsort(-np.linalg.norm(a * cos + b * sin, axis=1))]

    def refined(self, lowest: float, highest: float) -> SinusoidFit:
        """Move all the frequencies together, by damped Gauss–Newton steps, within the limits."""
        fit = self
        for _ in range(30):
            better = fit._step(lowest, highest)
            if better is None:
                break
            fit, gain = better, fit.error - better.error
            if gain < 1e-2 * fit.error / len(fit.residual):  # a tenth of a standard error
                break
        return fit

    def _step(self, lowest: float, highest: float) -> SinusoidFit | None:
        cos, sin, a, b = self._waves()
        slopes = 2 * np.pi * (self.series.times - 0.5) * (b * cos - a * sin)
        # Scaled to unit amplitude, so that a weak cycle is not lost beside a strong one.
        amplitudes = np.hypot(a, b).ravel() + np.finfo(float).tiny
        free = self.frequencies < highest
        terms = np.concatenate([self._terms, slopes[free] / amplitudes[free, None]])
        step = np.zeros(len(free))
        step[free] = _least_squares(terms, self.weighted_residual)[len(self._terms) :]
        step = np.clip(step, -amplitudes / 2, amplitudes / 2) / amplitudes
        for damping in (1, 1 / 4, 1 / 16):
            moved = np.clip(self.frequencies + damping * step, lowest, highest)
            if (np.diff(np.sort(moved)) >= MIN_SEPARATION).all():
                fit = SinusoidFit(self.series, moved, self.trend)
                if fit.error < self.error:
                    return fit
        return None

    def _waves(self) -> tuple[Array, Array, Array, Array]:
        """The weighted cosines and sines, one a row, and the coefficients of each."""
        k, terms, coefs = len(self.frequencies), self._terms, self._coefs[:, None]
        return terms[:k], terms[k : 2 * k], coefs[:k], coefs[k : 2 * k]


def _least_squares(terms: Array, target: Array) -> Array:
    # The terms are of one size and nearly orthogonal, so the normal equations are safe.
    return np.linalg.lstsq(terms @ terms.T, terms @ target, rcond=1e-12)[0].astype(float)
