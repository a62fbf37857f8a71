"""One column of a frame in the form that encoding needs: floats, or codes into distinct labels."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.tables.cells.dates import MICROSECONDS_A_DAY, holds_dates
from shrinkage.tables.cells.missing import get_markers, remove_markers
from shrinkage.tables.cells.numerals import common_unit
from shrinkage.tables.cells.spelling import (
    CellError,
    Spelling,
    convert_cells,
    infer_spelling,
    require_same_unit,
)
from shrinkage.tables.cells.text import as_text, tidy
from shrinkage.tables.names import quoted


class Labelled(NamedTuple):
    """Row i has the label ``labels[codes[i]]``. Labels may repeat, and None is missing."""

    codes: Indices
    labels: list[str | None]

    def counts(self) -> Indices:
        """The number of rows with each code."""
        return np.bincount(self.codes, minlength=len(self.labels))

    def count_labels(self, keeps_na: bool) -> Counter[str]:
        """The number of rows with each label that occurs and does not mark a missing value."""
        markers = set(get_markers(keeps_na))
        counts: Counter[str] = Counter()
        for label, count in zip(self.labels, self.counts().tolist(), strict=True):
            if label is not None and label not in markers and count:
                counts[label] += count
        return counts


def as_labels(column: pl.Series) -> Labelled:
    """A column's values as categories, tidied as a file's are, so that both give one model."""
    require_simple(column)
    text = as_text(column)
    distinct = text.drop_nulls().unique()
    codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(len(distinct))
    return Labelled(codes.to_numpy(), [*tidy(distinct), None])


def spelling_of(column: pl.Series) -> Spelling:
    """What a column of text means. A categorical type is taken at its word."""
    if column.dtype != pl.String:
        return Spelling("text", keeps_na=True)
    try:
        return infer_spelling(tidy(column), marks=".")
    except CellError as error:
        raise _unreadable(error, column) from None


def as_floats(column: pl.Series, spelling: Spelling | None, *, is_date: bool) -> Array:
    """A column's values as floats, with NaN where missing. Dates and durations are in days."""
    require_simple(column)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = tidy(column.cast(pl.String))
        if not remove_markers(text, ()).count():
            return np.full(len(text), np.nan)
        is_typed, spelling = spelling is None, spelling or spelling_of(text)
        if spelling.kind == "text":
            spelling = Spelling("date", date_format="%Y-%m-%d") if is_date else Spelling("number")
        try:
            if spelling.kind == "number":
                unit = common_unit(remove_markers(text, spelling.na_values))
                require_same_unit(text, unit, "" if is_typed else spelling.unit)
            column = convert_cells(text, spelling)
        except CellError as error:
            raise _unreadable(error, text) from None
    if holds_dates(column) != is_date and column.null_count() < len(column):
        was, now = ("dates", "numbers") if is_date else ("numbers", "dates")
        raise InputError(f"Column {quoted(column.name)} should hold {was}, but it holds {now}.")
    if holds_dates(column):
        column = column.dt.epoch("us") / MICROSECONDS_A_DAY
    elif column.dtype.is_temporal():
        column = column.cast(pl.Duration("us")).to_physical() / MICROSECONDS_A_DAY
    return column.cast(pl.Float64).to_numpy()


def require_simple(column: pl.Series) -> None:
    """Refuse lists, structures and other objects."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise InputError(
            f"Column {quoted(column.name)} has the type {column.dtype.base_type()}, which is not "
            "numbers, dates or text. Convert it or leave it out."
        )


def _unreadable(error: CellError, text: pl.Series) -> InputError:
    return InputError(
        f"{error.describe(tidy(text), None, 'row')} Correct or convert the column, "
        "or fit with its name in `categorical`."
    )
