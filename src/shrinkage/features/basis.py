"""Evaluate sinusoids and a trend at any times, with exact phases.

A phase is the phase at a whole-numbered origin near the data, in rational arithmetic, plus the
turns made since. So the columns are cos and sin of 2πt / period however large t is.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander

from shrinkage.features.times import DAYS_IN, Times
from shrinkage.runtime.arrays import EPS, Array, chunks

_CACHED_VALUES = 2**15


@dataclass(frozen=True)
class Basis:
    """All that a fitted `FourierFeatures` knows, in plain numbers."""

    periods: list[float]
    harmonics: int
    trend: int
    dates: bool
    origin: int
    middle: float  # of the training times, from the origin
    half_span: float

    @cached_property
    def wave_periods(self) -> list[Fraction]:
        """The period of each pair of columns. A harmonic that two cycles share appears once."""
        multiples = range(1, self.harmonics + 1)
        return list(dict.fromkeys(p / k for p in map(_as_meant, self.periods) for k in multiples))

    def columns(self, times: Times) -> Array:
        elapsed = times.since(self.origin)
        blur = 4 * EPS * (np.abs(elapsed) + self.dates) + times.round_off
        ratios = [period.as_integer_ratio() for period in self.wave_periods]
        periods = np.array([above / below for above, below in ratios])[:, None]
        phases = np.array([self.origin * below % above / above for above, below in ratios])[:, None]
        table = np.empty((2 * len(ratios) + self.trend, len(elapsed)))
        waves = table[: 2 * len(ratios)].reshape(len(ratios), 2, len(elapsed)).swapaxes(0, 1)
        for rows in chunks(len(elapsed), _CACHED_VALUES // (len(ratios) + 1) + 1):
            _fill_waves(waves[..., rows], elapsed[rows] / periods + phases, blur[rows] / periods)
        if self.trend:
            position = (elapsed - self.middle) / self.half_span
            table[-self.trend :] = legvander(position, self.trend).T[1:]
        return table.T

    def names(self) -> list[str]:
        for digits in range(4, 18):
            labels = [self._label(float(period), digits) for period in self.wave_periods]
            if len(set(labels)) == len(labels):
                break
        waves = [f"{wave}(period={label})" for label in labels for wave in ("cos", "sin")]
        return waves + [f"trend(degree={degree + 1})" for degree in range(self.trend)]

    def _label(self, period: float, digits: int) -> str:
        unit = ""
        if self.dates:
            unit = next((u for u in ("y", "d", "h", "min") if period >= DAYS_IN[u]), "s")
            period /= DAYS_IN[unit]
        digits = max(digits, len(str(int(period))))
        return f"{period:.{digits}g}{unit}"


def _fill_waves(out: Array, turns: Array, blur: Array) -> None:
    """The cosines, and then the sines, of turns that may each be wrong by `blur`."""
    turns -= np.rint(turns)
    np.cos(angles := 2 * np.pi * turns, out=out[0])
    np.sin(angles, out=out[1])
    # At a quarter turn both are 0 or ±1. Standardising would inflate any round-off left.
    np.rint(out, out=out, where=np.abs(turns - np.rint(4 * turns) / 4) <= blur + EPS)


def _as_meant(period: float) -> Fraction:
    """The simple fraction, such as 1/24, that a float stands for, or else the float itself."""
    exact = Fraction(period)
    simple = (
        exact.limit_denominator(1000) if exact >= 1 else 1 / (1 / exact).limit_denominator(1000)
    )
    return simple if abs(float(simple) - period) <= 4 * EPS * period else exact
