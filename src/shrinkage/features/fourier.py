"""`FourierFeatures`: a time column in, sinusoids and a trend out."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from shrinkage.errors import InputError
from shrinkage.estimators.conversion import refuse_collection
from shrinkage.estimators.inputs import as_targets, as_weights
from shrinkage.estimators.options import whole_number
from shrinkage.features.basis import Basis
from shrinkage.features.cycles import find_periods
from shrinkage.features.times import Span, read_span, read_times
from shrinkage.runtime.arrays import Array, Indices

MAX_TERM_COUNT = 10_000


@dataclass(kw_only=True, repr=False, eq=False)
class FourierFeatures(TransformerMixin, BaseEstimator):
    """Turn one column of times, numbers or dates, into cos and sin of each cycle, then a trend.

    Give at most one of `frequencies`, `periods` and `n_cycles`.

    Parameters
    ----------
    frequencies : array-like, optional
        Cycles per unit of time, where the times are numbers.
    periods : array-like, optional
        Numbers or, where the times are dates, spans: "1y", "7d", "12h" or timedeltas.
    n_cycles : int or "auto", optional
        Find this many cycles in the rows given to `fit`. "auto" keeps those that noise cannot
        explain, which may be none.
    min_period : number or span, optional
        The shortest period to search for: two steps by default. Uneven times need it.
    harmonics : int, default=1
        Use the first `harmonics` multiples of each frequency, itself included.
    trend : int, default=0
        The degree of the trend: Legendre polynomials over the training times.

    Attributes
    ----------
    periods_ : ndarray of shape (n_cycles,)
        The periods, in days for dates; those that were found come strongest first.
    pair_periods_ : ndarray of shape (n_pairs,)
        The period of output columns 2i (cos) and 2i + 1 (sin), harmonics included.
    trend_columns_ : ndarray of shape (trend,)
        The positions of the trend's columns, which come last.
    dates_ : bool
        Whether the times are dates.

    Examples
    --------
    >>> day = np.arange(200)
    >>> FourierFeatures(n_cycles=1).fit(day, np.sin(2 * np.pi * day / 12.5)).periods_.round(6)
    array([12.5])
    """

    frequencies: ArrayLike | None = None
    periods: Span | Iterable[Span] | None = None
    n_cycles: int | Literal["auto"] | None = None
    min_period: Span | None = None
    harmonics: int = 1
    trend: int = 0

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fix the trend's origin and scale and, given `n_cycles`, find the cycles of `y`."""
        self._check_arguments()
        refuse_collection(X, "X")
        times = read_times(X)
        weights = as_weights(sample_weight, len(times.whole))
        used = weights > 0
        origin = int(times.whole[used].min())
        elapsed = times.since(origin)[used]
        if self.n_cycles is None:
            periods = self._given_periods(times.are_dates)
        else:
            shortest = self.min_period
            periods = find_periods(
                elapsed,
                _read_target(y, len(used))[used],
                weights[used],
                count=None if self.n_cycles == "auto" else self.n_cycles,
                min_period=(
                    None if shortest is None else read_span(shortest, "min_period", times.are_dates)
                ),
                harmonics=self.harmonics,
                degree=self.trend,
            ).tolist()
        basis = Basis(
            periods=periods,
            harmonics=int(self.harmonics),
            trend=int(self.trend),
            dates=times.are_dates,
            origin=origin,
            middle=float(elapsed.min() + elapsed.max()) / 2,
            half_span=float(np.ptp(elapsed)) / 2 or 1.0,
        )
        return self._store(basis, times.name)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Array:
        """Fit, and give the columns at the same times, which need no second check."""
        return self.fit(X, y, sample_weight).basis_.columns(read_times(X))

    def transform(self, X: Any) -> Array:
        """The columns at these times. Each row depends on its own time alone."""
        check_is_fitted(self)
        refuse_collection(X, "X")
        times = read_times(X)
        if times.are_dates != self.dates_:
            raise InputError(f"X must hold {'dates' if self.dates_ else 'numbers'}, as in fit.")
        if self._column and times.name and times.name != self._column:
            raise InputError(f"X has the column {times.name!r}, but fit saw {self._column!r}.")
        return self.basis_.columns(times)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Names such as `cos(period=29.22)`, `sin(period=12h)` and `trend(degree=1)`."""
        check_is_fitted(self)
        return np.array(self.basis_.names(), dtype=object)

    @property
    def pair_periods_(self) -> Array:
        return np.array(self.basis_.wave_periods, dtype=float)

    @property
    def trend_columns_(self) -> Indices:
        return 2 * len(self.basis_.wave_periods) + np.arange(self.basis_.trend)

    def to_dict(self) -> dict[str, Any]:
        """The fitted state, in JSON's types. It holds no training rows."""
        check_is_fitted(self)
        return {"column": self._column, **asdict(self.basis_)}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        """A fitted transformer whose output equals that of the one that gave `state`."""
        basis = Basis(**{key: value for key, value in state.items() if key != "column"})
        periods: list[Span] = [f"{p!r}d" if basis.dates else p for p in basis.periods]
        rebuilt = cls(periods=periods, harmonics=basis.harmonics, trend=basis.trend)
        return rebuilt._store(basis, state["column"])

    def _store(self, basis: Basis, column: str | None) -> Self:
        self.basis_, self._column = basis, column
        self.periods_ = np.array(basis.periods, dtype=float)
        self.dates_ = basis.dates
        self.n_features_in_ = 1
        self.__dict__.pop("feature_names_in_", None)
        if column is not None:
            self.feature_names_in_ = np.array([column], dtype=object)
        return self

    def _given_periods(self, dates: bool) -> list[float]:
        if self.frequencies is None:
            spans: Any = [] if self.periods is None else self.periods
            spans = spans if np.iterable(spans) and not isinstance(spans, str) else [spans]
            return [read_span(span, "periods", dates) for span in spans]
        if dates:
            raise InputError("frequencies have no unit. For dates, give periods such as '7d'.")
        return [1 / read_span(f, "frequencies", False) for f in np.ravel(self.frequencies)]

    def _check_arguments(self) -> None:
        given = [n for n in ("frequencies", "periods", "n_cycles") if getattr(self, n) is not None]
        if len(given) > 1:
            raise InputError(f"Give only one of {' and '.join(given)}.")
        whole_number(self.harmonics, "harmonics", 1, MAX_TERM_COUNT)
        whole_number(self.trend, "trend", 0, MAX_TERM_COUNT)
        if not given and self.trend == 0:
            raise InputError("Give frequencies, periods, n_cycles or a trend.")
        if self.n_cycles not in (None, "auto"):
            whole_number(self.n_cycles, "n_cycles, unless it is 'auto',", 0, MAX_TERM_COUNT)
        if self.min_period is not None and self.n_cycles is None:
            raise InputError("min_period bounds the search for cycles, so it needs n_cycles.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.target_tags.required = self.n_cycles is not None
        return tags


def _read_target(y: Any, n_rows: int) -> Array:
    targets = as_targets(y, n_rows)[0]
    if len(targets) > 1:
        raise InputError(f"y has {len(targets)} columns, but cycles are searched for in one.")
    return targets[0]
