"""What each column, cycle and trend contributes to a model, in words and in its own units."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shrinkage.features.basis import Basis
from shrinkage.features.times import DAYS_IN
from shrinkage.runtime.arrays import Array
from shrinkage.study.fitting import Fitted
from shrinkage.study.target import Target
from shrinkage.study.trials import Setting
from shrinkage.tables.encoding.assembling import width_of
from shrinkage.tables.encoding.columns import Exposure, Levels, Quantity
from shrinkage.tables.names import quoted

# Two waves are the same if they drift apart by less than this part of a turn over the whole series.
_MOST_SLIP = 0.25


@dataclass(frozen=True)
class Effect:
    name: str
    column: str
    features: list[int]
    size: float
    """The standard deviation of its part of the linear predictor."""
    description: str


def number(value: float, sign: str = "") -> str:
    """Three significant digits, or all the whole ones."""
    return f"{value:{sign},.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:{sign}.3g}"


def period_name(period: float, basis: Basis) -> str:
    if not basis.dates:
        return _four_digits(period)
    names = {"y": "years", "d": "days", "h": "hours", "min": "minutes", "s": "seconds"}
    unit = next((unit for unit in names if period >= DAYS_IN[unit]), "s")
    if (count := period / DAYS_IN[unit]) % 1 == 0:
        return f"{count:.0f} {names[unit].removesuffix('s' * (count == 1))}"
    return f"{_four_digits(count)} {names[unit]}"


def _four_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.4g}"


def effects(fitted: Fitted, setting: Setting) -> list[Effect]:
    """The parts of the model that are not zero, largest first."""
    design, found = fitted.recipe.design(setting.sample), []
    design = design if isinstance(design, np.ndarray) else design.tocsc()
    for name, column, features, part in _parts(fitted):
        if not (coefs := fitted.coefs[:, features]).any():
            continue
        terms = design[:, features] @ coefs.T
        scale, coefs = _Scale.of(setting.target, coefs, terms)
        if isinstance(part, Levels):
            description = _levels(part, coefs, scale)
        elif isinstance(part, Quantity):
            first = design[:, features[:1]] @ np.ones(1)
            spelling = setting.spellings.get(column)
            description = _quantity(part, coefs, scale, first, spelling.unit if spelling else "")
        elif name == "trend":
            ends = np.polynomial.legendre.legval([-1, 1], [0, *coefs])
            description = f"{scale.change(ends[1] - ends[0])} from the first time to the last"
        else:
            swing = np.ptp(design[:, features] @ coefs)
            description = f"{scale.change(swing)} from trough to peak"
        found.append(Effect(name, column, features, float(terms.std(axis=0).max()), description))
    return sorted(found, key=lambda effect: -effect.size)


def _parts(fitted: Fitted) -> Iterator[tuple[str, str, list[int], Quantity | Levels | None]]:
    """Each part's name, its column, its features, and how the column is encoded."""
    start = 0
    for column in fitted.recipe.encoding.columns:
        features, start = list(range(start, start + width_of(column))), start + width_of(column)
        if not isinstance(column, Exposure):
            yield column.name, column.name, features, column
    if (series := fitted.recipe.series) is None:
        return
    basis, waves = series.basis, series.basis.wave_periods
    cycles: dict[float, list[int]] = defaultdict(list)
    for position, wave in enumerate(waves):
        cycles[_cycle_of(float(wave), basis)] += [start + 2 * position, start + 2 * position + 1]
    for period, features in cycles.items():
        yield f"cycle of {period_name(period, basis)}", series.column, features, None
    start += 2 * len(waves)
    yield "trend", series.column, list(range(start, start + basis.trend)), None


def _cycle_of(wave: float, basis: Basis) -> float:
    """The first period that has this one among its harmonics, or the week if it is one of those.

    On business days, any two of the week's three waves fit alike, so no one of them is a finding.
    """
    multiples = np.arange(1, basis.harmonics + 1) * wave
    period = next(each for each in basis.periods if np.isclose(multiples, each, 1e-12, 0).any())
    slip = 2 * basis.half_span * np.abs(1 / period - np.arange(1, 4) / DAYS_IN["w"]).min()
    return DAYS_IN["w"] if basis.dates and slip < _MOST_SLIP else period


@dataclass(frozen=True)
class _Scale:
    """How a change in the linear predictor is told."""

    is_additive: bool
    subject: str = ""

    @classmethod
    def of(cls, target: Target, coefs: Array, terms: Array) -> tuple[_Scale, Array]:
        """With three classes or more, only the pair that the part best tells apart is told."""
        if len(coefs) == 1:
            return cls(target.link == "identity"), coefs[0]
        first = terms.std(axis=0).argmax()
        second = (terms - terms[:, [first]]).std(axis=0).argmax()
        names = (quoted(str(target.classes[each])) for each in (first, second))
        return cls(False, " in the odds of {} against {}".format(*names)), coefs[first] - coefs[
            second
        ]

    def change(self, size: float) -> str:
        if self.is_additive:
            return number(size, "+")
        if size > np.log(10):
            return f"×{number(np.exp(min(size, 700)))}{self.subject}"
        return f"{number(100 * np.expm1(size), '+')}%{self.subject}"


def _quantity(column: Quantity, coefs: Array, scale: _Scale, values: Array, unit: str) -> str:
    phrases = []
    if column.has_values and coefs[0] and np.isin(values, [0, 1, column.fill]).all():
        phrases.append(f"{scale.change(coefs[0])} where it is true, or 1")
    elif column.has_values and coefs[0]:
        is_whole = ((values % 1 == 0) | (values == column.fill)).all()
        slope, one, many = coefs[0], unit or "unit", unit or "units"
        if column.is_date:
            one, many = "day", "days"
        elif unit == "%":
            slope, values = slope / 100, 100 * values
            one, many = "percentage point", "percentage points"
        # A percentage compounds, so it is given for a step that the values really take.
        step = 1.0
        if not scale.is_additive and values.std() > 0:
            step = max(10 ** np.floor(np.log10(values.std())), float(is_whole))
        per = one if step == 1 else f"{number(step)} {many}"
        phrases.append(f"{scale.change(step * slope)} per {per}")
    if column.has_flag and coefs[-1]:
        phrases.append(f"{scale.change(coefs[-1])} where it is missing")
    return "; ".join(phrases)


def _levels(column: Levels, coefs: Array, scale: _Scale) -> str:
    labels = [*map(quoted, column.common)]
    labels += ["rare levels"] * column.has_pool + ["a missing value"] * column.has_missing
    values = np.concatenate([np.zeros(column.first_class), coefs])
    high, low = values.argmax(), values.argmin()
    extremes = f" (of {len(labels):,} levels)" * (len(labels) > 2)
    return f"{scale.change(np.ptp(values))} for {labels[high]} over {labels[low]}{extremes}"
