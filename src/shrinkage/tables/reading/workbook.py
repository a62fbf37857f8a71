"""The cells of one sheet of an Excel or OpenDocument workbook, with each row's number."""

import logging

import fastexcel
import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells.missing import remove_markers
from shrinkage.tables.cells.spelling import decimal_mark, whole_days
from shrinkage.tables.cells.text import as_text, tidy
from shrinkage.tables.names import listed, quoted, tidy_name
from shrinkage.tables.reading.grid import Grid
from shrinkage.tables.reading.header import SAMPLE_ROWS, HeaderOptions, column_names

# It logs a warning for each empty column, which would reach standard error.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def read_sheet(data: bytes, sheet: str | None, options: HeaderOptions) -> Grid:
    """Return the cells below the header. A column of one type keeps it; a mixed one is text."""
    try:
        book = fastexcel.read_excel(data)
        name = _choose_sheet(book, sheet)
        top = _load(book, name, 0, "string", SAMPLE_ROWS + (options.row or 0)).fill_null("").rows()
        header, names = options.find_header(top, range(1, len(top) + 1))
        try:
            frame = _load(book, name, header + 1)
        except fastexcel.CalamineCellError:  # Type inference fails on errors such as #NAME?.
            frame = _load(book, name, header + 1, "string")
        if mixed := [column for column in frame if _has_numerals(column)]:
            numbers = _load(book, name, header + 1, "float")
            # Only cells that hold a number convert to truth values; text converts to floats too.
            truths = _load(book, name, header + 1, "boolean")
            frame = frame.with_columns(
                _merge(text, numbers[text.name].set(truths[text.name].is_null(), None))
                for text in mixed
            )
    except fastexcel.FastExcelError as error:
        raise InputError(
            "This is not a workbook that can be read. If it is a zip archive, unpack it; if it "
            "has a password, save a copy without one."
        ) from error
    frame = frame.with_columns(
        whole_days(column.dt.cast_time_unit("us"))
        for column in frame
        if column.dtype == pl.Datetime
    )
    frame.columns = column_names(names, frame.width)
    rows = pl.int_range(header + 2, header + 2 + frame.height, eager=True)
    return Grid(frame, rows, "row", header + 1)


def _choose_sheet(book: fastexcel.ExcelReader, sheet: str | None) -> str:
    names = book.sheet_names
    if sheet is None:
        if len(names) > 1:
            sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
            shown = [each for each in sheets if each.visible == "visible" and each.height]
            # A sheet of one column beside a wider one is a page of notes.
            filled = [each.name for each in [s for s in shown if s.width > 1] or shown]
            if len(filled) > 1:
                raise InputError(
                    f"The workbook has several sheets: {listed(filled)}. Choose one with --sheet."
                )
            names = filled or names
        return names[0]
    for name in names:
        if tidy_name(name).casefold() == tidy_name(sheet).casefold():
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"There is no sheet named {quoted(sheet)}. The sheets are {listed(names)}.")


def _load(
    book: fastexcel.ExcelReader,
    name: str,
    skip: int,
    dtype: fastexcel.DType | None = None,
    n_rows: int | None = None,
) -> pl.DataFrame:
    return book.load_sheet(
        name,
        header_row=None,
        whitespace_as_null=True,
        skip_rows=skip,
        n_rows=n_rows,
        dtypes=dtype,
        schema_sample_rows=None,
    ).to_polars()


def _has_numerals(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.cast(pl.Float64, strict=False).is_not_null().any()


def _merge(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """One column from cells of text and of numbers, which as text are cut to nine decimals."""
    is_number = numbers.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
    words = remove_markers(tidy(text.filter(~is_number)), ())
    if words.null_count() == len(words):
        return numbers
    # A fourth decimal keeps 2.125 from being read as thousands.
    exact = as_text(numbers).str.replace(r"^-?[0-9]{1,3}\.[0-9]{3}$", "${0}0")
    if decimal_mark(words) == ",":
        exact = exact.str.replace(".", ",", literal=True)
    return exact.zip_with(is_number, text)
