"""The weighted Lomb–Scargle periodogram at any times, in O(n + m log m) for m frequencies."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from shrinkage.runtime.arrays import Array

OVERSAMPLING = 5
REACH = 5  # grid points on each side of a time: about five correct digits


class Periodogram:
    """How much variance one sinusoid explains, at frequencies from 0 to `highest`.

    Times lie in [0, 1] and weights sum to 1. What depends on them alone is computed once.
    """

    def __init__(self, times: Array, weights: Array, highest: float) -> None:
        n_steps = scipy.fft.next_fast_len(int(OVERSAMPLING * highest) + 1, real=True)
        self.frequencies = np.linspace(0, highest, n_steps + 1)
        self._weights = weights
        self._sums = _FourierSums(times * highest / n_steps, n_steps)
        once = self._sums(weights)
        twice = _FourierSums(2 * times * highest / n_steps, n_steps)(weights)
        # With z = exp(−2πift), these are var z and the pseudo-variance E (z − Ez)². The small
        # ridge covers frequencies at which a column vanishes: 0, and half the sampling rate.
        self._variance = 1 - np.abs(once) ** 2 + 1e-3
        self._pseudo_variance = twice - once**2
        self._determinant = self._variance**2 - np.abs(self._pseudo_variance) ** 2

    def __call__(self, residual: Array) -> Array:
        """The power in a residual whose weighted mean is zero."""
        sums = self._sums(self._weights * residual)
        cross = (self._pseudo_variance.conj() * sums**2).real
        return 2 * (self._variance * np.abs(sums) ** 2 - cross) / self._determinant


class _FourierSums:
    """Σ v exp(−2πi k x) for k = 0, ..., m: blur v onto a grid, take an FFT, undo the blur."""

    def __init__(self, x: Array, m: int) -> None:
        self._size, self._undo = 2 * m, np.ones(m + 1)
        position = x[:, None] * self._size
        points, heights = np.rint(position).astype(np.int64), np.ones(position.shape)
        if np.abs(position - points).max() > 1e-6:  # Times that lie on the grid need no blur.
            self._size, position = 4 * m, 2 * position
            sharpness = 0.75 * np.pi / REACH  # balances cutting the Gaussian off against aliasing
            points = position.astype(np.int64) + np.arange(1 - REACH, REACH + 1)
            heights = np.exp(-sharpness * (points - position) ** 2)
            angles = np.pi * np.arange(m + 1) / self._size
            self._undo = np.sqrt(sharpness / np.pi) * np.exp(angles**2 / sharpness)
        self._points, self._heights = points.ravel() % self._size, heights

    def __call__(self, values: Array) -> NDArray[np.complex128]:
        grid = np.bincount(self._points, (self._heights * values[:, None]).ravel(), self._size)
        return scipy.fft.rfft(grid)[: len(self._undo)] * self._undo
