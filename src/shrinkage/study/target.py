"""The target as numbers, and the family that suits it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array
from shrinkage.study.request import Family, Request
from shrinkage.tables.names import listed, quoted
from shrinkage.tables.reading.table import Table
from shrinkage.tables.saved.model import Label, Link

MAX_CLASSES = 100
# With fewer, a fold inside a fold could have none to learn from.
MIN_CLASS_ROWS = 3


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    family: Family
    values: Array
    """What is fitted: the column, its logarithm, or each row's position in `classes`."""
    classes: tuple[Label, ...] = ()
    is_logged: bool = False

    @property
    def link(self) -> Link:
        if self.classes:
            return "logit" if len(self.classes) == 2 else "softmax"
        return "identity" if self.family == Family.GAUSSIAN and not self.is_logged else "log"


def read_target(table: Table, request: Request) -> Target:
    name = request.target
    column = table.frame[name]
    is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
    if not is_number and column.dtype != pl.Categorical:
        raise InputError(
            f"The target {quoted(name)} must hold numbers or categories, not {column.dtype}."
        )
    # The first rows nearly always show a number to have many values, and spare a full count.
    n_values = column.head(1000).n_unique()
    n_values = n_values if is_number and n_values > 2 else column.n_unique()
    if n_values == 1:
        raise InputError(
            f"The target {quoted(name)} has one value, so there is nothing to predict."
        )

    family = request.family
    if family is None and request.exposure is not None:
        family = Family.POISSON
    elif family is None:
        is_class = (n_values == 2 or not is_number) and not request.log_target
        family = Family.MULTINOMIAL if is_class else Family.GAUSSIAN
    if family in (Family.BINOMIAL, Family.MULTINOMIAL):
        return _classes(table, name, family)
    if not is_number:
        raise InputError(
            f"The {family} family needs numbers, but the target {quoted(name)} holds text. "
            "Write it as numbers with at most one unit or, to predict its classes, leave out "
            "--family, --exposure and --log-target."
        )

    return Target(name, family, amounts(table, request, family), is_logged=request.log_target)


def amounts(table: Table, request: Request, family: Family) -> Array:
    """A numeric target as it is fitted, if the family allows its values."""
    name = request.target
    column = table.frame[name].cast(pl.Float64)
    table.require(name, column.abs() < 1e100, "smaller than 1e100")
    if request.log_target or family == Family.GAMMA:
        option = "--log-target" if request.log_target else "the gamma family"
        table.require(name, column > 0, f"positive for {option}")
    elif family == Family.POISSON:
        table.require(name, column >= 0, "zero or more for the poisson family")
    return (column.log() if request.log_target else column).to_numpy()


def _classes(table: Table, name: str, family: Family) -> Target:
    column = table.frame[name]
    if column.dtype == pl.Categorical:
        column = column.cast(pl.String)
    elif column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        column = column.cast(pl.Int64)
    classes = column.unique().sort()
    most = 2 if family == Family.BINOMIAL else MAX_CLASSES
    if len(classes) > most:
        raise InputError(
            f"The target {quoted(name)} has {len(classes):,} different values "
            f"({listed(classes.cast(pl.String).to_list(), 4)}), and the {family} family takes "
            f"at most {most}. Merge some, or choose another --target or --family."
        )
    codes = column.rank("dense").to_numpy().astype(np.intp) - 1
    is_common = pl.Series(np.bincount(codes)[codes] >= MIN_CLASS_ROWS)
    table.require(name, is_common, f"a class that has at least {MIN_CLASS_ROWS} rows")
    family = Family.BINOMIAL if len(classes) == 2 else Family.MULTINOMIAL
    return Target(name, family, codes.astype(float), tuple(classes))
