"""Which text stands for a missing value, and which numbers look like codes for one."""

import re
from collections.abc import Collection

import polars as pl

# Missing in a column of any type. "None" is not: it is a level, as in a house with no garage.
MISSING = (
    *("", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NaT", "NULL", "null", "<NA>", r"\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# Missing only among numbers or dates. "None", "nil" and a dash can also mean zero.
_PLACEHOLDER = (
    r"(?i)^(\?+|\.{1,3}|…|:|n\.? ?/?[ad]\.?|k\.? ?a\.?|s/[do]|nan|null|missing|unknown|unk|tb[acd]"
    r"|\(?(blank|empty)\)?|no (data|answer|response|value)|unbekannt|inconnu|desconocido"
    r"|not (available|applicable|known|measured|recorded|reported|stated)"
    r"|#[¡¿]?[\p{L}/0_ ]{2,12}[!?]?|err:[0-9]+|-?1\.#(qnan|ind)0*)$"
)
DASHES = ("-", "--", "---", "–", "—")
_REGION_CODES = {"EU", "EUR", "EMEA", "APAC", "APJ", "LATAM", "ASIA", "MEA", "MENA", "OCE", "ANZ"}
_CODE = r"^[A-Z]{2,5}$"
_MIN_COUNTRY_COUNT = 8
_SENTINEL = re.compile(r"-?9{2,}(\.9+)?|-([19]|[1-9]0{2,}|[78]{2,}|32768)")


def set_null(column: pl.Series, mask: pl.Series) -> pl.Series:
    return column.set(mask.fill_null(False), None) if mask.any() else column


def get_markers(keep_na: bool) -> list[str]:
    return [marker for marker in MISSING if not (keep_na and marker == "NA")]


def remove_markers(text: pl.Series, declared: Collection[str], keep_na: bool = False) -> pl.Series:
    """Replace the standard and the `declared` markers with null."""
    return set_null(text, text.is_in([*get_markers(keep_na), *declared]))


def is_placeholder(text: pl.Series) -> pl.Series:
    return text.str.contains(_PLACEHOLDER)


def has_na_among_codes(text: pl.Series) -> bool:
    """Whether "NA" occurs, and every other value is an upper-case code."""
    if not (text == "NA").any():
        return False
    others = remove_markers(text.unique(), ()).drop_nulls()
    return bool(len(others) and others.str.contains(_CODE).all())


def is_na_a_region(text: pl.Series) -> bool:
    """Whether "NA" is North America among regions, or Namibia among country codes."""
    if not has_na_among_codes(text):
        return False
    codes = set(remove_markers(text.unique(), ()).drop_nulls())
    is_countries = len(codes) >= _MIN_COUNTRY_COUNT and all(len(code) == 2 for code in codes)
    return is_countries or not codes.isdisjoint(_REGION_CODES)


def could_be_sentinel(value: float) -> bool:
    """Whether a number has the form of a code for a missing value, such as -999 or -200."""
    return _SENTINEL.fullmatch(f"{value:.10g}") is not None


def find_sentinel(column: pl.Series) -> float | None:
    """Return a minimum or maximum that has the form of a code and is far from the other values."""
    for value in column.min(), column.max():
        if not isinstance(value, int | float) or not could_be_sentinel(value):
            continue
        is_nines = "999" in f"{value:.10g}"
        others = column.filter(column != value).cast(pl.Float64)
        count = column.count() - len(others)
        if count < (1 if is_nines and abs(value) >= 999 else 2) or others.n_unique() < 3:
            continue
        low, high = float(others.min()), float(others.max())  # type: ignore[arg-type]
        # A negative value among many that are not is out of range, however near it is.
        is_impossible = value < 0 and others.n_unique() >= 20 and low >= (10 if value == -1 else 0)
        if is_impossible or max(low - value, value - high) > 2 * (high - low):
            return float(value)
    return None
