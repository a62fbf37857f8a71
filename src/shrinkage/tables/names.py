"""Column names: tidying them, finding one by a user's spelling, and quoting text in messages."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from shrinkage.errors import InputError

MAX_LISTED_PROBLEMS = 30


def quoted(text: str) -> str:
    """Users' text for a message: short, and with terminal control codes spelled out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def printable(text: str) -> str:
    """The text with every control code but a line end spelled out."""
    return "".join(
        each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text
    )


def listed(
    names: Collection[str], most: int = 10, format_name: Callable[[str], str] = quoted
) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(format_name, list(names)[:most])) + rest


def tidy_name(name: str) -> str:
    """The name with one space between words, none around them, and accents composed."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def require_distinct(names: Iterable[str]) -> None:
    """Refuse repeated names: either column could be the one that a user means."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listed(repeated)}. Rename all but one.")


def find_columns(spellings: Iterable[str], names: Collection[str]) -> list[str]:
    """The name that each spelling means: the same, or else the same but for case and spacing."""
    spellings, exact = list(spellings), set(names)
    if exact.issuperset(spellings):
        return spellings
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(_key(name), []).append(name)

    def find_matches(spelling: str) -> list[str]:
        if spelling in exact:
            return [spelling]
        return alike.get(_key(spelling)) or alike.get(_key(f"column_{spelling}"), [])

    def explain_mismatch(spelling: str) -> str:
        if matches := find_matches(spelling):
            return f"{quoted(spelling)} could mean {listed(matches)}. Spell it exactly."
        close = [alike[key][0] for key in difflib.get_close_matches(_key(spelling), alike)]
        hint = f" Did you mean {listed(close)}?" if close else ""
        return f"There is no column named {quoted(spelling)}.{hint}"

    if unmatched := [spelling for spelling in spellings if len(find_matches(spelling)) != 1]:
        raise InputError(
            f"{join_problems(unmatched, explain_mismatch)} The columns are {listed(names)}."
        )
    return [find_matches(spelling)[0] for spelling in spellings]


def join_problems[Item](items: Sequence[Item], describe: Callable[[Item], str] = str) -> str:
    """Describe every problem at once, up to a limit that keeps the message readable."""
    sentences = [describe(item) for item in items[:MAX_LISTED_PROBLEMS]]
    if len(items) > MAX_LISTED_PROBLEMS:
        sentences.append(f"{len(items) - MAX_LISTED_PROBLEMS:,} more columns are affected.")
    return " ".join(sentences)


def same_name(first: str, second: str) -> bool:
    return _key(first) == _key(second)


def _key(name: str) -> str:
    return re.sub("[ _]", "", tidy_name(name)).casefold()
