"""Predictions as CSV, TSV, Excel or Parquet, in which users' text stays text."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from shrinkage.errors import InputError

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 2**20 - 1, 2**14

type Serializer = Callable[[Iterable[pl.DataFrame]], Iterator[bytes]]


def get_serializer(path: Path | None) -> Serializer:
    """Select the format by the file name's suffix. The default is CSV."""
    match "" if path is None else path.suffix.lower():
        case ".xlsx":
            return _serialize_workbook
        case ".parquet" | ".pq":
            return _serialize_parquet
        case ".tsv":
            return partial(_serialize_csv, separator="\t")
        case ".xls" | ".xlsm" | ".xlsb" | ".ods" | ".gz" | ".zip" as suffix:
            raise InputError(f"--out cannot write {suffix}. Use .csv, .tsv, .xlsx or .parquet.")
    return _serialize_csv


def _serialize_csv(frames: Iterable[pl.DataFrame], separator: str = ",") -> Iterator[bytes]:
    for index, frame in enumerate(frames):
        parts = [
            frame.with_columns(
                _escape_text(column) for column in frame if column.dtype == pl.String
            )
        ]
        if index == 0:
            parts.insert(0, _escape_text(pl.Series(frame.columns)).to_frame().transpose())
        for part in parts:
            yield part.write_csv(
                include_header=False,
                separator=separator,
                datetime_format="%F %T%.f",
                null_value='""' if frame.width == 1 else "",  # Readers skip an empty line.
            ).encode()


def _serialize_parquet(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    buffer = io.BytesIO()
    pl.concat(frames, how="vertical_relaxed").write_parquet(buffer)
    yield buffer.getvalue()


def _serialize_workbook(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

    parts, row_count = [], 0
    for frame in frames:
        parts.append(frame)
        row_count += frame.height
        if row_count > MAX_SHEET_ROWS or frame.width > MAX_SHEET_COLUMNS:
            raise InputError(
                f"A workbook holds at most {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} "
                "columns. Give --out a name that ends in .csv or .parquet."
            )
    table, buffer = pl.concat(parts, how="vertical_relaxed"), io.BytesIO()
    options = {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    with Workbook(buffer, options) as book:
        sheet = book.add_worksheet("predictions")
        sheet.add_write_handler(str, Worksheet.write_string)  # Never a formula or a link.
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        layouts = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        for index, column in enumerate(table):
            layout = next((text for dtype, text in layouts.items() if column.dtype == dtype), "")
            sheet.write_column(1, index, column.to_list(), book.add_format({"num_format": layout}))
        sheet.set_column(0, table.width - 1, 20)
        sheet.freeze_panes(1, 0)
    yield buffer.getvalue()


def _escape_text(text: pl.Series) -> pl.Series:
    """Return text that cannot act as a formula or as a terminal's escape code."""
    text = text.str.replace_all(r"\p{Cc}", " ")
    is_formula = text.str.contains(r"^\s*[-=+@]") & text.cast(pl.Float64, strict=False).is_null()
    # A spreadsheet that splits at semicolons would start a cell after one.
    text = text.str.replace_all(r";(\s*[-=+@])", ";'$1")
    return ("'" + text).zip_with(is_formula, text).alias(text.name)
