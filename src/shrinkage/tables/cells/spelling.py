"""What a column of text means, decided from all its rows: numbers, dates, truth values or words.

`infer_spelling` is separate from `convert_cells`, so that the decisions made on one file can be
applied to the next.
"""

import re
from collections.abc import Collection, Iterator
from typing import Literal

import msgspec
import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells import dates, missing, numerals
from shrinkage.tables.cells.text import sample, sample_then_all
from shrinkage.tables.names import quoted

_MAX_LEVEL_COUNT = 15


class Spelling(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a column's values are written."""

    kind: Literal["number", "date", "boolean", "text"]
    decimal: str = "."
    unit: str = ""
    """A unit, a currency or %."""
    date_format: str = ""
    na_values: tuple[str, ...] = ()
    """What stands for a missing value, besides the standard markers."""
    keeps_na: bool = False
    """Whether the text "NA" is a level."""


class CellError(InputError):
    """Values that cannot be read. Each caller words the place and the remedy for its own users."""

    def __init__(self, problem: str, value: str, option: str = "") -> None:
        super().__init__(problem, value, option)
        self.problem, self.value, self.option = problem, value, option

    def describe(self, text: pl.Series, places: pl.Series | None, place: str) -> str:
        """A sentence that names the column, the problem, and the first such value's place."""
        row = text.index_of(self.value) or 0
        number = row if places is None else places[row]
        return (
            f"Column {quoted(text.name)} has {self.problem}, "
            f"the first on {place} {number}: {quoted(self.value)}."
        )


class UnitError(CellError):
    """Numbers in another unit or currency than those of the training data or an earlier file."""


def infer_spelling(
    text: pl.Series,
    *,
    decimal: str | None = None,
    date_format: str | None = None,
    marks: Collection[str] = (),
    na_values: Collection[str] = (),
) -> Spelling:
    """The spelling of most of a tidy column; `convert_cells` then refuses the values that differ.

    `marks` are the decimal marks of the rest of the table, which settle values such as 1.234.
    """
    present = missing.remove_markers(text, na_values).drop_nulls()
    spelling = _decide_kind(present, decimal, date_format, marks)
    if spelling.kind == "text":
        return Spelling("text", na_values=tuple(na_values), keeps_na=missing.is_na_a_region(text))
    dashes = present.filter(present.is_in(missing.DASHES)).unique().sort().to_list()
    # A dash can mean zero, unless zeros are written out.
    if dashes and spelling.kind == "number" and not (parse_cells(present, spelling)[0] == 0).any():
        dashes = []
    return msgspec.structs.replace(spelling, na_values=tuple(dict.fromkeys([*na_values, *dashes])))


def _decide_kind(
    text: pl.Series, decimal: str | None, date_format: str | None, marks: Collection[str]
) -> Spelling:
    text = text.filter(~(missing.is_placeholder(text) | text.is_in(missing.DASHES)))
    if text.is_empty():
        return Spelling("text")
    if date_format and _is_written_as(text, date_format):
        return Spelling("date", date_format=date_format)
    if not text.str.contains(f"{numerals.LEADING_DIGIT}|{dates.DATE_LIKE}").any():
        is_boolean = text.str.contains("^(?i:true|false)$").all()
        return Spelling("boolean" if is_boolean else "text")
    return _as_numbers(text, decimal, marks) or _as_dates(text) or Spelling("text")


def parse_cells(text: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """Return the values of a tidy column, and the indices of the cells that are not so spelled."""
    text = missing.remove_markers(text, spelling.na_values, spelling.keeps_na)
    match spelling.kind:
        case "text":
            values = text.cast(pl.Categorical)
        case "number":
            values = numerals.parse_numbers(text, spelling.decimal, spelling.unit)
            values = remove_declared_numbers(values, spelling)
        case "date":
            values = whole_days(dates.parse_dates(text, spelling.date_format))
        case "boolean":
            truth = {"true": True, "false": False}
            values = text.str.to_lowercase().replace_strict(truth, default=None)
    invalid = (values.is_null() & text.is_not_null()).arg_true()
    cells = text.gather(invalid)
    is_missing = missing.is_placeholder(cells)
    if spelling.kind == "number" and len(cells) and spelling.na_values:
        is_missing |= numerals.parse_numbers(cells, spelling.decimal, spelling.unit).is_not_null()
    return values, invalid.filter(~is_missing)


def remove_declared_numbers(numbers: pl.Series, spelling: Spelling) -> pl.Series:
    """Compare with `na_values` by value, so that -200 also stands for -200.0."""
    declared = pl.Series(spelling.na_values, dtype=pl.String).str.replace(",", ".")
    if (declared := declared.cast(pl.Float64, strict=False).drop_nulls()).is_empty():
        return numbers
    return missing.set_null(numbers, numbers.cast(pl.Float64).is_in(declared.implode()))


def convert_cells(text: pl.Series, spelling: Spelling) -> pl.Series:
    """The values of a tidy column. Anything not so spelled is an error, never a missing value."""
    values, invalid = parse_cells(text, spelling)
    if len(invalid):
        raise make_invalid_error(text.gather(invalid), spelling)
    return values


def make_invalid_error(cells: pl.Series, spelling: Spelling) -> CellError:
    noun = {"boolean": "truth value"}.get(spelling.kind, spelling.kind)
    problem = f"{len(cells):,} values that are not {noun}s"
    if len(cells) == 1:
        problem = f"1 value that is not a {noun}"
    if spelling.unit:
        relation = "in" if numerals.is_currency(spelling.unit) else "followed by"
        problem += f" {relation} {quoted(spelling.unit)}"
    return CellError(problem, cells[0])


def require_same_unit(text: pl.Series, unit: str, earlier_unit: str) -> None:
    """Refuse text in another unit than the earlier one. Only % differs from having no unit."""
    if unit and not numerals.is_same_unit(unit, earlier_unit) and (earlier_unit or unit == "%"):
        expected = f"in {quoted(earlier_unit)}" if earlier_unit else "with no unit"
        example = text.filter(text.str.normalize("NFKC").str.contains(unit, literal=True))[0]
        raise UnitError(
            f"values in {quoted(unit)}, where earlier data had values {expected}", example
        )


def whole_days(times: pl.Series) -> pl.Series:
    """Dates, if every time is midnight."""
    return times.dt.date() if (times.dt.truncate("1d") == times).all() else times


def is_named_as_date(name: str) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])|[-_.]", " ", name)
    # "Sales to date" and "days since date" are amounts, but "valid to date" is a date.
    amount = r"(?i)(?<!valid)(?<!effective) (to|till) date|\b(since|per|count|total|sum|days)\b"
    if re.search(amount, words):
        return False
    return re.search(r"(?i)\b(date|datum|fecha)\b|^(day|week|month)$", words) is not None


def as_day_numbers(column: pl.Series) -> Spelling | None:
    """The spelling of whole numbers that could be dates: 45292 or 20240101."""
    numbers = column.drop_nulls()
    if numbers.is_empty() or not (numbers % 1 == 0).all():
        return None
    if numbers.is_between(10_000, 80_000).all():
        return Spelling("date", date_format=dates.SERIAL)
    if _is_written_as(numbers.cast(pl.Int64, strict=False).cast(pl.String), "%Y%m%d"):
        return Spelling("date", date_format="%Y%m%d")
    return None


def decimal_mark(text: pl.Series) -> str | None:
    """The decimal mark that a column of mostly numbers shows, if it shows one."""
    for part, unit in _numeric_parts(text.drop_nulls()):
        if shown := numerals.marks_shown(numerals.bare_numerals(part, unit)):
            return max(shown, key=shown.__getitem__)
    return None


def _numeric_parts(text: pl.Series) -> Iterator[tuple[pl.Series, str]]:
    """A sample and then the whole, each if it is mostly numbers, and the unit of those."""
    for part in sample_then_all(text):
        if len(part) and _mostly(part, numerals.could_be_numeral(part)):
            unit = numerals.common_unit(part)
            if _mostly(part, _numerals(part, unit)):
                yield part, unit


def _numerals(text: pl.Series, unit: str) -> pl.Series:
    """Whether each value is a number, with either decimal mark."""
    bare = numerals.bare_numerals(text, unit)
    return (numerals.is_numeral(bare, ".") | numerals.is_numeral(bare, ",")).fill_null(False)


def _mostly(text: pl.Series, fits: pl.Series) -> bool:
    """Whether half the rows fit, or many different values do beside a few common words."""
    if 2 * fits.sum() >= len(text):
        return True
    distinct = text.filter(fits).n_unique()
    return distinct >= 20 and distinct >= 4 * text.filter(~fits).n_unique()


def _is_written_as(text: pl.Series, date_format: str) -> bool:
    times = dates.parse_dates(text, date_format)
    if text.cast(pl.Float64, strict=False).null_count():
        return _mostly(text, times.is_not_null())
    # A format of digits alone, such as %Y, also reads prices and counts.
    return bool(times.dt.year().is_between(1600, 2200).fill_null(False).all())


def _as_numbers(text: pl.Series, decimal: str | None, marks: Collection[str]) -> Spelling | None:
    if (unit := next((unit for _, unit in _numeric_parts(text)), None)) is None:
        return None
    # A few repeated labels, such as 0, 1, 2 and 3+, are levels even though most are numbers.
    is_short_list = sample(text).n_unique() <= min(_MAX_LEVEL_COUNT, len(text) / 10)
    if is_short_list and 10 * (~_numerals(text, unit)).sum() >= len(text):
        return None
    if mark := decimal or decimal_mark(text):
        return Spelling("number", mark, unit)
    if len(marks) == 1:
        return Spelling("number", next(iter(marks)), unit)
    if unit in ("$", "US$", "USD", "£", "GBP", "¥", "₹") and not text.str.contains(r"\.").any():
        return Spelling("number", ".", unit)  # These currencies are written with a decimal point.
    unclear = text.filter(text.str.contains("[.,]"))
    unclear = unclear.filter(_numerals(unclear, unit))
    if len(unclear):
        problem = "numbers whose mark could be a decimal mark or separate thousands"
        raise CellError(problem, unclear[0], "--decimal '.' or --decimal ','")
    return Spelling("number", unit=unit)


def _as_dates(text: pl.Series) -> Spelling | None:
    readings = {each: dates.parse_dates(text, each) for each in dates.likely_formats(text)}
    if not readings:
        return None
    fits = pl.DataFrame(readings).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not _mostly(text, fits):
        return None
    best = min(readings, key=lambda each: readings[each].null_count())
    times = readings[best]
    for other, rival in readings.items():
        differs = (rival != times).fill_null(False)
        if rival.null_count() == times.null_count() and differs.any():
            option = f"--date-format {best!r} or --date-format {other!r}"
            raise CellError("dates that can be read in two ways", text.filter(differs)[0], option)
    if "%y" in best and len(late := text.filter(times.dt.year() >= 2040)):
        option = f"years of four digits, or --date-format {best!r} for years from 1969 to 2068"
        raise CellError("dates whose century is unclear", late[0], option)
    return Spelling("date", date_format=best)
