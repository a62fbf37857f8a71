"""What lies in or around a table without being data: notes, summaries and row numbers."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from shrinkage.runtime.arrays import Mask
from shrinkage.tables.cells.numerals import LEADING_DIGIT
from shrinkage.tables.cells.text import as_text
from shrinkage.tables.names import tidy_name
from shrinkage.tables.reading.header import is_unnamed
from shrinkage.tables.reading.summaries import Candidates, ScanState, find_summary_rows

MAX_SCANNED_COLUMNS = 12
_TOTAL_WORDS = (
    "(sub-?)?totals?|sum|summe|gesamt(ergebnis)?|totaal|totale|somme|suma|итого|合計|合计"
)
_TOTAL_LABEL = rf"(?i)^(grand )?({_TOTAL_WORDS})\s*:?$"
_MARGIN_LABEL = r"(?i)^(all|overall|average|mean)\s*:?$"
_SUMMARY_LABEL = (
    rf"(?i)\b({_TOTAL_WORDS}|all|overall|average|avg|mean|median|min(imum)?|max(imum)?|sd|std|stdev"
    r"|count|ergebnis|mittelwert|durchschnitt|moyenne|promedio|media|gemiddelde|razem|всего)\b"
    "|合計|合计|小計|小计|总计|平均"
)
_AMOUNT = LEADING_DIGIT + r"[\d.,\s]*\S{0,4}$"
_SENTENCE = r"\p{L}.*[ :]|^\("


def find_blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Return the indices of the rows in which every cell is empty."""
    rows = pl.int_range(frame.height, eager=True)
    for column in frame:
        if rows.is_empty():
            break
        cells = column if len(rows) == frame.height else column.gather(rows)
        is_blank = cells.is_null()
        if cells.dtype == pl.String:
            is_blank |= cells.str.strip_chars(" \t\r\n\0\x1a\u00a0") == ""
        rows = rows.filter(is_blank)
    return rows


def find_empty_columns(frame: pl.DataFrame) -> list[str]:
    """Return the columns with neither a name nor a value."""
    unnamed = filter(is_unnamed, frame.columns)
    return [name for name in unnamed if frame[name].null_count() == frame.height]


def is_row_numbers(column: pl.Series) -> bool:
    """Whether this is the unnamed first column in which pandas and R save row numbers.

    In a table sorted by its target, they would pass for an excellent predictor.
    """
    if column.name not in ("(column 1)", "Unnamed: 0"):
        return False
    return column.dtype.is_numeric() and bool((column % 1 == 0).all())


def find_text_rows(
    cells: pl.DataFrame, lines: pl.Series, is_invalid: Mask, is_ragged: Mask
) -> list[int]:
    """Return the indices of repeated headers, headings, comments and footers.

    `is_invalid` marks the rows with a cell that is not of its column's type.
    """
    suspects = is_invalid | is_ragged
    suspects[-20:] = cells.width > 1
    rows = np.flatnonzero(suspects)
    rows = np.union1d(rows[:5000], rows[-20:])
    found, is_footer = [], True
    # A footer is the text that follows the last record. It often has a blank line above it.
    gaps = np.flatnonzero(np.diff(lines.tail(21).to_numpy()) > 1)
    after_gap = cells.height - min(cells.height, 21) + gaps[-1] + 1 if gaps.size else cells.height
    for row, values in reversed(list(zip(rows.tolist(), cells[rows].rows(), strict=True))):
        filled = {i: value for i, value in enumerate(values) if value is not None}
        first = next(iter(filled.values()), None)
        is_text = False
        if isinstance(first, str) and re.search(r"[^\W\d]|^\W+$|©", first) and cells.width > 1:
            text = pl.Series([first])
            is_sentence = (
                text.str.replace(_AMOUNT, "").str.contains(_SENTENCE).item() or first[0] in "#*©†"
            )
            is_unique = is_invalid[row] or (cells[:, next(iter(filled))] == first).sum() == 1
            is_odd = is_invalid[row] or is_ragged[row]
            is_sparse = len(filled) == 1 or is_ragged[row] or 2 * len(filled) < cells.width
            is_text = len(filled) == 1 and (is_invalid[row] or (is_ragged[row] and is_sentence))
            if is_footer and is_sparse and is_unique:
                is_text |= (is_odd or len(filled) == 1) and is_sentence
                is_text |= (is_odd or len(filled) <= 2) and row >= after_gap
        if is_text or (is_invalid[row] and _is_header(values, cells.columns)):
            found.append(row)
        is_footer &= is_text
    return found[::-1]


def _is_header(values: Sequence[object], names: Sequence[str]) -> bool:
    pairs = zip(values, names, strict=True)
    return all(is_unnamed(name) or tidy_name(str(value)) == name for value, name in pairs)


def find_summaries(
    cells: pl.DataFrame, typed: pl.DataFrame, is_invalid: Mask, state: ScanState
) -> tuple[list[int], list[int]]:
    """Return the summary rows, and the rows that are labelled as totals but seem to be data."""
    is_labelled, is_total = np.zeros((2, cells.height), bool)
    is_incomplete, is_rare = is_invalid.copy(), np.zeros(cells.height, bool)
    for column in cells:
        if 0 < column.null_count() < 0.4 * len(column):
            is_incomplete |= column.is_null().to_numpy()
        if column.dtype in (pl.String, pl.Categorical):
            counts = as_text(column).alias("label").value_counts().drop_nulls()
            labels = counts["label"].filter(counts["label"].str.len_chars() <= 60)
            is_labelled |= _is_among(column, labels.filter(labels.str.contains(_SUMMARY_LABEL)))
            is_total |= _is_among(column, labels.filter(labels.str.contains(_TOTAL_LABEL)))
            is_total[-1] |= as_text(column.tail(1)).str.contains(_MARGIN_LABEL).any() and (
                as_text(column).eq(as_text(column)[-1]).sum() == 1
            )
            single = counts["label"].filter(counts["count"] == 1)
            is_text = column.name not in typed or typed[column.name].dtype == pl.Categorical
            if is_text and len(single) < 0.4 * len(column):
                is_rare |= _is_among(column, single)

    if state.columns is None:
        numeric = [column for column in typed if column.dtype.is_numeric() and column.count()]
        # A total may fill only some columns, and the last row shows which.
        numeric.sort(key=lambda column: column[-1] is None)
        state.columns = [column.name for column in numeric[:MAX_SCANNED_COLUMNS]]
    rows = []
    if state.columns and all(
        name in typed and typed[name].dtype.is_numeric() for name in state.columns
    ):
        values = np.array([typed[name].cast(pl.Float64).to_numpy() for name in state.columns])
        with np.errstate(all="ignore"):
            rows = find_summary_rows(
                Candidates(values, is_labelled, is_incomplete | is_rare), state
            )
        # Where most labelled rows are summaries, so are those with no value to confirm it.
        if 2 * is_labelled[rows].sum() > is_labelled.sum():
            rows = sorted(
                {*rows, *np.flatnonzero(is_labelled & np.isnan(values).all(axis=0)).tolist()}
            )
    rows = _extend_by_label(cells, rows, is_incomplete | is_rare)
    is_total[rows] = False
    unconfirmed = np.flatnonzero(is_total).tolist()
    # A total of filtered or outdated rows matches nothing, but it lacks what records have.
    if is_incomplete[unconfirmed].all():
        return sorted(rows + unconfirmed), []
    return rows, unconfirmed


def _extend_by_label(cells: pl.DataFrame, rows: list[int], is_unusual: Mask) -> list[int]:
    """Add the unusual rows whose label ends in a word that mostly occurs in summary rows."""
    for column in cells.select(pl.selectors.string()) if len(rows) > 1 else []:
        words = column.gather(rows).str.extract(r"(\p{L}{3,})$").str.to_lowercase().drop_nulls()
        if 2 * len(words) > len(rows) and words.n_unique() == 1:
            has_word = column.str.contains(rf"(?i)\b{words[0]}$").fill_null(False).to_numpy()
            if 2 * len(words) > has_word.sum():
                rows = sorted({*rows, *np.flatnonzero(has_word & is_unusual).tolist()})
    return rows


def _is_among(column: pl.Series, labels: pl.Series) -> Mask:
    if labels.is_empty():
        return np.zeros(len(column), bool)
    return as_text(column).is_in(labels.implode()).fill_null(False).to_numpy()
