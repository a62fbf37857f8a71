"""From cells to a table of data alone: no summary rows, sentinel values or variant spellings."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells.levels import describe_variants, find_variants
from shrinkage.tables.cells.missing import find_sentinel
from shrinkage.tables.names import join_problems, listed, quoted, same_name
from shrinkage.tables.reading import margins
from shrinkage.tables.reading.grid import Grid
from shrinkage.tables.reading.group_labels import fill_group_labels
from shrinkage.tables.reading.interpreting import Interpreter
from shrinkage.tables.reading.summaries import ScanState
from shrinkage.tables.reading.table import Table


def remove_rows(
    cells: pl.DataFrame, lines: pl.Series, rows: list[int]
) -> tuple[pl.DataFrame, pl.Series]:
    if not rows:
        return cells, lines
    is_kept = pl.repeat(True, len(lines), eager=True).scatter(rows, False)
    return cells.filter(is_kept), lines.filter(is_kept)


def build_table(
    cells: pl.DataFrame,
    lines: pl.Series,
    names: list[str],
    grid: Grid,
    interpreter: Interpreter,
    state: ScanState,
    is_required: bool,
) -> Table:
    """Type the named columns. Rows that are not data show in the types, and then change them."""
    place, notes = grid.place, []
    if grid.header_line > 1:
        notes.append(
            f"The column names are on {place} {grid.header_line}; what is above them was skipped."
        )

    def format_lines(rows: list[int]) -> str:
        numbers = listed(lines.gather(rows).cast(pl.String).to_list(), format_name=str)
        return f"{place}{'s' if len(rows) > 1 else ''} {numbers}"

    result = interpreter.interpret_columns(pl.DataFrame([cells[name] for name in names]))
    is_invalid = result.is_invalid if names else np.zeros(len(lines), bool)
    is_ragged = lines.is_in(list(grid.field_counts)).to_numpy()
    text_rows = margins.find_text_rows(cells, lines, is_invalid, is_ragged)
    if text_rows:
        notes.append(f"Left out {format_lines(text_rows)}: headings or notes, not records.")
    is_data = np.ones(len(lines), bool)
    is_data[text_rows] = False
    indices, summary_rows = np.flatnonzero(is_data), []
    if indices.size and result.columns:
        text, typed = (
            remove_rows(each, lines, text_rows)[0] for each in (cells, pl.DataFrame(result.columns))
        )
        found = margins.find_summaries(text, typed, is_invalid[indices], state)
        summary_rows, unconfirmed = (indices[rows].tolist() for rows in found)
        if summary_rows:
            notes.append(
                f"Left out {format_lines(summary_rows)}: totals or other summaries of the rows."
            )
        if unconfirmed:
            notes.append(
                f"Kept {format_lines(unconfirmed)}: labelled as a summary, but not confirmed by "
                "the other rows. Delete any that is not a record."
            )
    cells, lines = remove_rows(cells, lines, text_rows + summary_rows)
    if filled := fill_group_labels(cells, state.group_labels):
        cells = cells.with_columns(filled)
        notes.append(
            f"Empty cells of {listed([column.name for column in filled])} were filled from the "
            "label above them, as in merged cells."
        )
    if text_rows or summary_rows or filled:
        result = interpreter.interpret_columns(pl.DataFrame([cells[name] for name in names]))
    if len(ragged := lines.filter(lines.is_in(list(grid.field_counts)))):
        raise _make_ragged_error(ragged[0], grid)
    result.raise_errors(lines, place, is_required)
    return Table(
        pl.DataFrame(result.columns), lines, place, result.spellings, (*notes, *result.notes)
    )


def _make_ragged_error(line: int, grid: Grid) -> InputError:
    count, width = grid.field_counts[line], grid.frame.width
    remedy = "Complete the line, or delete it if it is not a row of the table."
    if count > width:
        remedy = "Put quotation marks around any value that contains the delimiter."
    return InputError(
        f"Line {line} has {count} field{'' if count == 1 else 's'}, but the table has {width} "
        f"columns. {remedy} If the layout was misread, pass --delimiter or --header-row."
    )


def reject_sentinels(table: Table) -> None:
    problems, values = [], dict[str, None]()
    for column in table.frame:
        if column.dtype.is_numeric() and (value := find_sentinel(column)) is not None:
            rows = (column == value).fill_null(False).arg_true()
            values[f"--na-value={value:.10g}"] = None
            problems.append(
                f"Column {quoted(column.name)} has {value:.10g}, far from its other values, in "
                f"{len(rows):,} row(s), the first on {table.where(rows[0])}."
            )
    if problems:
        raise InputError(
            f"{join_problems(problems)} Pass {' '.join(values)} if that is a code for a missing "
            "value, or --na-value='' if the values are real."
        )


def merge_levels(table: Table, exact: Collection[str]) -> Table:
    """Give each level one spelling, in every text column but the `exact` ones."""
    columns, notes = [], []
    for column in table.frame:
        if column.dtype == pl.Categorical and not any(
            same_name(column.name, name) for name in exact
        ):
            text = column.cast(pl.String)
            counts = text.alias("label").drop_nulls().value_counts()
            # In a column of identifiers, letter case is likely to matter.
            if len(counts) <= max(len(text) / 2, 20) and (
                variants := find_variants(dict(counts.rows()))
            ):
                columns.append(text.replace(variants).cast(pl.Categorical))
                notes.append(describe_variants(column.name, variants))
    return replace(table, frame=table.frame.with_columns(columns), notes=(*table.notes, *notes))
