"""Deciding each column's part, and which rows count. No coefficient or encoding is learnt here."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.features.fourier import FourierFeatures
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.selection.search import calibration_sample
from shrinkage.study.duplicates import label_copies, select_key_columns
from shrinkage.study.entities import is_label_column
from shrinkage.study.folds import MIN_UNITS, Folding, rank_values
from shrinkage.study.identifiers import Identifiers, find_identifiers
from shrinkage.study.request import Request
from shrinkage.study.series import fourier_for, in_time_order
from shrinkage.study.target import Target, read_target
from shrinkage.study.time_column import find_time
from shrinkage.study.trials import sample_size
from shrinkage.tables.names import listed, quoted, same_name
from shrinkage.tables.reading.table import Table

MIN_ROWS = 10


@dataclass(frozen=True, eq=False)
class Task:
    """A request, settled against a table. Its columns have their exact names."""

    request: Request
    table: Table
    target: Target
    predictors: list[str]
    """The columns to encode, the exposure among them."""
    weights: Array
    fourier: FourierFeatures | None
    folding: Folding
    rows_left_out: int
    notes: list[str]
    identifiers: Identifiers

    @property
    def rows(self) -> Indices:
        return np.arange(self.table.frame.height)

    def regroup_folds(self, name: str) -> Task | None:
        """The task with folds by this column, in which missing values form one group."""
        column = self.table.frame[name]
        units = rank_values(column)
        if np.unique(units).size < MIN_UNITS:
            return None
        dropped = name if is_label_column(column) else None
        return replace(
            self,
            predictors=[each for each in self.predictors if each != dropped],
            folding=replace(self.folding, units=units, is_forward=False),
        )


def settle(table: Table, request: Request) -> Task:
    notes, rows_read = list(table.notes), table.frame.height
    request = resolve(table, request, notes)
    table, unused = usable_rows(table, request)
    notes += require_rows(table.frame.height, unused)
    if request.time is not None:
        table = in_time_order(table, request.time)

    target = read_target(table, request)
    predictors = predictors_of(table, request)
    rows = calibration_sample(table.frame.height, sample_size(table.frame.width))
    candidates = [name for name in predictors if name != request.exposure]
    identifiers = find_identifiers(
        table.frame[rows], target.values[rows], candidates, table.frame.height
    )
    predictors = [name for name in predictors if name not in identifiers.excluded]
    folding = _make_folding(table, request, target, predictors, notes)
    is_alone = request.time is not None and all(
        name == request.exposure or table.frame[name].n_unique() == 1 for name in predictors
    )
    return Task(
        request,
        table,
        target,
        predictors,
        weights_of(table, request),
        fourier_for(table, request, target, is_alone, notes),
        folding,
        rows_read - table.frame.height,
        notes,
        identifiers,
    )


def resolve(table: Table, request: Request, notes: list[str]) -> Request:
    """The request with its columns' exact names, and with the time column if one is evident."""
    options: dict[str, str] = {}
    names: dict[str, Any] = {}
    for option, spelling in request.columns().items():
        name = names[option] = table.find(spelling)
        if options.setdefault(name, option) != option:
            raise InputError(f"{quoted(name)} cannot be both --{options[name]} and --{option}.")
    marked = [name for name, spelling in table.spellings.items() if spelling.kind == "text"]
    marked = [name for name in marked if any(same_name(name, each) for each in request.categorical)]
    request = replace(request, **names, categorical=marked)
    if request.time is None:
        return replace(request, time=find_time(table.frame, request, notes))
    return request


def predictors_of(table: Table, request: Request) -> list[str]:
    parts = {request.target, request.time, request.group, request.weight}
    return [name for name in table.frame.columns if name not in parts]


def weights_of(table: Table, request: Request) -> Array:
    if request.weight is None:
        return np.ones(table.frame.height)
    return table.frame[request.weight].cast(pl.Float64).to_numpy()


def usable_rows(table: Table, request: Request) -> tuple[Table, Counter[str]]:
    """The rows that can be fitted, and how many cannot for each reason."""
    unused: Counter[str] = Counter()
    for name in filter(None, [request.target, request.time, request.group]):
        table, unused[f"with no {quoted(name)}"] = table.drop_missing(name)
    for name in filter(None, [request.weight, request.exposure]):
        if not table.frame[name].dtype.is_numeric():
            raise InputError(f"A weight or an exposure must be numbers, but {quoted(name)} is not.")
    if request.weight is not None:
        weights = table.frame[request.weight]
        table.require(request.weight, weights >= 0, "a weight of zero or more")
        unused["of weight zero"] = int((weights == 0).sum())
        table = table.take((weights > 0).arg_true()) if unused["of weight zero"] else table
    if request.exposure is not None:
        table.require(request.exposure, table.frame[request.exposure] > 0, "a positive exposure")
    return table, +unused


def require_rows(n_rows: int, unused: Counter[str]) -> list[str]:
    """Refuse too few rows; otherwise give the notes on those that were left out."""
    notes = [f"Left out {count:,} row{'s' * (count > 1)} {why}." for why, count in unused.items()]
    if n_rows < MIN_ROWS:
        raise InputError(
            f"The table has {n_rows} usable row(s), and an estimate of the error needs at least "
            f"{MIN_ROWS}. {' '.join(notes)}".strip()
        )
    return notes


def _make_folding(
    table: Table, request: Request, target: Target, predictors: list[str], notes: list[str]
) -> Folding:
    classes = target.values.astype(np.intp) if target.classes else None
    if (name := request.time if request.is_forward else request.group) is None:
        names = [*predictors, *filter(None, [request.time])]
        units = _group_copies(table.frame, request.target, names, notes)
        return Folding(request.folds, units, classes=classes)
    units = rank_values(table.frame[name])
    if units.max() < MIN_UNITS:
        raise InputError(
            f"{quoted(name)} has {units.max()} different value(s), and folds by "
            f"{'--time' if request.time else '--group'} need at least {MIN_UNITS}."
        )
    return Folding(request.folds, units, request.is_forward, classes)


def _group_copies(
    frame: pl.DataFrame, target: str, predictors: list[str], notes: list[str]
) -> Indices | None:
    names = select_key_columns(frame, target, predictors)
    if (labels := label_copies(frame[names])) is None:
        return None
    if (n_originals := np.count_nonzero(np.bincount(labels))) < MIN_UNITS:
        raise InputError(
            f"The table has only {n_originals} distinct rows, and the others are copies of them. "
            f"An estimate of the error needs at least {MIN_UNITS}."
        )
    ignored = [name for name in predictors if name not in names]
    notes.append(
        f"{labels.size - n_originals:,} row(s) repeat an earlier row"
        + (f" (except in {listed(ignored, 3)})" if ignored else "")
        + " and may be copies. Each shares the fold of its original, and all were fitted."
    )
    return labels
