"""A frame's columns, typed as those of a file would be for a saved model."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.cells.spelling import Spelling
from shrinkage.tables.cells.text import tidy
from shrinkage.tables.encoding.frames import Columns, has_names
from shrinkage.tables.encoding.values import require_simple
from shrinkage.tables.names import find_columns
from shrinkage.tables.reading.interpreting import Interpreter


def read_inputs(frame: Any, names: list[str], spellings: Mapping[str, Spelling]) -> pl.DataFrame:
    """Return the named columns of a pandas or Polars frame, with text read by `spellings`."""
    if not has_names(frame):
        raise InputError("Columns are matched by name, so pass a pandas or Polars frame.")
    table, columns = Columns(frame), []
    for own, name in zip(find_columns(names, table.names), names, strict=True):
        require_simple(column := table.series(own).alias(name))
        is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        columns.append(tidy(column.cast(pl.String)) if is_text else column)
    # A frame has no delimiter to suggest a decimal mark, so the training file's mark applies.
    result = Interpreter(spellings=spellings, usual_point=False).interpret_columns(
        pl.DataFrame(columns)
    )
    result.raise_errors(pl.int_range(table.height, eager=True), "row", is_required=True)
    return pl.DataFrame(result.columns)
