"""Giving every column of a table its type, from the user's options and from the whole table."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import batched

import msgspec
import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Mask
from shrinkage.tables.cells import dates, missing, numerals
from shrinkage.tables.cells.spelling import (
    CellError,
    Spelling,
    UnitError,
    as_day_numbers,
    decimal_mark,
    infer_spelling,
    is_named_as_date,
    make_invalid_error,
    parse_cells,
    remove_declared_numbers,
    require_same_unit,
)
from shrinkage.tables.cells.text import as_text
from shrinkage.tables.names import join_problems, listed, quoted
from shrinkage.tables.reading.header import SAMPLE_ROWS


@dataclass(eq=False)
class Interpretation:
    """Typed columns, in which invalid cells are null: their rows may turn out not to be data."""

    is_invalid: Mask
    columns: list[pl.Series] = field(default_factory=list)
    spellings: dict[str, Spelling] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    errors: list[tuple[CellError, pl.Series]] = field(default_factory=list)

    def raise_errors(self, lines: pl.Series, place: str, is_required: bool) -> None:
        """`is_required` says that the columns were asked for, so that dropping one is no remedy."""
        if self.errors:
            raise InputError(
                join_problems(
                    self.errors, lambda pair: _explain_error(*pair, lines, place, is_required)
                )
            )


@dataclass
class Interpreter:
    """The options for one table."""

    decimal: str | None = None
    date_format: str | None = None
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    """Those of an earlier file."""
    categorical: Collection[str] = ()
    na_values: Collection[str] = ()
    usual_point: bool = True
    """Whether 1.234 has a decimal point unless the table shows otherwise."""
    marks: set[str] = field(default_factory=set)
    """The decimal marks that the table has shown."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *numerals.MARKS):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.date_format:
            dates.check_format(self.date_format)
            # An option given for this file overrules what an earlier file showed.
            self.spellings = {n: each for n, each in self.spellings.items() if each.kind != "date"}

    def cast_plain_numbers(self, frame: pl.DataFrame) -> None:
        """Convert, in place, the text columns of plain numbers. This only saves time."""
        if re.fullmatch(r"(%\w|\.)+", self.date_format or ""):
            return
        head = frame.head(SAMPLE_ROWS).select(pl.selectors.string())
        cells = {
            c.name: set(c).difference(missing.MISSING, [None])
            for c in head
            if self._may_be_numbers(c.name)
        }
        marks = set(self.decimal or "") or _find_marks(set().union(*cells.values()))
        mark = "," if marks == {","} else "."
        number = re.compile(rf"[-+]?(?:[0-9]*[{mark}])?[0-9]+(?:[eE][-+]?[0-9]+)?")
        # Until the table shows its decimal mark, the point of 1.234 may separate thousands.
        allows_points = marks == {"."} or (not marks and self.usual_point)
        names = [
            name
            for name, values in cells.items()
            if values and all(map(number.fullmatch, values))
            if name not in self.spellings or self.spellings[name].unit != "%"
        ]
        indices, shown = {name: index for index, name in enumerate(frame.columns)}, set[str]()
        # Small batches free the text as they go, and Polars casts a batch's columns in parallel.
        for batch in batched(names, max(2**22 // max(frame.height, 1), 4), strict=False):
            text = pl.DataFrame([frame[name] for name in batch])
            digits = (
                text.select(pl.all().str.replace(",", ".", literal=True)) if mark == "," else text
            )
            for column, numbers in zip(text, digits.cast(pl.Float64, strict=False), strict=True):
                if numbers.null_count() > column.null_count():
                    failed = column.filter(numbers.is_null()).drop_nulls()
                    if not failed.is_in(missing.MISSING).all():
                        continue
                if allows_points or not column.str.contains(".", literal=True).any():
                    frame.replace_column(indices[column.name], numbers)
                    shown |= cells[column.name]
        self.marks |= _find_marks(shown)

    def interpret_columns(self, frame: pl.DataFrame) -> Interpretation:
        """Convert the tidy text of each column."""
        if not self.decimal:
            texts = (column for column in frame if column.dtype == pl.String)
            undecided = (text for text in texts if self._may_be_numbers(text.name))
            self.marks.update(
                filter(None, (decimal_mark(missing.remove_markers(text, ())) for text in undecided))
            )
        result = Interpretation(np.zeros(frame.height, bool))
        for column in frame:
            try:
                values, spelling, invalid = self._convert_column(column)
            except CellError as error:
                result.errors.append((error, column))
                continue
            result.columns.append(values)
            if spelling is None:
                continue
            result.spellings[column.name] = spelling
            result.notes += _describe_conversion(column, values, spelling)
            if len(invalid):
                result.is_invalid[invalid.to_numpy()] = True
                cells = as_text(column.gather(invalid))
                result.errors.append((make_invalid_error(cells, spelling), column))
        return result

    def _convert_column(self, column: pl.Series) -> tuple[pl.Series, Spelling | None, pl.Series]:
        """Return the values, their spelling if they have one, and the indices of invalid cells."""
        earlier, invalid = self.spellings.get(column.name), pl.Series(dtype=pl.UInt32)
        na_values = tuple(dict.fromkeys([*(earlier.na_values if earlier else ()), *self.na_values]))
        if column.dtype.is_float() and not math.isfinite(column.sum()):
            column = column.fill_nan(None)
            if len(infinite := column.filter(column.is_infinite())):
                raise CellError("infinite values", as_text(infinite)[0])
        is_code = earlier is not None and earlier.kind == "date" and column.dtype.is_numeric()

        if column.name in self.categorical and earlier is None:
            column = as_text(column)
            spelling = Spelling(
                "text", na_values=na_values, keeps_na=missing.has_na_among_codes(column)
            )
        elif earlier is not None and (
            column.dtype in (pl.String, pl.Categorical) or earlier.kind == "text" or is_code
        ):
            column = as_text(column)
            spelling = self._update_spelling(
                column, msgspec.structs.replace(earlier, na_values=na_values)
            )
        elif column.dtype == pl.String:
            if not missing.remove_markers(column, na_values).count():
                return column.cast(pl.Float64, strict=False).clear(len(column)), None, invalid
            spelling = self._infer_spelling(column, na_values)
        elif column.dtype.is_numeric():
            spelling = earlier or Spelling(
                "number", self.decimal or ("," if self.marks == {","} else ".")
            )
            spelling = msgspec.structs.replace(spelling, na_values=na_values)
        elif column.dtype == pl.Categorical:
            is_declared = as_text(column).is_in(na_values)
            text = missing.set_null(as_text(column), is_declared)
            return (
                text.cast(pl.Categorical),
                Spelling("text", na_values=na_values, keeps_na=True),
                invalid,
            )
        else:
            return column, earlier, invalid

        if column.dtype == pl.String:
            column, invalid = parse_cells(column, spelling)
        else:
            column = remove_declared_numbers(column, spelling)
        may_be_days = earlier is None and spelling.kind == "number" and not spelling.unit
        if may_be_days and is_named_as_date(column.name) and (days := as_day_numbers(column)):
            spelling = msgspec.structs.replace(days, na_values=na_values)
            column = parse_cells(as_text(column), spelling)[0]
        return column, spelling, invalid

    def _infer_spelling(
        self, text: pl.Series, na_values: Collection[str], earlier_mark: str = ""
    ) -> Spelling:
        # Between commas, the comma of a quoted 1,234 may be either mark, unless it is money.
        has_commas = text.str.contains(",", literal=True).any()
        is_usual = self.usual_point and (
            not has_commas or numerals.is_currency(numerals.common_unit(text))
        )
        marks = self.marks or set("." if is_usual else earlier_mark)
        return infer_spelling(
            text,
            decimal=self.decimal,
            date_format=self.date_format,
            marks=marks,
            na_values=na_values,
        )

    def _update_spelling(self, text: pl.Series, earlier: Spelling) -> Spelling:
        """An earlier file fixes the kind of value, and settles only what is unclear in this."""
        if earlier.kind == "number" and text.count():
            # Between semicolons, 1,234 is no thousand merely because another file had points.
            is_doubtful = not self.usual_point and text.str.contains(",", literal=True).any()
            mark = "" if is_doubtful and earlier.decimal == "." else earlier.decimal
            if (own := self._infer_spelling(text, earlier.na_values, mark)).kind == "number":
                require_same_unit(text, own.unit, earlier.unit)
                return msgspec.structs.replace(own, unit=own.unit or earlier.unit)
        if earlier.kind == "date" and len(invalid := parse_cells(text, earlier)[1]):
            if (own := self._infer_spelling(text, earlier.na_values)).kind == "number":
                own = as_day_numbers(parse_cells(text, own)[0]) or own
            if own.kind == "date" and len(parse_cells(text, own)[1]) < len(invalid):
                return own
        return earlier

    def _may_be_numbers(self, name: str) -> bool:
        earlier = self.spellings.get(name)
        return name not in self.categorical and (earlier is None or earlier.kind == "number")


def _find_marks(values: Collection[str]) -> set[str]:
    return set(numerals.marks_shown(pl.Series(list(values), dtype=pl.String).str.strip_chars()))


def _describe_conversion(cells: pl.Series, values: pl.Series, spelling: Spelling) -> list[str]:
    """Return notes on what was not read literally."""
    name, notes = quoted(cells.name), []
    if spelling.unit == "%":
        notes.append(f"{name} counts as a fraction: 5% is 0.05.")
    elif spelling.date_format in (dates.SERIAL, "%Y%m%d"):
        notes.append(f"The numbers in {name} were read as dates.")
    if cells.dtype != pl.String:
        return notes
    if spelling.keeps_na and (cells == "NA").any():
        notes.append(f"'NA' in {name} was read as a level. If it is not, pass --na-value NA.")
    elif (
        spelling.kind == "text"
        and "NA" not in spelling.na_values
        and missing.has_na_among_codes(cells)
    ):
        notes.append(f"'NA' in {name} was read as missing. If it is a level, pass --categorical.")
    elif values.null_count() > cells.null_count():
        unread = missing.remove_markers(cells.filter(values.is_null()), ())
        if markers := unread.drop_nulls().unique(maintain_order=True).to_list():
            notes.append(f"{listed(markers)} in {name} was read as missing.")
    return notes


def _explain_error(
    error: CellError, column: pl.Series, lines: pl.Series, place: str, is_required: bool
) -> str:
    name = column.name if re.fullmatch(r"[\w.-]+", column.name) else quoted(column.name)
    declare = f"pass --na-value={quoted(error.value)} if it means a missing value"
    if error.option:
        remedy = f"Settle it with {error.option}."
    elif isinstance(error, UnitError):
        remedy = "Convert them to the earlier unit."
    elif is_required:
        remedy = f"Write them as in the table that was fitted, or {declare}."
    else:
        is_first = as_text(column).index_of(error.value) == 0
        fix = "Correct it (or delete a row of units or names)" if is_first else "Correct the file"
        remedy = (
            f"{fix}, {declare}, leave the column out with --drop {name}, "
            f"or read it as categories with --categorical {name}."
        )
    return f"{error.describe(as_text(column), lines, place)} {remedy}"
