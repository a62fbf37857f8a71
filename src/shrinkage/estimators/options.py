"""Checking the estimators' arguments, and turning them into the engine's terms."""

import numbers
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import numpy as np

from shrinkage.errors import InputError
from shrinkage.estimators.conversion import as_numbers
from shrinkage.estimators.inputs import Inputs
from shrinkage.runtime.arrays import Array
from shrinkage.selection.model import PenaltyOptions
from shrinkage.solvers.solution import Stopping

MAX_GRID_SIZE = 100_000
MAX_SPLIT_COUNT = 100_000
MAX_RESAMPLE_COUNT = 1_000_000


def number(value: Any, argument: str, low: float = 0.0, high: float = np.inf) -> float:
    if not (
        isinstance(value, numbers.Real) and low <= float(value) <= high and float(value) < np.inf
    ):
        span = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{argument} must be a finite number {span}, but is {value!r}.")
    return float(value)


def whole_number(value: Any, argument: str, low: int = 1, high: float = np.inf) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < low:
        raise InputError(f"{argument} must be a whole number of at least {low}, but is {value!r}.")
    if int(value) > high:
        raise InputError(f"{argument} must be at most {high:,}, but is {int(value):,}.")
    return int(value)


def validate_grid_size(value: Any, argument: str) -> int:
    return whole_number(value, argument, high=MAX_GRID_SIZE)


def flag(value: Any, argument: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{argument} must be True or False, but is {value!r}.")
    return bool(value)


def choice(value: Any, argument: str, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(
            f"{argument} must be one of {', '.join(map(repr, allowed))}, but is {value!r}."
        )
    return value


def penalties(values: Any, argument: str) -> Array:
    """One alpha or a list of them, in a new array."""
    alphas = np.array(as_numbers(values, argument), ndmin=1)
    if values is None or alphas.ndim > 1 or not alphas.size:
        raise InputError(f"{argument} must be a number or a non-empty list of numbers.")
    validate_grid_size(alphas.size, f"The length of {argument}")
    if not 0 <= alphas.min() <= alphas.max() < np.inf:
        number(float(alphas[~((alphas >= 0) & (alphas < np.inf))][0]), argument)
    return alphas


def thread_count(n_jobs: Any) -> int | None:
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs != 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, but is {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)


def stopping(tol: Any, max_iter: Any) -> Stopping:
    return Stopping(
        number(tol, "tol"), None if max_iter is None else whole_number(max_iter, "max_iter")
    )


def column_position(key: Any, argument: str, inputs: Inputs) -> int:
    """The column of X that a name or a position stands for."""
    names, p = inputs.names or [], inputs.data.n_features
    if isinstance(key, numbers.Integral) and -p <= int(key) < p:
        return int(key) % p
    if key in names:
        return names.index(key)
    hint = f"X has {p} columns, and no names; pass a data frame to use names."
    if names:
        close = get_close_matches(str(key), names, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The first columns are {names[:5]}."
    raise InputError(f"{argument} names {key!r}, which is not a column of X. {hint}")


def per_feature(value: Any, argument: str, inputs: Inputs, default: float) -> Array:
    """A number for each feature, from one for all, a list, or a dict or Series by column."""
    p = inputs.data.n_features
    values = np.full(p, default)
    if hasattr(value, "items"):
        positions = {name: j for j, name in enumerate(inputs.names or [])}
        for key, entry in value.items():
            j = positions[key] if key in positions else column_position(key, argument, inputs)
            values[j] = as_numbers(entry, argument)
    elif value is not None:
        given = as_numbers(value, argument)
        if given.shape not in ((), (p,)):
            raise InputError(f"{argument} has shape {given.shape}, but X has {p} columns.")
        values[:] = given
    _refuse(np.isnan(values), f"{argument} is NaN", inputs)
    return values


def _refuse(wrong: Any, complaint: str, inputs: Inputs) -> None:
    if wrong.any():
        j = int(wrong.argmax())
        raise InputError(
            f"{complaint} for column {j if inputs.names is None else repr(inputs.names[j])}."
        )


def penalty_options(
    inputs: Inputs, l1_ratio: Any, standardize: Any, penalty_factor: Any, bounds: Any, positive: Any
) -> PenaltyOptions:
    ratio, scaled = number(l1_ratio, "l1_ratio", 0, 1), flag(standardize, "standardize")
    floor = 0.0 if flag(positive, "positive") else -np.inf
    if penalty_factor is None and bounds is None:
        return PenaltyOptions(ratio, scaled, lower=floor)

    if bounds is not None and not (
        isinstance(bounds, tuple | list | np.ndarray) and len(bounds) == 2
    ):
        raise InputError(f"bounds must be a pair (lower, upper), but is {bounds!r}.")
    low, high = (None, None) if bounds is None else bounds
    lower = np.maximum(per_feature(low, "bounds", inputs, -np.inf), floor)
    upper = per_feature(high, "bounds", inputs, np.inf)
    crossed = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
    _refuse(crossed, f"bounds{' with positive=True' * positive} are crossed", inputs)

    factors = per_feature(penalty_factor, "penalty_factor", inputs, 1.0)
    _refuse(factors < 0, "penalty_factor is negative", inputs)
    excluded = np.isinf(factors)
    _refuse(
        excluded & ((lower > 0) | (upper < 0)),
        "penalty_factor is inf, but bounds forbid 0,",
        inputs,
    )
    factors[excluded], lower[excluded], upper[excluded] = 1.0, 0.0, 0.0
    return PenaltyOptions(ratio, scaled, factors, lower, upper)
