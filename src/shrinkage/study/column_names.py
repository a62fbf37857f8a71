"""What a column's name suggests, for decisions that its values alone cannot settle."""

import re
import unicodedata

_IDENTIFIER = "id|pid|uid|uuid|identifier|rownames?|rowid|rownum|unnamed"
_COUNTER = "no|nr|num|number|numero|nummer|index|idx|row|order|obs|key|ref|serial|seq|rank|record"
_ENTITY = (
    "customer|cust|client|cliente|kunde|user|account|member|patient|paciente|subject|participant"
    "|respondent|person|student|employee|household|firm|company|store|shop|device|machine|site"
)
_YEAR = "year|yr|jahr|annee|ano|anno|jaar"
_TIMESTAMP = "date|datetime|timestamp|datum|fecha"
_TIME = f"{_YEAR}|{_TIMESTAMP}|t|time|zeit|day|tag|jour|dia|week|woche|month|monat|quarter|period"
_QUANTITY = (
    f"(?:{_YEAR}|time|day|week|month|hour|minute|second|age|dose|level|size|count|price)s?|alter"
    "|edad|dosis|dosage|conc|concentration|temp|temperature|pressure|speed|distance|depth|height"
    "|length|width|weight|area|amount|quantity|income|score|percent|mg|kg|ml|mm|cm|km"
)
_ATTRIBUTE_DATE = (
    r"birth\w*|dateofbirth|dob|born|geburt\w*|geboren|geboorte\w*|naissance|nacimiento|nascita"
    r"|nascimento|built|founded|expir\w*"
)


def is_identifier_name(name: str) -> bool:
    return _has_word(name, _IDENTIFIER)


def is_counter_name(name: str) -> bool:
    """Test only the last word: "invoice number" is a counter, and "number of rooms" is not."""
    words = _split_words(name)
    return not words or bool(re.fullmatch(_COUNTER, words[-1]))


def is_entity_name(name: str) -> bool:
    """Accept "customer" and "customer code", but not "customer age"."""
    words = " ".join(_split_words(name))
    pattern = f"(?:{_ENTITY}) ?(?:id|name|code|{_COUNTER})?"
    return is_identifier_name(name) or bool(re.fullmatch(pattern, words))


def is_quantity_name(name: str) -> bool:
    return _has_word(name, _QUANTITY)


def is_time_name(name: str) -> bool:
    return _is_single_word(name, _TIME)


def is_year_name(name: str) -> bool:
    return _is_single_word(name, _YEAR)


def is_timestamp_name(name: str) -> bool:
    return _is_single_word(name, _TIMESTAMP)


def is_attribute_date_name(name: str) -> bool:
    """Whether the date describes a row's subject, and not the time of its observation."""
    return _has_word(name, _ATTRIBUTE_DATE)


def _has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in _split_words(name))


def _is_single_word(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, " ".join(_split_words(name))))


def _split_words(name: str) -> list[str]:
    """Split at non-letters and camelCase boundaries; return lower case without accents."""
    name = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
