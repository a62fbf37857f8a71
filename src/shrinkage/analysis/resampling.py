"""From draws to the data of each resample: other rows, or other targets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from shrinkage.analysis.draws import Draws
from shrinkage.designs.rows import Rows
from shrinkage.errors import InputError
from shrinkage.estimators.refitting import Case, Refitter, is_least_squares
from shrinkage.runtime.arrays import Array, Indices, chunks
from shrinkage.runtime.progress import steps
from shrinkage.runtime.threads import available, parallel_map


@dataclass(frozen=True)
class Noise:
    """A signal, and errors about it with which to make new targets. Both are (targets, rows)."""

    signal: Array
    errors: Array
    weights: Array

    @classmethod
    def about(cls, data: Rows, coef: Array, intercept: Array, spent: float) -> Noise:
        """A fit's residuals are smaller than the errors, by the degrees of freedom it `spent`."""
        n = data.used.size
        if np.isnan(spent):
            raise InputError(
                "X is too large to compute the fit's degrees of freedom, by which residuals are "
                "rescaled. Use method='pairs'."
            )
        if n - spent < 1:
            raise InputError(
                f"The fit spends {spent:.0f} degrees of freedom on {n} rows, which leaves no "
                "residuals to resample. Use method='pairs'."
            )
        signal = data.X.times(np.arange(data.n_features), coef) + intercept[:, None]
        return cls(signal, (data.y - signal) * np.sqrt(n / (n - spent)), data.weights)

    def targets(self, draws: Draws, drawn: Indices) -> Array:
        if draws.method == "wild":
            return self.signal + self.errors * draws.units.by_row(2.0 * drawn - 1)
        # As in weighted least squares, a row of weight w has an error of variance σ² / w.
        rows = draws.units.rows
        roots = np.sqrt(self.weights[rows])
        pool = self.errors[:, rows] * roots
        pool -= pool.mean(axis=1, keepdims=True)
        return self.signal + draws.units.by_row(pool[:, drawn] / roots)


def require_additive_errors(refitter: Refitter, draws: Draws) -> None:
    if not (draws.redraws_rows or is_least_squares(refitter.final)):
        raise InputError(
            f"method={draws.method!r} adds residuals to a fit, which has meaning only for least "
            f"squares, not for {refitter.final!r}. Use method='pairs'."
        )


def each_resample[Result](
    refitter: Refitter, draws: Draws, noise: Noise | None, task: Callable[[Case], Result]
) -> Iterator[Result]:
    """The task's result for each resample, in order."""

    def attempt(i: int) -> Result:
        drawn = draws.drawn(i)
        with steps(draws.count):
            if noise is None:
                return task(refitter.with_rows(draws.rows_of(drawn)))
            return task(refitter.with_targets(noise.targets(draws, drawn)))

    return in_waves(attempt, draws.count)


def in_waves[Result](function: Callable[[int], Result], count: int) -> Iterator[Result]:
    """`function` of each number below `count`, on the threads, with few results held at once."""
    for wave in chunks(count, 32 * available()):
        yield from parallel_map(function, range(wave.start, wave.stop))
