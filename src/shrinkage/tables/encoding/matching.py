"""Matching a column's labels to the levels that the fit saw."""

import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.tables.cells.levels import normalize_level
from shrinkage.tables.cells.missing import MISSING
from shrinkage.tables.encoding.columns import Levels


class LevelMatch(NamedTuple):
    classes: Indices
    """Each label's class, or −1 if the fit never saw it."""
    is_variant: Mask
    """Whether the label matched only without regard to letter case or spacing."""


def match_levels(column: Levels, labels: list[str | None]) -> LevelMatch:
    known = dict.fromkeys(column.pooled, len(column.common))
    known.update((level, index) for index, level in enumerate(column.common))
    missing_class = column.n_classes - 1 if column.has_missing else -1
    lookup: dict[str | None, int] = dict.fromkeys([None, *MISSING], missing_class)
    lookup.update(known.items())
    classes = np.array([lookup.get(label, -1) for label in labels], dtype=np.intp)
    is_variant = np.zeros(len(labels), bool)
    unmatched = {i: label for i, label in enumerate(labels) if label and label not in lookup}
    if not unmatched:
        return LevelMatch(classes, is_variant)

    # One reader keeps the code 020 or TRUE as written, where another gives 20 or True.
    by_value = {_get_value(level): index for level, index in known.items()}
    by_spelling = {} if column.is_exact else _index_by_spelling(known)
    trained = set(column.variants)
    for index, label in unmatched.items():
        classes[index] = by_value.get(_get_value(label), -1)
        if classes[index] < 0:
            classes[index] = by_spelling.get(normalize_level(label), -1)
            is_variant[index] = classes[index] >= 0 and label not in trained
    return LevelMatch(classes, is_variant)


def compute_indicators(column: Levels, labels: list[str | None]) -> tuple[Indices, Array]:
    """Return the index of the indicator that each label sets, and its value.

    An unseen label joins the pool. With no pool it sets none of several indicators, and a single
    one to 0.5, since zero would mean the other class.
    """
    classes = match_levels(column, labels).classes
    if column.has_pool:
        classes[classes < 0] = len(column.common)
    offsets = classes - column.first_class
    return np.maximum(offsets, 0), np.where(classes < 0, column.first_class / 2, offsets >= 0)


def _get_value(label: str) -> Decimal | str:
    if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?", label):
        return Decimal(label)
    return label.lower() if label.lower() in ("true", "false") else label


def _index_by_spelling(known: dict[str, int]) -> dict[str, int]:
    """Map each normalised level to its class, or to −1 if several classes share it."""
    classes: dict[str, int] = {}
    for level, index in known.items():
        if classes.setdefault(key := normalize_level(level), index) != index:
            classes[key] = -1
    return classes
