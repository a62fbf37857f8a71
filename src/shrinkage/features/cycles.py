"""Find the periods in a series.

Remove the trend, take the periodogram's peak, refine all the frequencies found so far together,
and repeat on the residual. Frequencies are counted in cycles over the whole series.
"""

import numpy as np

from shrinkage.errors import InputError
from shrinkage.features.periodogram import OVERSAMPLING, Periodogram
from shrinkage.features.sinusoids import MIN_SEPARATION, Series, SinusoidFit
from shrinkage.runtime.arrays import Array

LOWEST = 1.9  # what is not seen twice, allowing for the estimate's error, is trend
MAX_DEGREE = 6  # enough to follow any wave slower than that
MAX_AUTOMATIC = 12
FALSE_ALARM = 0.01
MAX_TRIALS = 25_000_000


def find_periods(
    times: Array,
    values: Array,
    weights: Array,
    *,
    count: int | None,
    min_period: float | None,
    harmonics: int,
    degree: int,
) -> Array:
    """The `count` strongest periods, strongest first; with None, those that noise cannot explain.

    Weights are positive. The first `harmonics` multiples of a cycle count as that cycle.
    """
    # Rows at one time tell no more about a period than their mean does.
    times, inverse = np.unique(times, return_inverse=True)
    totals = np.bincount(inverse, weights)
    values = np.bincount(inverse, weights * (values - values[0])) / totals

    frequencies, span = np.empty(0), 1.0
    if len(times) > 4 and count != 0:
        span = (times[-1] - times[0]) * len(times) / (len(times) - 1)
        series = Series((times - times[0]) / span, values, totals / totals.sum())
        step = grid_step(series.times)
        highest = _highest_frequency(series.times, step, min_period and min_period / span)
        if highest > LOWEST:
            frequencies = _Search(series, step, highest, degree).run(count, harmonics)
    if count is not None and len(frequencies) < count:
        raise InputError(
            f"n_cycles is {count}, but these {len(times)} times have room for only "
            f"{len(frequencies)} between min_period and half their span. "
            "Ask for fewer, or use n_cycles='auto'."
        )
    return span / frequencies


def grid_step(times: Array) -> float | None:
    """The step of the grid that times rising from 0 are on, if any. Months count, gaps too."""
    gaps = np.diff(times)
    steps = np.rint(gaps / gaps[gaps < 1.5 * gaps.min()].mean()).cumsum()
    step = times[-1] / steps[-1]
    on_grid = np.abs(times[1:] / step - steps).max() < 0.2 and steps[-1] < 20 * len(times)
    return step if on_grid else None


def _highest_frequency(times: Array, step: float | None, min_period: float | None) -> float:
    if min_period is None:
        if step is None:
            raise InputError(
                "The times are unevenly spaced, so they set no limit on how short a cycle can be. "
                "Give min_period, the shortest period worth searching for."
            )
        min_period = 2 * step
    elif step is not None and np.allclose(times / step, np.rint(times / step), rtol=0, atol=1e-3):
        # On an exact grid, a shorter period cannot be told from its alias.
        min_period = max(min_period, 2 * step)
    if OVERSAMPLING / min_period > MAX_TRIALS:
        raise InputError(
            f"The search would try {OVERSAMPLING / min_period:.3g} frequencies, and the limit is "
            f"{MAX_TRIALS:,}. Give a longer min_period."
        )
    return 1 / min_period


class _Search:
    def __init__(self, series: Series, step: float | None, highest: float, degree: int) -> None:
        self.series, self.step, self.highest = series, step, highest
        times, to_half_rate = series.times, False
        if step is not None and (to_half_rate := bool(np.isclose(highest * step, 0.5))):
            # Months of unequal length would echo a yearly cycle at half the sampling rate.
            times = np.rint(times / step) * step
        self.periodogram = Periodogram(times, series.weights, highest)
        self.trials = self.periodogram.frequencies
        self.allowed = self.trials >= LOWEST
        if to_half_rate:
            # Just below half the sampling rate, a sinusoid is too close to its own alias.
            self.allowed[:-1] &= self.trials[:-1] < highest - MIN_SEPARATION
        self.fit = SinusoidFit(series, np.empty(0), series.trend(max(degree, 1)))

    def run(self, count: int | None, harmonics: int) -> Array:
        found = np.empty(0)
        exhausted = 1e-20 * (self.series.weights @ self.series.values**2)
        while len(found) < (count or MAX_AUTOMATIC) and self.fit.spare_rows > 3:
            if count is None and self.fit.error <= exhausted:
                break
            power = self.periodogram(self.fit.residual)
            can_bend = (
                len(self.fit.trend) <= MAX_DEGREE and self.fit.spare_rows > 3 * (count or 1) + 1
            )
            # A slow wave shows as a slow peak or, partly absorbed, as one that refines to it.
            if can_bend and self.trials[power.argmax()] < LOWEST:
                self._bend_trend()
                continue
            larger = self._with_peak(power if count else power / self._noise_spectrum())
            if larger is None:
                break
            if can_bend and larger.frequencies.min() == LOWEST:
                self._bend_trend()
                continue
            if count is None and not self._is_significant(larger):
                break
            self.fit = larger
            found = _fundamentals(larger.strongest_first(), harmonics)
        return found

    def _bend_trend(self) -> None:
        self.fit = SinusoidFit(
            self.series, self.fit.frequencies, self.series.trend(len(self.fit.trend))
        )

    def _with_peak(self, power: Array) -> SinusoidFit | None:
        allowed = self.allowed.copy()
        for frequency in self.fit.frequencies:
            allowed[slice(*np.searchsorted(self.trials, [frequency - 1, frequency + 1]))] = False
        if not allowed.any():
            return None
        peak = self.trials[np.where(allowed, power, -np.inf).argmax()]
        fit = SinusoidFit(self.series, np.append(self.fit.frequencies, peak), self.fit.trend)
        return fit.refined(LOWEST, self.highest)

    def _noise_spectrum(self) -> Array | float:
        """The shape of the periodogram if the residual were drifting, AR(1) noise."""
        if self.step is None:
            return 1.0
        memory = max(_whiten(self.fit)[0][0], 0.0)
        cosines = np.cos(2 * np.pi * np.minimum(self.trials * self.step, 0.5))
        return 1 / (1 + memory**2 - 2 * memory * cosines + 1e-12)

    def _is_significant(self, larger: SinusoidFit) -> bool:
        """A likelihood-ratio test against autocorrelated noise, whose slow swings look like cycles.

        By Rice's formula, the best z over W independent frequencies exceeds a level with
        probability about W √z exp(−z).
        """
        before, after = _whiten(self.fit)[1], _whiten(larger)[1]
        if after >= before:
            return False
        z = (larger.spare_rows - 2) / 2 * np.log(before / max(after, 1e-30 * before))
        return bool(z > 1 and self.highest * np.sqrt(z) * np.exp(-z) < FALSE_ALARM)


def _whiten(fit: SinusoidFit) -> tuple[list[float], float]:
    """Regress the residual on its previous value, twice: the slopes, and the squares left over.

    Two such filters describe noise that drifts, however smoothly. Unlike a general AR(2) model,
    they cannot resonate, and so cannot explain a true cycle away.
    """
    noise, memories = fit.weighted_residual, []
    for least in (-1, 0):
        earlier, later = noise[:-1], noise[1:]
        memories.append(float(np.clip(earlier @ later / (earlier @ earlier or 1.0), least, 1)))
        noise = later - memories[-1] * earlier
    return memories, float(noise @ noise)


def _fundamentals(frequencies: Array, harmonics: int) -> Array:
    """Leave out each frequency that is one of the harmonics of another."""
    multiples = np.outer(frequencies, np.arange(2, harmonics + 1)).ravel()
    return frequencies[(np.abs(frequencies[:, None] - multiples) >= MIN_SEPARATION).all(axis=1)]
