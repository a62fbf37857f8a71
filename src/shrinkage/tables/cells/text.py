"""A column as tidy text, before anything is decided about its meaning."""

import polars as pl

from shrinkage.tables.cells.missing import set_null

_SAMPLE_ROWS = 1000


def tidy(text: pl.Series) -> pl.Series:
    """The text without the spaces around it, with accents composed and empty cells null."""
    # Looking is several times quicker than replacing, so each step looks first.
    if text.str.contains(r"^ | $|[^ -~]").any():
        text = text.str.strip_chars().str.strip_chars_end("\0\x1a ")
        if text.str.contains(r"[^ -~]").any():
            text = text.str.normalize("NFC").str.replace_many(["\r\n", "\u00a0"], ["\n", " "])
    return set_null(text, text == "")


def as_text(column: pl.Series) -> pl.Series:
    """Any column as text, with whole numbers spelled alike whatever their type: 20, not 20.0."""
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def sample(text: pl.Series) -> pl.Series:
    """Evenly spread rows, enough to show what most of them are like."""
    return text.gather_every(len(text) // _SAMPLE_ROWS + 1)


def sample_then_all(text: pl.Series) -> list[pl.Series]:
    """Where to look for a column's spelling. A sample may vouch for one, since converting then
    checks every row, but only the whole can show that there is none.
    """
    return [sample(text), text] if len(text) >= _SAMPLE_ROWS else [text]
