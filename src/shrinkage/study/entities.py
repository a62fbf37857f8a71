"""Columns that may identify repeated entities, such as customers, whom a model can memorise."""

import numpy as np
import polars as pl

from shrinkage.runtime.arrays import Array, Indices
from shrinkage.study.column_names import is_entity_name
from shrinkage.study.folds import rank_values
from shrinkage.study.identifiers import holds_integers
from shrinkage.study.scores import Score
from shrinkage.study.trials import Setting

# Each candidate costs one more cross-validation.
_MAX_CANDIDATES = 2
_MAX_INSPECTED = 10
_MIN_NAMED_LEVELS, _MIN_LEVELS = 5, 15
_MIN_REPEATED_SHARE = 0.05
_MIN_BETWEEN_SHARE = 0.02
_MIN_DEVIANCE_RATIO, _MIN_EXPLAINED_LOSS = 1.1, 0.02


def is_label_column(column: pl.Series) -> bool:
    """Whether the values are only labels, and so predict nothing for a new entity."""
    is_text = column.dtype in (pl.Categorical, pl.String)
    return is_text or (is_entity_name(column.name) and holds_integers(column))


def find_entity_columns(setting: Setting) -> list[str]:
    """The columns with many repeated values, within which the target is most alike."""
    sample, target = setting.sample, setting.target
    y = target.values[:, None]
    y = (y == np.arange(len(target.classes))).astype(float) if target.classes else y
    names = [name for name in sample.columns if name not in setting.request.columns().values()]
    shares = {}
    for column in map(sample.get_column, names):
        n_levels, is_label = column.n_unique(), is_label_column(column)
        min_levels = _MIN_NAMED_LEVELS if is_entity_name(column.name) else _MIN_LEVELS
        max_levels = (1 - _MIN_REPEATED_SHARE if is_label else 0.5) * sample.height
        if min_levels <= n_levels <= max_levels and column.null_count() <= sample.height / 10:
            shares[column.name] = _compute_between_share(y, rank_values(column))
    ranked = sorted(
        (name for name, share in shares.items() if share >= _MIN_BETWEEN_SHARE),
        key=lambda name: (not is_entity_name(name), -shares[name]),
    )
    found: list[str] = []
    for name in ranked[:_MAX_INSPECTED]:
        # Columns that an earlier candidate determines are its attributes.
        if not any(_determines_column(sample, entity, name) for entity in found) and (
            is_label_column(sample[name]) or _has_attributes(sample, name, names)
        ):
            found.append(name)
    return found[:_MAX_CANDIDATES]


def is_worth_reporting(name: str, overall: Score, new_entities: Score) -> bool:
    """A column whose name does not suggest entities is reported only if the error rises."""
    return is_entity_name(name) or (
        new_entities.model > _MIN_DEVIANCE_RATIO * overall.model
        and new_entities.explained < overall.explained - _MIN_EXPLAINED_LOSS
    )


def _compute_between_share(y: Array, codes: Indices) -> float:
    """The adjusted R² of y on the levels, summed over the columns of y."""
    y, counts = y - y.mean(axis=0), np.bincount(codes)
    between = sum(np.sum(np.bincount(codes, part) ** 2 / np.maximum(counts, 1)) for part in y.T)
    within_share = 1 - between / (float(np.sum(y**2)) or 1.0)
    return float(1 - within_share * (len(y) - 1) / (len(y) - np.count_nonzero(counts)))


def _has_attributes(sample: pl.DataFrame, name: str, names: list[str]) -> bool:
    """Whether another column varies, but is constant within each value of this one."""
    return any(
        other != name and _determines_column(sample, name, other) and sample[other].n_unique() > 2
        for other in names
    )


def _determines_column(sample: pl.DataFrame, name: str, other: str) -> bool:
    return sample[[name, other]].n_unique() == sample[name].n_unique()
