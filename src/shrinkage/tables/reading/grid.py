"""The records below a header, as a file format gives them and before they are interpreted."""

from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True, eq=False)
class Grid:
    frame: pl.DataFrame
    """Text, unless the format has given a column a type. Blank records are included."""
    lines: pl.Series
    place: str
    """What `lines` counts: "line" or "row"."""
    header_line: int = 1
    field_counts: dict[int, int] = field(default_factory=dict)
    """By line, the number of fields of each record that does not have the header's."""
