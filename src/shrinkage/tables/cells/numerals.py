"""Numbers written as text: decimal marks, thousands separators, signs, currencies and units."""

import re

import polars as pl

from shrinkage.tables.cells.missing import set_null
from shrinkage.tables.cells.text import sample

MARKS = (".", ",")

_SIGNS = "$€£¥₹₩₽₺₪₫฿₴₦₱"
# Only known codes count, since "INV 1001" is an identifier.
_CODES = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ARS"
    "|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|SGD|HKD|TWD|KRW|THB|IDR|MYR|PHP|VND|PKR"
)
_CURRENCY = rf"(?:(?:US|CA?|AU?|NZ|HK|S|MX|R)\$|[{_SIGNS}]|{_CODES}|(?:kr|Rs|Fr|Rp)\.?|zł|Kč)"
_CURRENCY_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
LEADING_DIGIT = rf"^[^\p{{L}}\d]*{_CURRENCY}?[^\p{{L}}\d]*\d"

_UNIT_WORD = r"[\p{L}°]+(?:/[0-9]* ?\p{L}+)*[23]?\.?"
_UNIT = rf"\d\)?(\s?%|\s{_UNIT_WORD}(?: {_UNIT_WORD}){{0,2}}|\")$"
# Without a space, only known units count, and only among many values: "3m" can be a level.
_ATTACHED_UNIT = (
    r"\d((?:[kmc]?m|ft|in|mi)[23]?|[kmμ]?g|lbs?|oz|m?[lL]|°[CF]?|m?s|min|h|hrs?|yrs?|[kM]?Wh?"
    r"|hp|cc|mph|km/h|[KMGT]B|[kKM]|bn)$"
)
_MIN_DISTINCT_WITH_ATTACHED_UNIT = 12


def _pattern(decimal: str) -> str:
    """A number with this decimal mark. Thousands come in threes, or in twos as in India."""
    mark, other = re.escape(decimal), "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+"
    if decimal == ".":
        grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return rf"^[+-]?(?:(?:[0-9]+|{grouped})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def could_be_numeral(text: pl.Series) -> pl.Series:
    """A quick test that every number passes, and that words, codes and most dates fail."""
    return text.str.contains(LEADING_DIGIT) & ~text.str.contains(r"\d[-/:]\d")


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def is_same_unit(first: str, second: str) -> bool:
    return len({_make_singular(_CURRENCY_CODES.get(unit, unit)) for unit in (first, second)}) == 1


def _make_singular(unit: str) -> str:
    """Remove a final full stop and a plural's s: "lbs." is "lb", but "ms" is not "m"."""
    return re.sub(r"(?<=[a-z]{2})s$", "", unit.removesuffix("."))


def common_unit(text: pl.Series) -> str:
    """The unit that follows most of the values, such as ``%`` or ``kg``, or else any currency."""
    values = sample(text.drop_nulls()).str.normalize("NFKC")
    units = values.str.extract(_UNIT).str.strip_chars()
    if values.n_unique() >= _MIN_DISTINCT_WITH_ATTACHED_UNIT:
        units = units.fill_null(values.str.extract(_ATTACHED_UNIT))
    unit = str(units.fill_null("").mode().sort()[0])
    # Words that follow only one of several numbers are part of a label, as in "1 Married".
    labels = values.filter(values.str.contains(_make_singular(unit), literal=True))
    if unit != "%" and labels.n_unique() == 1 < values.n_unique():
        unit = ""
    return unit or _find_currency(values)


def _find_currency(text: pl.Series) -> str:
    currencies = sample(text.filter(text.str.contains(_CURRENCY))).str.extract(f"({_CURRENCY})")
    return str(currencies.mode().sort()[0]) if len(currencies) else ""


def bare_numerals(text: pl.Series, unit: str = "") -> pl.Series:
    """The text without its currency or unit, and with any minus sign plain and in front."""
    if text.str.contains(rf"[^ -~{_SIGNS}]").any():
        text = text.str.normalize("NFKC").str.replace_all("[−–]", "-")
    if unit and not is_currency(unit):
        # A value that omits the unit has it too, but 5 among percentages may be 5% or 500%.
        text = set_null(text, ~text.str.ends_with("%")) if unit == "%" else text
        plural = "s?" if re.search("[a-z]{2}$", singular := _make_singular(unit)) else ""
        text = text.str.replace(rf" ?{pl.escape_regex(singular)}{plural}\.?$", "")
    # Only one currency is removed: amounts in another are not comparable, so they stay invalid.
    if currency := unit if is_currency(unit) else _find_currency(text):
        pattern = rf"\s*{pl.escape_regex(currency)}\s*"
        # Accounting formats show zero as a dash.
        text = text.str.replace(rf"^{pattern}-\??$|^-\s+{pattern}$", "0").str.replace(pattern, "")
    if (text.str.starts_with("(") | text.str.ends_with("-")).any():
        text = text.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    return text


def is_numeral(bare: pl.Series, decimal: str) -> pl.Series:
    """Whether each value is a number with this decimal mark."""
    return bare.str.contains(_pattern(decimal))


def marks_shown(bare: pl.Series) -> dict[str, int]:
    """How many values can be read with each decimal mark alone: 1.5 can, 1.234 cannot."""
    point, comma = (is_numeral(bare, mark) for mark in MARKS)
    counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return {mark: count for mark, count in counts.items() if count}


def parse_numbers(text: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """Floats, with null for what is not a finite number. A percentage becomes a fraction."""
    bare = bare_numerals(text, unit)
    numbers = bare.cast(pl.Float64, strict=False)
    if decimal == "," or numbers.null_count() > bare.null_count():
        digits = bare.str.replace_many(dict.fromkeys(".,' ’", "") | {decimal: "."})
        numbers = digits.cast(pl.Float64, strict=False)
        numbers = numbers.set(~is_numeral(bare, decimal).fill_null(False), None)
    numbers = numbers.set(~numbers.is_finite().fill_null(False), None)
    return numbers / 100 if unit == "%" else numbers
