"""Results that print as a table, in a terminal and in a notebook."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

MOST_ROWS = 30


class Tabular(ABC):
    @abstractmethod
    def to_frame(self) -> Any:
        """The result as a pandas data frame."""

    @abstractmethod
    def _title(self) -> str: ...

    def _summary(self) -> Any:
        """The frame to print, where all of `to_frame` would be too much."""
        return self.to_frame()

    def __repr__(self) -> str:
        table = self._summary().to_string(max_rows=MOST_ROWS, float_format=_figure)
        return "\n".join(printable(line).rstrip() for line in [self._title(), *table.split("\n")])

    def _repr_html_(self) -> str:
        table = self._summary().to_html(max_rows=MOST_ROWS, float_format=_figure)
        # These classes keep a notebook from typesetting what lies between two dollar signs.
        caption = f"<p>{html.escape(self._title())}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{caption}{table}</div>'


def _figure(value: float) -> str:
    """Four digits, but never an exponent for an everyday size such as a price."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e10 else f"{value:.4g}"


def printable(text: str) -> str:
    """With spaces for the control characters, which a terminal would obey."""
    return "".join(each if each.isprintable() else " " for each in text)


def frame(columns: Mapping[str, Any], index: Any = None, index_name: str | None = None) -> Any:
    import pandas as pd  # Slow to import, and a fit does not need it.

    return pd.DataFrame(columns, index=index).rename_axis(index_name)


def feature_labels(names: Sequence[str] | None, count: int) -> list[str]:
    """The columns' names, or x0, x1, ... as scikit-learn has them."""
    return [f"x{j}" for j in range(count)] if names is None else list(names)


def output_labels(classes: Any, count: int, y: Any = None) -> list[str]:
    """The classes or targets. Of two classes, only the second has coefficients."""
    if classes is not None:
        return [str(label) for label in classes[-count:]]
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(names) == count and all(isinstance(name, str) and name for name in names):
        return names
    return [f"target {k}" for k in range(count)] if count > 1 else ["y"]
