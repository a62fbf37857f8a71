"""Collecting the warnings of many fits, so that each is reported once."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning


class WarningLog:
    def __init__(self) -> None:
        self._messages: dict[str, str] = {}

    @property
    def messages(self) -> list[str]:
        return list(self._messages.values())

    @contextmanager
    def capture_warnings(self) -> Iterator[list[warnings.WarningMessage]]:
        """Add the block's warnings to the log when it ends."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            warnings.simplefilter("always", RuntimeWarning)
            yield caught
        for message in map(_format_warning, caught):
            # Folds report the same warning with their own numbers.
            self._messages.setdefault(re.sub(r"(?<![\w'])\d[\d.,e+-]*", "", message), message)


def _format_warning(warning: warnings.WarningMessage) -> str:
    if issubclass(warning.category, ConvergenceWarning):
        # The rest of the message is advice on parameters that the command does not have.
        cause = str(warning.message).partition(". ")[0].removesuffix(".")
        return f"A fit is not certified exact. {cause}. A larger --alpha may help."
    return f"A fit raised a {warning.category.__name__}: {warning.message}"
